"""Graphs, checkpoints and models, in any file system that fsspec knows."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import fsspec
from botocore.exceptions import BotoCoreError, ClientError
from fsspec.implementations.local import LocalFileSystem

from app.errors import InvalidError, UnavailableError
from app.settings import Settings

_MARKER = ".stencil"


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
            self._files, self._root = _file_system(settings.artifacts_url)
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
            found = self._files.find(self._path(folder), detail=True)
        return [path.removeprefix(self._path("")) for path, entry in found.items() if entry["type"] != "directory"]

    def delete(self, key: str) -> None:
        """Remove a file or a folder, if it is there."""
        with _explained("delete from"), suppress(FileNotFoundError):
            self._files.rm(self._path(key), recursive=True)

    def check(self) -> None:
        with _explained("reach"):
            if self._is_local:
                self._files.makedirs(self._root, exist_ok=True)
            elif not self._files.exists(self._path(_MARKER)):
                # An object store has no folders, so only a write tells an empty prefix from a missing bucket.
                self._files.pipe_file(self._path(_MARKER), b"")

    def _path(self, key: str) -> str:
        return f"{self._root.rstrip('/')}/{key}"


def _file_system(url: str) -> Any:
    try:
        # Other processes write here too, so no listing may be remembered.
        return fsspec.url_to_fs(url, use_listings_cache=False)
    except (ValueError, ImportError) as error:
        raise InvalidError(f"STENCIL_ARTIFACTS_URL cannot be used ({error}). Give a folder or s3://bucket.") from None


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except (OSError, BotoCoreError, ClientError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UnavailableError(
            f"Could not {action} the artifact store: {cause}. Check that it is up and has room."
        ) from error
