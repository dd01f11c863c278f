"""Opens a table's file. The path goes to the operating system alone, so that it is never read as a URL or a glob."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa

from stencil_core.errors import quote
from stencil_tables.errors import TableError
from stencil_tables.mapping import Layout

_FORMATS = {"parquet": "parquet", "pq": "parquet", "parq": "parquet", "tsv": "tsv", "tab": "tsv"}
_UNREAD = {"xls", "xlsx", "xlsm", "ods", "json", "jsonl", "zip", "tar", "tgz", "bz2", "xz", "zst", "feather", "pkl"}
_HEAD_BYTES = 2**22


def bare_name(file: str) -> tuple[str, str]:
    """A file's name without its folder, and its extension, both without any mark of gzip."""
    name = file.replace("\\", "/").rpartition("/")[2]
    stem, _, extension = name.rpartition(".")
    if extension.lower() in ("gz", "gzip"):
        name = stem
        stem, _, extension = name.rpartition(".")
    return (stem, extension.lower()) if stem else (name, "")


def format_of(layout: Layout) -> str:
    _, extension = bare_name(layout.file)
    if layout.format is None and extension in _UNREAD:
        raise TableError(
            f"{quote(layout.file)} is a .{extension} file. Save it as CSV, TSV or Parquet, or gzip of those."
        )
    return layout.format or _FORMATS.get(extension, "csv")


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def open_stream(path: Path) -> pa.NativeFile:
    return pa.input_stream(pa.OSFile(str(path)), compression="gzip" if is_gzipped(path) else None)


def read_head(path: Path) -> bytes:
    """The start of a file, even one that is cut short."""
    head = bytearray()
    with gzip.open(path) if is_gzipped(path) else path.open("rb") as stream, suppress(EOFError):
        while block := stream.read1(_HEAD_BYTES - len(head)):
            head += block
    return bytes(head)


@contextmanager
def damage_reported(layout: Layout, path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, EOFError, zlib.error, UnicodeError) as error:
        if not path.is_file():
            raise TableError(f"{quote(layout.file)} cannot be found. Give the file again.") from error
        cause = str(error).replace(str(path), layout.file).partition("\n")[0][:200].rstrip(". ")
        raise TableError(
            f"{quote(layout.file)} cannot be read as {format_of(layout)} ({cause}). Give the whole, undamaged file, "
            "or set 'format'."
        ) from error
