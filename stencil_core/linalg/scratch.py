"""Where large arrays live: in memory up to a budget, and past it in a mapped file, which the system pages.

with Scratch(budget_bytes=2**30, folder="scratch"):
    vectors = Stencil(metapaths).fit(Graph.load("graph.npz", access="map")).embed()
"""

import errno
import math
import mmap
import os
import shutil
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import IO, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stencil_core import system
from stencil_core.archive import ALIGNMENT
from stencil_core.errors import StencilError

FEWEST_BYTES = 2**22
"""Smaller arrays are left to the allocator."""

_LARGEST_FILE = 2**42
_MOST_TOUCHED_BYTES = 2**30
_TOUCHING_THREADS = 8

_current: ContextVar["Scratch | None"] = ContextVar("scratch", default=None)


def empty(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """As `np.empty`, but aligned, since BLAS rounds differently at each alignment."""
    count = shape if isinstance(shape, int) else math.prod(shape)
    kind = np.dtype(dtype)
    scratch = _current.get()
    if scratch and count * kind.itemsize >= FEWEST_BYTES:
        return scratch.take(count, kind).reshape(shape)
    memory = np.empty(count + ALIGNMENT, kind)
    start = -memory.ctypes.data % ALIGNMENT // kind.itemsize
    return memory[start : start + count].reshape(shape)


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    array = empty(shape, dtype)
    array.fill(0)
    return array


def as_type(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """The array itself, if it has that type."""
    if array.dtype == dtype:
        return array
    converted = empty(array.shape, dtype)
    np.copyto(converted, array, casting="unsafe")
    return converted


def kept(array: NDArray[Any]) -> NDArray[Any]:
    """For an array that a library has made, and that will be held for long."""
    if array.nbytes < FEWEST_BYTES or _current.get() is None:
        return array
    copy = empty(array.shape, array.dtype)
    np.copyto(copy, array)
    return copy


def take(array: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """`array[rows]`, for rows that are known to exist: checking them would take a temporary of the same size."""
    out = empty((len(rows), *array.shape[1:]), array.dtype)
    return np.take(array, rows, axis=0, out=out, mode="clip")


def release() -> None:
    """Give the space between the arrays back to the system, which would otherwise keep it or write it out."""
    if scratch := _current.get():
        scratch.release()


def disk_bytes() -> int:
    scratch = _current.get()
    return scratch.disk_bytes if scratch else 0


@contextmanager
def copy_on_disk(source: IO[bytes], size: int) -> Iterator[IO[bytes]]:
    """In the folder of the current `Scratch`, or else the temporary one. A map of the copy outlives the block."""
    scratch = _current.get()
    folder = scratch.folder if scratch else tempfile.gettempdir()
    with tempfile.TemporaryFile(dir=folder) as file:
        _reserve(file, 0, size)
        shutil.copyfileobj(source, file, FEWEST_BYTES)
        file.seek(0)
        yield file


class Scratch:
    """Holds the large arrays that the library makes within its block. They stay valid after it.

    A new array takes the place of one that has been dropped, since touching fresh memory costs more than most products.

    Args:
        budget_bytes: The most memory that those arrays may take. The rest go to a file.
        folder: Where that file is made: on a disk, with sparse files. By default it is the system's temporary one.
    """

    def __init__(self, budget_bytes: int, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = folder or tempfile.gettempdir()
        self._lock = threading.Lock()
        self._memory = _Arena(mmap.mmap(-1, max(1, budget_bytes), flags=mmap.MAP_PRIVATE))
        self._disk: _Arena | None = None
        self.disk_bytes = 0
        """The size that the file has grown to."""

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)

    def take(self, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        size = count * dtype.itemsize
        with self._lock:
            start = self._memory.first_gap(size)
            if start + size <= len(self._memory.pages):
                return self._memory.place(start, count, dtype)
            self._disk = self._disk or self._open_file()
            start = self._disk.first_gap(size)
            _reserve(self._file, start, start + size)
            self.disk_bytes = max(self.disk_bytes, start + size)
            return self._disk.place(start, count, dtype)

    def release(self) -> None:
        with self._lock:
            # On macOS, MADV_DONTNEED only lets pages be swapped out sooner, and nothing frees a part of a file.
            self._memory.advise_gaps("MADV_FREE" if system.IS_MACOS else "MADV_DONTNEED", len(self._memory.pages))
            if self._disk:
                self._disk.advise_gaps("MADV_REMOVE", self.disk_bytes)

    def _open_file(self) -> "_Arena":
        self._file = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        size = min(shutil.disk_usage(self.folder).total, _LARGEST_FILE)
        self._file.truncate(size)  # a sparse file, which takes room only as it is reserved
        return _Arena(mmap.mmap(self._file.fileno(), size))


def _reserve(file: IO[bytes], start: int, end: int) -> None:
    """At once, since a full disk would otherwise end the process when a mapped page is first written."""
    try:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), start, end - start)
        else:
            disk = os.fstatvfs(file.fileno())
            if disk.f_bavail * disk.f_frsize < end - start:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    except OSError as error:
        raise DiskFullError(
            f"The scratch disk cannot take the {end / 1e9:.2f} GB that do not fit in the memory budget: "
            f"{error.strerror}. Free some of it, use another folder, or raise the budget."
        ) from None


class DiskFullError(StencilError):
    """The file of a `Scratch` cannot grow."""


class _Arena:
    """Mapped pages, and the arrays that live in them. An array leaves a gap as soon as nothing refers to it."""

    def __init__(self, pages: mmap.mmap) -> None:
        self.pages = pages
        self._arrays = weakref.WeakValueDictionary[int, NDArray[Any]]()
        self._touched_bytes = 0
        with suppress(AttributeError, OSError):  # where there are huge pages, they cost a fraction of the faults
            pages.madvise(mmap.MADV_HUGEPAGE)

    def first_gap(self, size: int) -> int:
        return next(start for start, stop in self._gaps(sys.maxsize) if stop - start >= size)

    def advise_gaps(self, advice: str, end: int) -> None:
        for start, stop in self._gaps(end):
            with suppress(AttributeError, OSError):
                if stop > start:
                    self.pages.madvise(getattr(mmap, advice), start, stop - start)

    def _gaps(self, end: int) -> Iterator[tuple[int, int]]:
        start = 0
        taken = sorted((offset, array.nbytes) for offset, array in self._arrays.items())
        for offset, length in taken:
            yield start, offset
            padding = -length % mmap.PAGESIZE
            start = offset + length + padding
        yield start, end

    def place(self, start: int, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        """Every view and tensor that is made of it keeps it alive."""
        array = np.frombuffer(self.pages, dtype, count, start)
        self._arrays[start] = array
        if start + array.nbytes > self._touched_bytes:
            self._touch(max(start, self._touched_bytes), start + array.nbytes)
        return array

    def _touch(self, start: int, stop: int) -> None:
        """Have the system supply new pages on all cores. Work in row blocks would wait for them one at a time."""
        self._touched_bytes = stop
        if stop - start > _MOST_TOUCHED_BYTES:  # they may be paged out again before their turn
            return
        one_of_each_page = np.frombuffer(self.pages, np.uint8, stop - start, start)[:: mmap.PAGESIZE]
        parts = np.array_split(one_of_each_page, min(os.cpu_count() or 1, _TOUCHING_THREADS))
        with ThreadPoolExecutor(len(parts)) as threads:
            list(threads.map(lambda part: np.copyto(part, 0), parts))
