"""Settings, each read from the environment variable `STENCIL_<NAME>`. docs/settings.md describes them."""

from pathlib import Path
from typing import Annotated

from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from stencil_core.config import DEVICE_PATTERN

Bytes = Annotated[ByteSize, Field(gt=0)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="STENCIL_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Path("stencil-data")
    database_url: SecretStr | None = None
    artifacts_url: str | None = None
    device: Annotated[str, Field(pattern=DEVICE_PATTERN)] = "auto"

    lease_seconds: Annotated[float, Field(ge=2)] = 30
    checkpoint_seconds: PositiveFloat = 10
    max_attempts: PositiveInt = 3

    max_body_bytes: Bytes = ByteSize(2**31)
    max_query_bytes: Bytes = ByteSize(2**25)
    max_k: PositiveInt = 10_000
    max_request_nodes: PositiveInt = 10_000
