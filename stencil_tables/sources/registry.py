"""Which source reads a file."""

import codecs
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name

import pyarrow as pa

from stencil_core.errors import choices, quote
from stencil_tables.columns import Rows
from stencil_tables.counts import Tally
from stencil_tables.errors import TableError, UnreadFormatError
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import Place, Sample, Source
from stencil_tables.sources.files import ZIP_MARKS, bare_name, read_head, undecodable
from stencil_tables.sources.handles import File, ZipMember
from stencil_tables.sources.unread import name_by_ending, refuse_unread
from stencil_tables.sources.zips import chosen_member, members_of

# By format: its source, which is imported on first use, and its files' endings.
_SOURCES = {
    "csv": ("text:Text", ()),
    "tsv": ("text:Text", ("tsv", "tab")),
    "parquet": ("parquet:Parquet", ("parquet", "pq", "parq")),
    "xlsx": ("workbook:Workbook", ("xlsx", "xlsm")),
    "sqlite": ("database:Tables", ("sqlite", "sqlite3", "db")),
    "duckdb": ("database:Tables", ("duckdb", "ddb")),
    "jsonl": ("json_lines:JsonLines", ("jsonl", "ndjson", "ldjson", "jl")),
    "ntriples": ("rdf:Triples", ("nt", "ntriples")),
    "nquads": ("rdf:Triples", ("nq", "nquads")),
    "turtle": ("rdf:Turtle", ("ttl", "turtle", "trig")),
    "graphml": ("graph_files:GraphMl", ("graphml",)),
    "networkx": ("graph_files:EdgeList", ()),
}
FORMATS = list(_SOURCES)
_BY_ENDING = {ending: name for name, (_, endings) in _SOURCES.items() for ending in endings}
_IRI = rb"<[A-Za-z][\w+.-]*:[^\s<>]*>"
_COMMENTS = rb"(?:\s|#[^\r\n]*)*+"
# How a text opens, where its name tells nothing.
_OPENINGS = {
    "turtle": _COMMENTS + rb"(@prefix|@base|(?i:prefix)\s+[\w.-]*:)\s*[\w.:-]*\s*<",
    "ntriples": _COMMENTS + rb"(%b|_:\S+)[ \t]+%b[ \t]+[^\r\n]+\.[ \t]*(\r|\n|$)" % (_IRI, _IRI),
    "jsonl": rb'\s*\{\s?"[^\r\n]*\}[ \t]*[\r\n]+\{',
}
_HEAD_BYTES = 2**16


