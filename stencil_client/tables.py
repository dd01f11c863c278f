"""Tables and their mapping, as a multipart form."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryFile
from typing import IO, Any, TypeAlias

import orjson

from stencil_client.errors import ClientError
from stencil_client.transport import as_json

Files: TypeAlias = Mapping[str, Any]
"""By the name that the mapping uses: a path, or a pandas, Polars or PyArrow table."""
Parts: TypeAlias = list[tuple[str, tuple[str, IO[bytes] | bytes]]]


@dataclass(frozen=True)
class Tables:
    """Tables, and the mapping that makes a graph of them.

    Parameters
    ----------
    mapping
        A dict, YAML or JSON text, or a `Path`. To extend or update a job it may be None, for the job's own mapping.
    files
        The tables, by the names that the mapping uses: each is a path, or a pandas, Polars or PyArrow table. Any that
        is left out is read from the mapping's folder.
    """

    mapping: dict[str, Any] | str | Path | None
    files: Files = field(default_factory=dict)

    @contextmanager
    def form(self) -> Iterator[Parts]:
        if self.mapping is None:
            with parts_of(self.files) as parts:
                yield parts
            return
        if isinstance(self.mapping, Path):
            folder, text = self.mapping.parent, self.mapping.read_bytes()
        else:
            folder, text = Path(), self.mapping.encode() if isinstance(self.mapping, str) else as_json(self.mapping)
        lacking = [name for name in _files_named(text) if not {name, PureWindowsPath(name).name} & set(self.files)]
        for name in lacking:
            if "://" in name:  # it is not shown, since it may hold a password
                raise ClientError(
                    "The mapping names a database, which only `stencil train` and stencil_tables connect to."
                )
            if not (folder / name).is_file():
                raise ClientError(f"The mapping names the file {name!r}, which is not in {folder.resolve()}.")
        with parts_of({**self.files, **{name: folder / name for name in lacking}}) as parts:
            yield [("mapping", ("mapping", text)), *parts]


@contextmanager
def parts_of(files: Files) -> Iterator[Parts]:
    with ExitStack() as stack:
        parts: Parts = []
        for name, table in files.items():
            if isinstance(table, str | os.PathLike):
                _refuse_logged_changes(os.fspath(table))
                file: IO[bytes] = stack.enter_context(Path(table).open("rb"))
            else:
                file = stack.enter_context(TemporaryFile())
                _write_frame(name, table, file)
            parts.append(("files", (name, file)))
        yield parts


def _refuse_logged_changes(path: str) -> None:
    """SQLite and DuckDB keep their latest rows in a log beside the file, which an upload would lack."""
    for log in Path(f"{path}-wal"), Path(f"{path}.wal"):
        if log.is_file() and log.stat().st_size:
            raise ClientError(
                f"{path} has changes in {log.name}. Close the program that writes it, or use `stencil train`."
            )


def _files_named(mapping: bytes) -> list[str]:
    """None, where the mapping is malformed: the service says what is wrong with it."""
    import yaml

    with suppress(yaml.YAMLError, KeyError, TypeError, RecursionError):
        try:
            document = orjson.loads(mapping.removeprefix(b"\xef\xbb\xbf"))
        except orjson.JSONDecodeError:
            document = yaml.load(mapping, yaml.BaseLoader)
        entries = [*document["tables"], *(table["join"] for table in document["tables"] if "join" in table)]
        return [
            *(str(entry["file"]) for entry in entries if "file" in entry),
            *filter(None, [document.get("database")]),
        ]
    return []


def _write_frame(name: str, frame: Any, file: IO[bytes]) -> None:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise ClientError("Sending a data frame needs PyArrow: pip install pyarrow") from None
    try:
        if any(getattr(getattr(frame, "index", None), "names", ())):
            frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns))  # a named index is a column
        pq.write_table(pa.table(frame), file)
        file.flush()  # httpx takes the length from the disk
    except (pa.ArrowException, TypeError, ValueError) as error:
        cause = "; ".join(map(str, error.args))
        raise ClientError(f"The table {name!r} cannot be sent: {cause}. Give each column one type.") from None
