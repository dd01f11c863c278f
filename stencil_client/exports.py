"""Saves what the service exports, in the format that a file's suffix names."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from stencil_client.errors import ClientError
from stencil_client.transport import Transport

FilePath: TypeAlias = str | os.PathLike[str]
RowFormat: TypeAlias = Literal["csv", "jsonl"]
TableFormat: TypeAlias = Literal["csv", "jsonl", "parquet"]
VectorFormat: TypeAlias = Literal["csv", "jsonl", "npz", "parquet"]

ROW_FORMATS = get_args(RowFormat)
TABLE_FORMATS = get_args(TableFormat)
VECTOR_FORMATS = get_args(VectorFormat)


def format_of(path: Path, formats: Sequence[str] = VECTOR_FORMATS) -> str:
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in formats:
        raise ClientError(f"{path} must end in one of: {', '.join(f'.{name}' for name in formats)}.")
    return suffix


def save_export(transport: Transport, route: str, path: Path, params: dict[str, Any]) -> Path:
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        transport.download(route, file, **params)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Another name to write under. It is then renamed, so that the file appears whole or not at all."""
    unfinished = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield unfinished
        unfinished.replace(path)
    except OSError as error:
        raise ClientError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        unfinished.unlink(missing_ok=True)
