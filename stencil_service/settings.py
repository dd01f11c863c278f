"""Settings, each read from the environment variable `STENCIL_<NAME>`. docs/settings.md describes them."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ByteSize, DirectoryPath, Field, FilePath, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from stencil_core.config import DEVICE_PATTERN


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Bytes = Annotated[ByteSize, Field(gt=0)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="STENCIL_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Path("stencil-data")
    database_url: SecretStr | None = None
    database_timeout_seconds: PositiveFloat = 30
    broker_url: SecretStr | None = None
    broker_ca_file: FilePath | None = None
    artifacts_url: str | None = None
    device: Annotated[str, Field(pattern=DEVICE_PATTERN)] = "auto"
    gpu_wait_seconds: Annotated[float, Field(ge=0)] = 1800
    fresh_processes: bool = False
    memory_budget_bytes: Bytes = ByteSize(2**29)
    scratch_dir: DirectoryPath | None = None
    worker_host: str = "127.0.0.1"
    worker_port: Annotated[int, Field(ge=0, lt=2**16)] = 29500
    hnsw_min_rows: PositiveInt = 20_000
    ivf_min_rows: Annotated[int, Field(ge=256)] = 100_000
    cache_bytes: Bytes = ByteSize(2**30)
    keep_jobs_per_name: PositiveInt | None = None

    api_keys: Annotated[list[SecretStr], NoDecode, BeforeValidator(_split)] = []
    read_keys: Annotated[list[SecretStr], NoDecode, BeforeValidator(_split)] = []
    allow_unauthenticated: bool = False
    allowed_hosts: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []

    lease_seconds: Annotated[float, Field(ge=2)] = 30
    checkpoint_seconds: PositiveFloat = 10
    max_attempts: PositiveInt = 3

    max_body_bytes: Bytes = ByteSize(2**31)
    max_query_bytes: Bytes = ByteSize(2**25)
    max_query_brackets: PositiveInt = 1_000_000
    max_query_commas: PositiveInt = 5_000_000
    max_parse_bytes: Bytes = ByteSize(12 * 2**30)
    max_nesting: PositiveInt = 16
    max_nodes: PositiveInt = 50_000_000
    max_edges: PositiveInt = 500_000_000
    max_edge_lists: PositiveInt = 10_000
    max_feature_width: PositiveInt = 2**20
    max_metapaths: PositiveInt = 32
    max_metapath_hops: PositiveInt = 16
    max_dimensions: PositiveInt = 4096
    max_steps: PositiveInt = 100_000
    max_k: PositiveInt = 10_000
    max_request_nodes: PositiveInt = 10_000
    max_request_neighbors: PositiveInt = 500_000
    max_explained_neighbors: PositiveInt = 1000
    max_queued_jobs: PositiveInt = 1000
    max_job_seconds: PositiveFloat = 86_400
    max_job_memory_bytes: Bytes | None = None

    @property
    def store_modules(self) -> list[str]:
        """What the store imports on first use, for a fork server to load once."""
        modules = ["sqlalchemy.dialects.postgresql"]
        if self.database_url:
            modules += ["stencil_service.store.postgres_driver", "stencil_service.store.results.vectors.postgres"]
        if self.broker_url:
            modules += ["stencil_service.scheduler.broker"]
            modules += ["celery.app.amqp", "celery.backends.base", "celery.fixups.django", "kombu.transport.redis"]
        if (self.artifacts_url or "").startswith("s3://"):
            modules.append("s3fs")
        return modules