def format_of(layout: Layout, place: Place) -> str:
    """For a zip, that of the member which the layout reads; or `zip`, if it has several and none is named."""
    if not isinstance(place, File):
        return "sqlite"
    if is_zip(layout, place):
        chosen = chosen_member(layout, place)
        return format_of(*chosen) if chosen else "zip"
    if layout.format:
        return layout.format
    extension = bare_name(layout.file)[1]
    head = b""
    with suppress(OSError, zlib.error, zipfile.BadZipFile):  # which the file's reader will report
        head = read_head(place, _HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    found = _marked_format(place, head)
    if found is None and extension in _BY_ENDING:
        found = _BY_ENDING[extension]
        if found in ("xlsx", "tsv"):  # programs give these endings to other formats
            refuse_unread(layout.file, "", head)
    is_said_to_be_text = layout.columns or layout.separator
    if found is None and not is_said_to_be_text:
        found = next((name for name, opening in _OPENINGS.items() if re.match(opening, head)), None)
    if found is None:
        if extension == "zip" or head.startswith(ZIP_MARKS):
            found = _format_of_packed(layout, place, extension, head)
        else:
            refuse_unread(layout.file, extension, b"" if is_said_to_be_text else head)
    return found or "csv"


def is_zip(layout: Layout, file: File) -> bool:
    """A zip of files. Workbooks and other documents are zips too, but each is one file."""
    extension = bare_name(layout.file)[1]
    if isinstance(file, ZipMember) or extension in _SOURCES["xlsx"][1] or name_by_ending(extension):
        return False
    with suppress(OSError), file.open("rb") as stream:
        if stream.read(4) in ZIP_MARKS:
            return not {"[Content_Types].xml", "mimetype"} & set(members_of(layout, file))
    return False


def is_database(layout: Layout, place: Place) -> bool:
    return format_of(layout, place) in ("sqlite", "duckdb")


def database_format(file: File) -> str | None:
    """By its mark, since either kind may be named .db."""
    with file.open("rb") as stream:
        return _database_marked(stream.read(16))


def _database_marked(head: bytes) -> str | None:
    if head.startswith(b"SQLite format 3\0"):
        return "sqlite"
    return "duckdb" if head[8:12] == b"DUCK" and b"\0" in head[:16] else None


@contextmanager
def open_source(layout: Layout, place: Place) -> Iterator[Source]:
    """Damage that shows while the block reads is reported as a `TableError`."""
    if isinstance(place, File) and is_zip(layout, place):
        yield _Zipped()
        return
    if isinstance(place, Path) and place.is_dir():
        raise TableError(f"{quote(layout.file)} is a folder. Give the files in it, or a zip of it.")
    if layout.member:
        raise TableError(f"{quote(layout.file)} is not a zip, so it has no 'member'. Give the zip, or remove that key.")
    name = format_of(layout, place)
    if layout.query and not is_database(layout, place):
        raise TableError(f"{quote(layout.file)} is not a database, so it takes no 'query'. Use 'where' or 'join'.")
    try:
        yield resolve_name(f"{__package__}.{_SOURCES[name][0]}")()
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, EOFError, zlib.error, zipfile.BadZipFile, UnicodeError) as error:
        if isinstance(place, Path) and not place.is_file():
            raise TableError(f"{quote(layout.file)} cannot be found. Give the file again.") from error
        if isinstance(place, File) and isinstance(error, UnicodeError) and name in ("csv", "tsv", *_OPENINGS, "nquads"):
            raise undecodable(layout, place) from None
        cause = str(error).replace(str(place), layout.file).partition("\n")[0][:200].rstrip(". ")
        raise TableError(
            f"{quote(layout.file)} cannot be read as {name} ({cause}). Give the whole, undamaged file, or set 'format'."
        ) from error


class _Zipped(Source):
    """Hands a zip's member to the source for its format."""

    def tables(self, layout: Layout, place: File) -> list[str]:
        with self._opened(layout, place) as (source, inner, member):
            return source.tables(inner, member)

    def sample(self, layout: Layout, place: File) -> Sample:
        with self._opened(layout, place) as (source, inner, member):
            return source.sample(inner, member)

    def read(self, layout: Layout, place: File, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        with self._opened(layout, place) as (source, inner, member):
            yield from source.read(inner, member, wanted, tally)

    @contextmanager
    def _opened(self, layout: Layout, archive: File) -> Iterator[tuple[Source, Layout, ZipMember]]:
        chosen = chosen_member(layout, archive)
        if chosen is None:
            names = list(members_of(layout, archive))
            raise TableError(f"{quote(layout.file)} has {len(names)} files. Name one in 'member'. {choices('', names)}")
        with open_source(*chosen) as source:
            yield source, *chosen


def _marked_format(file: File, head: bytes) -> str | None:
    """By a mark in the file, so that a data frame can be sent under the name of the file that it came from."""
    if head.startswith(b"PAR1") and _ends_as_parquet(file):
        return "parquet"
    if _database_marked(head):
        return _database_marked(head)
    if head.startswith(b"<") and b"<graphml" in head[:2048]:
        return "graphml"
    if re.match(rb"[^\s,;{]+ [^\s,;]+ \{('.*)?\}\s*[\r\n]", head[:4096]):
        return "networkx"
    return None


def _ends_as_parquet(file: File) -> bool:
    if isinstance(file, ZipMember):  # whose end is reached only by unpacking it
        return False
    with file.open("rb") as stream:
        stream.seek(-4, io.SEEK_END)
        return stream.read() == b"PAR1"


def _format_of_packed(layout: Layout, file: File, extension: str, head: bytes) -> str:
    """Of a file that is named or marked as a zip, and is no zip of tables."""
    refuse_unread(layout.file, extension, head)
    if "xl/workbook.xml" in members_of(layout, file):
        return "xlsx"
    raise UnreadFormatError(f"{quote(layout.file)} is a zip in a zip, or a document. Give the tables in one zip.")
