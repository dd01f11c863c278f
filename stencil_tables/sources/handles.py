"""Where a file's bytes lie: under a path, in a file with no name, or in a zip. All three are opened alike."""

import io
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias

import pyarrow as pa


@dataclass(frozen=True, eq=False)
class UnnamedFile:
    """A temporary file, of which a killed process leaves nothing behind.

    It is never opened again as `/dev/fd/N`: only Linux gives that an offset of its own.
    """

    descriptor: int

    def open(self, mode: Literal["rb"] = "rb") -> io.BufferedReader:
        """From its start. Readers do not disturb each other."""
        return io.BufferedReader(_PositionalReader(self.descriptor))

    def writer(self) -> IO[bytes]:
        """To fill it, once."""
        return open(self.descriptor, "wb", closefd=False)

    def stat(self) -> os.stat_result:
        return os.fstat(self.descriptor)


class _PositionalReader(io.RawIOBase):
    """Keeps its own offset, and leaves the descriptor's alone."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self._descriptor, [buffer], self._offset)
        self._offset += count
        return count

    def readall(self) -> bytes:
        """In one piece, where the inherited one would join many small ones."""
        pieces = []
        size = os.fstat(self._descriptor).st_size
        while piece := os.pread(self._descriptor, min(max(size - self._offset, 0), 2**30), self._offset):
            pieces.append(piece)
            self._offset += len(piece)
        return b"".join(pieces)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_CUR:
            offset += self._offset
        elif whence == io.SEEK_END:
            offset += os.fstat(self._descriptor).st_size
        if offset < 0:
            raise OSError("negative seek position")
        self._offset = offset
        return offset


@dataclass(frozen=True)
class ZipMember:
    archive: "File"
    name: str

    @contextmanager
    def open(self, mode: Literal["rb"] = "rb") -> Iterator[IO[bytes]]:
        """`zipfile` gives no more of a member than its directory declares."""
        with self.archive.open("rb") as file, zipfile.ZipFile(file) as archive, archive.open(self.name) as stream:
            yield stream


File: TypeAlias = Path | UnnamedFile | ZipMember


@contextmanager
def scratch_file() -> Iterator[UnnamedFile]:
    with tempfile.TemporaryFile() as file:
        yield UnnamedFile(file.fileno())


@contextmanager
def named_copy(file: File) -> Iterator[Path]:
    """For a library that opens files only by name. The name goes when the block ends."""
    with tempfile.NamedTemporaryFile() as copy:
        with file.open("rb") as source:
            shutil.copyfileobj(source, copy)
        copy.flush()
        yield Path(copy.name)


def open_for_arrow(file: Path | UnnamedFile) -> pa.NativeFile:
    """Arrow reads on threads of its own, where a Python file can hang a process at exit.

    These share an unnamed file's offset, so only one at a time may stream it. Parquet is read by position.
    """
    if isinstance(file, Path):
        return pa.OSFile(str(file))
    stream = pa.OSFile(os.dup(file.descriptor))
    stream.seek(0)
    return stream
