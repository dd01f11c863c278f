"""Which source reads a file."""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name

import pyarrow as pa

from stencil_core.errors import quote
from stencil_tables.errors import TableError
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import Place, Source
from stencil_tables.sources.files import bare_name, read_head, undecodable
from stencil_tables.sources.handles import File

# By format: its source, which is imported on first use, and its files' endings.
_SOURCES = {
    "csv": ("text:Text", ()),
    "tsv": ("text:Text", ("tsv", "tab")),
    "parquet": ("parquet:Parquet", ("parquet", "pq", "parq")),
    "xlsx": ("workbook:Workbook", ("xlsx", "xlsm")),
    "sqlite": ("database:Tables", ("sqlite", "sqlite3", "db")),
    "ntriples": ("ntriples:Triples", ("nt",)),
    "graphml": ("graph_files:GraphMl", ("graphml",)),
    "networkx": ("graph_files:EdgeList", ()),
}
FORMATS = list(_SOURCES)
_UNREAD = {"xls", "ods", "json", "jsonl", "zip", "tar", "tgz", "bz2", "xz", "zst", "feather", "pkl"}


def format_of(layout: Layout, place: Place) -> str:
    if not isinstance(place, File):
        return "sqlite"
    if found := layout.format or _marked_format(place):
        return found
    if (extension := bare_name(layout.file)[1]) in _UNREAD:
        raise TableError(f"{quote(layout.file)} is a .{extension} file. Save it as CSV, Parquet or .xlsx.")
    return next((name for name, (_, endings) in _SOURCES.items() if extension in endings), "csv")


@contextmanager
def open_source(layout: Layout, place: Place) -> Iterator[Source]:
    """Damage that shows while the block reads is reported as a `TableError`."""
    name = format_of(layout, place)
    if layout.query and name != "sqlite":
        raise TableError(f"{quote(layout.file)} is no database, so it takes no 'query'. Use 'where' or 'join'.")
    try:
        yield resolve_name(f"{__package__}.{_SOURCES[name][0]}")()
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, EOFError, zlib.error, UnicodeError) as error:
        if isinstance(place, Path) and not place.is_file():
            raise TableError(f"{quote(layout.file)} cannot be found. Give the file again.") from error
        if isinstance(place, File) and isinstance(error, UnicodeError) and name in ("csv", "tsv", "ntriples"):
            raise undecodable(layout, place) from None
        cause = str(error).replace(str(place), layout.file).partition("\n")[0][:200].rstrip(". ")
        raise TableError(
            f"{quote(layout.file)} cannot be read as {name} ({cause}). Give the whole, undamaged file, or set 'format'."
        ) from error


def _marked_format(path: File) -> str | None:
    """By a mark in the file, so that a data frame can be sent under the name of the file that it came from."""
    with suppress(OSError), path.open("rb") as stream:
        head = stream.read(256)
        if head.startswith(b"PAR1") and stream.seek(-4, io.SEEK_END) > 0 and stream.read() == b"PAR1":
            return "parquet"
        if head.startswith(b"SQLite format 3\0"):
            return "sqlite"
        if head.startswith(b"<") and b"<graphml" in head:
            return "graphml"
    with suppress(OSError, zlib.error):
        if re.match(rb"[^\s,;]+ [^\s,;]+ \{('.*)?\}\s*[\r\n]", read_head(path, 4096)):
            return "networkx"
    return None
