"""Room that is set aside beside SQLite's file, since on a full disk even deleting a job has to write to it."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

from stencil_service.errors import DatabaseFullError

RESERVE_FILE = "reserve"
NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
"""The numbers of the `OSError`s that mean a full disk."""
MAKE_ROOM = "Delete jobs or graphs, which still works, or add space; then try again."

_LARGEST_BYTES = 2**25
_LARGEST_SHARE = 0.1  # of the disk
_PORTIONS = 4


class Reserve:
    """A file that shrinks as the database needs room. New work is taken only while it is whole, and so cannot use it.

    It is given up a portion at a time, since whatever filled the disk may take each portion too.
    Any number of processes may share it.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / RESERVE_FILE
        self._whole_bytes = min(_LARGEST_BYTES, int(_LARGEST_SHARE * shutil.disk_usage(folder).total))
        self._portion_bytes = self._whole_bytes // _PORTIONS

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    @property
    def has_room(self) -> bool:
        """For the whole reserve, and a portion more."""
        return self.free_bytes + self._held_bytes() >= self._whole_bytes + self._portion_bytes

    def require_room(self) -> None:
        """Before new work. It makes the reserve whole again, once that is possible."""
        full = DatabaseFullError(f"The disk of the data folder is full. {MAKE_ROOM}")
        if not self.has_room:
            raise full
        try:
            self._refill()
        except OSError as error:
            if error.errno in NO_ROOM:
                raise full from None
            raise

    def make_room(self) -> None:
        """Before a write: see that a portion of the disk is free."""
        lacking = self._portion_bytes - self.free_bytes
        if lacking > 0:
            self._shrink_to(max(0, self._held_bytes() - lacking))

    def release(self) -> None:
        """After a write that a portion was too small for, so that its next try has all."""
        self._shrink_to(0)

    def _held_bytes(self) -> int:
        with suppress(FileNotFoundError):
            return self._path.stat().st_size
        return 0

    def _shrink_to(self, size: int) -> None:
        with suppress(OSError):  # the write is tried all the same
            os.truncate(self._path, size)

    def _refill(self) -> None:
        lacking = self._whole_bytes - self._held_bytes()
        if lacking <= 0:
            return
        with self._path.open("ab") as file:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, self._whole_bytes)
            else:
                file.write(bytes(lacking))
