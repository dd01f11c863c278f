"""Opens a table's file. The path goes to the operating system alone, so that it is never read as a URL or a glob."""

import gzip
import io
import math
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TextIO

from stencil_core.errors import quote
from stencil_tables.errors import TableError, error_at
from stencil_tables.mapping import Layout
from stencil_tables.sources.handles import File, UnnamedFile, ZipMember, scratch_file

ALIGNING_SPACES = "  "
"""As a separator, any run of spaces."""

ZIP_MARKS = b"PK\x03\x04", b"PK\x05\x06"
BOUNDED_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
"""By any other, `zipfile` unpacks a block whole, however large it grows."""

_GZIP_MARK = b"\x1f\x8b"
_HEAD_BYTES = 2**22
# A member with a password gives a RuntimeError.
_DAMAGE = EOFError, OSError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile


def bare_name(file: str) -> tuple[str, str]:
    """A file's name without its folder, and its extension, both without any mark of gzip."""
    name = file.replace("\\", "/").rpartition("/")[2]
    stem, _, extension = name.rpartition(".")
    if extension.lower() in ("gz", "gzip"):
        name = stem
        stem, _, extension = name.rpartition(".")
    return (stem, extension.lower()) if stem else (name, "")


def _is_gzipped(path: File) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == _GZIP_MARK


@contextmanager
def open_bytes(path: File) -> Iterator[Any]:
    with path.open("rb") as stream:
        # Not Arrow's compressed stream, which is no faster, refuses a padded file, and gives nothing of one cut short.
        yield gzip.GzipFile(fileobj=stream, mode="rb") if _is_gzipped(path) else stream


@contextmanager
def open_text(path: File, encoding: str, errors: str = "strict", newline: str | None = None) -> Iterator[TextIO]:
    with open_bytes(path) as stream, io.TextIOWrapper(stream, encoding, errors, newline) as text:
        yield text


def text_writer(file: UnnamedFile, errors: str = "strict") -> TextIO:
    return io.TextIOWrapper(file.writer(), "utf-8", errors, newline="")


@contextmanager
def unpacked(path: File) -> Iterator[Path | UnnamedFile]:
    """The file itself, or a plain copy if it is gzipped or in a zip."""
    if not isinstance(path, ZipMember) and not _is_gzipped(path):
        yield path
        return
    with scratch_file() as copy:
        with open_bytes(path) as source, copy.writer() as target:
            shutil.copyfileobj(source, target)
        yield copy


@contextmanager
def as_utf8(path: File, encoding: str, separator: str, width: int) -> Iterator[UnnamedFile]:
    """A plain UTF-8 copy. Arrow would decode in Python on a thread of its own, which can hang a process at exit."""
    with scratch_file() as copy:
        with open_text(path, encoding, newline="") as source, text_writer(copy) as target:
            if len(separator) > 1:
                target.writelines(with_one_mark(line, separator) for line in source)
            elif separator.isspace():
                while block := source.read(_HEAD_BYTES) + source.readline():
                    target.write(_without_trailing_space(block, separator, width))
            else:
                shutil.copyfileobj(source, target)
        yield copy


def _without_trailing_space(block: str, separator: str, width: int) -> str:
    """Nobody sees a space or a tab at the end of a line, so it makes no cell past the table's `width`."""
    if not (f"{separator}\n" in block or f"{separator}\r" in block or block.endswith(separator)):
        return block
    lines = []
    for line in io.StringIO(block, newline=""):
        text = line.rstrip("\r\n")
        surplus = min(text.count(separator) + 1 - width, len(text) - len(text.rstrip(separator)))
        lines.append(text[:-surplus] + line[len(text) :] if surplus > 0 and '"' not in text else line)
    return "".join(lines)


def one_mark(separator: str) -> str:
    """Arrow splits at one character, so a longer separator is swapped for ASCII's unit separator."""
    return "\x1f" if len(separator) > 1 else separator


def with_one_mark(line: str, separator: str) -> str:
    if separator == ALIGNING_SPACES:
        return re.sub(" +", "\x1f", re.sub(r"^ +| +(?=[\r\n]*$)", "", line))
    return line.replace(separator, one_mark(separator))


def is_longer_than_head(path: File) -> bool:
    return len(read_head(path)) == _HEAD_BYTES


def read_head(path: File, size: int = _HEAD_BYTES) -> bytes:
    """The start of a file, even one that is cut short."""
    head = bytearray()
    with open_bytes(path) as stream, suppress(EOFError):
        while block := stream.read1(size - len(head)):
            head += block
    return bytes(head)


def undecodable(layout: Layout, path: File) -> TableError:
    """The decoder knows only an offset in its block, so the line is looked up."""
    row, text = 1, "this"
    with open_text(path, layout.encoding, "replace") as lines, suppress(UnicodeError, EOFError):
        for number, line in enumerate(lines, 1):
            if (at := line.find("\ufffd")) >= 0:
                row, text = number, quote(line[max(0, at - 20) : at + 20].strip())
                break
    mend = "Set 'encoding', or --encoding, to the file's own, such as cp1252, latin-1 or utf-16, or save it as UTF-8."
    return error_at(layout.file, row, None, f"{text} is not {layout.encoding} text. {mend}")


def unpacked_size(path: File, limit: float = math.inf) -> int:
    """With what is packed again inside a zip. Counting stops past `limit`."""
    with path.open("rb") as stream:
        size = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        return _unpacked_size(stream, size, limit, may_nest=True)


def _unpacked_size(stream: IO[bytes], packed_size: int, limit: float, *, may_nest: bool) -> int:
    """Damage is left for the file's reader to report."""
    size = 0
    with suppress(*_DAMAGE):
        mark = stream.read(4)
        stream.seek(0)
        if mark.startswith(_GZIP_MARK):
            inflated = gzip.GzipFile(fileobj=stream, mode="rb")
            while size <= limit and (piece := inflated.read1(_HEAD_BYTES)):
                size += len(piece)
        elif mark in ZIP_MARKS:
            with zipfile.ZipFile(stream) as archive:
                # `zipfile` gives no more of a member than its directory declares.
                size = sum(member.file_size for member in archive.infolist())
                for member in archive.infolist() if may_nest else ():
                    if size <= limit:
                        size += _growth(archive, member, limit)
        else:
            size = packed_size
    return size


def _growth(archive: zipfile.ZipFile, member: zipfile.ZipInfo, limit: float) -> int:
    """How much larger a gzipped table or a workbook in a zip becomes."""
    if member.compress_type in BOUNDED_METHODS:
        with suppress(*_DAMAGE), archive.open(member) as stream:
            return max(_unpacked_size(stream, member.file_size, limit, may_nest=False) - member.file_size, 0)
    return 0
