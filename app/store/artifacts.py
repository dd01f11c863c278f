"""Graphs, checkpoints and models, in any file system that fsspec knows."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from app.errors import UnavailableError
from app.settings import Settings


def graph_key(graph_id: str) -> str:
    return f"graphs/{graph_id}.npz"


def job_folder(job_id: str) -> str:
    return f"jobs/{job_id}"


def attempt_prefix(job_id: str, attempt: int) -> str:
    """Each attempt writes under names of its own, so a late writer can overwrite nothing."""
    return f"{job_folder(job_id)}/{attempt}-"


class Artifacts:
    def __init__(self, settings: Settings) -> None:
        if settings.artifacts_url is None:
            self._files, self._root = LocalFileSystem(), str(settings.data_dir.resolve() / "artifacts")
        else:
            self._files, self._root = fsspec.url_to_fs(settings.artifacts_url)
        self._is_local = isinstance(self._files, LocalFileSystem)

    @contextmanager
    def create(self, key: str) -> Iterator[IO[bytes]]:
        """A new file, which is whole and durable once the block ends. Only then may a row name it."""
        with _explained("write to"):
            if self._is_local:
                self._files.makedirs(self._path(key).rpartition("/")[0], exist_ok=True)
            with self._files.open(self._path(key), "wb") as file:
                yield file
                if self._is_local:
                    file.flush()
                    os.fsync(file.fileno())

    @contextmanager
    def open(self, key: str) -> Iterator[IO[bytes]]:
        with _explained("read from"), self._files.open(self._path(key), "rb") as file:
            yield file

    def keys(self, folder: str) -> list[str]:
        with _explained("list"):
            return [f"{folder}/{path.rpartition('/')[2]}" for path in self._files.find(self._path(folder))]

    def delete(self, key: str) -> None:
        """Remove a file or a folder, if it is there."""
        with _explained("delete from"), suppress(FileNotFoundError):
            self._files.rm(self._path(key), recursive=True)

    def check(self) -> None:
        with _explained("reach"):
            self._files.makedirs(self._root, exist_ok=True)

    def _path(self, key: str) -> str:
        return f"{self._root.rstrip('/')}/{key}"


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"Could not {action} the artifact store: {error.strerror or error}. Check that it is up and has room."
        ) from error
