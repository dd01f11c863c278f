"""Graphs, checkpoints and models, in any file system that fsspec knows."""

import errno
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import fsspec
from fsspec.implementations.local import LocalFileSystem

from stencil_core import StencilError
from stencil_core.linalg import scratch
from stencil_core.linalg.scratch import DiskFullError
from stencil_service.errors import ConflictError, InvalidError, UnavailableError
from stencil_service.settings import Settings

logger = logging.getLogger(__name__)

# The names of an attempt's files. With the keys below, they are part of the stored format.
GRAPH_FILE = "graph.npz"
TRANSFORMS_FILE = "transforms.npz"
MODEL_FILE = "model.npz"
RECOMMENDER_FILE = "recommender.npz"
COMPLETER_FILE = "completer.npz"
PARTS_FILE = "parts.npz"
CHECKPOINT_FILE = "checkpoint-{step}.npz"
TRIPLES_CHECKPOINT_FILE = "triples-checkpoint-{step}.npz"

_S3_TRIES = 2
_COPY_BYTES = 2**22
_SMALL_READ_BYTES = 2**14
_MOST_UNMAPPED_BYTES = 2**26


def graph_key(graph_id: str) -> str:
    return f"graphs/{graph_id}.npz"


def task_folder(kind: str, task_id: str) -> str:
    return f"{kind}s/{task_id}"


def upload_prefix(graph_id: str) -> str:
    return f"{task_folder('graph', graph_id)}/upload-"


def upload_key(graph_id: str, number: int) -> str:
    return f"{upload_prefix(graph_id)}{number}"


def attempt_key(kind: str, task_id: str, attempt: int, name: str) -> str:
    """Each attempt writes under names of its own, so a late writer can overwrite nothing."""
    return f"{task_folder(kind, task_id)}/{attempt}-{name}"


class Artifacts:
    def __init__(self, settings: Settings) -> None:
        if settings.artifacts_url is None:
            self._files = LocalFileSystem()
            self._root = str(settings.data_dir.resolve() / "artifacts")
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
    def replacing(self, key: str, temporary: str) -> Iterator[IO[bytes]]:
        """As `create`, for a file that may be in use. Readers find either the old one or the new, whole."""
        with self.create(temporary) as file:
            yield file
        with _explained("write to"):
            if self._is_local:
                self._files.makedirs(self._path(key).rpartition("/")[0], exist_ok=True)
            self._files.mv(self._path(temporary), self._path(key))

    @contextmanager
    def open(self, key: str, *, read_ahead: bool = True, is_mapped: bool = False) -> Iterator[IO[bytes]]:
        """A file that is lost or damaged is a `ConflictError`, since trying again would not help.

        One that `is_mapped` by its reader is first copied to the scratch disk, if it is large and not local.
        """
        options = {} if read_ahead or self._is_local else {"block_size": _SMALL_READ_BYTES}
        with _explained("read from"):
            try:
                with self._files.open(self._path(key), "rb", **options) as file:
                    if is_mapped and not self._is_local and file.size > _MOST_UNMAPPED_BYTES:
                        with scratch.copy_on_disk(file, file.size) as copy:
                            yield copy
                    else:
                        yield file
            except DiskFullError:
                raise
            except (FileNotFoundError, StencilError) as error:
                if fault := _failed_read(error):
                    raise fault from None
                state = "missing from" if isinstance(error, FileNotFoundError) else "damaged in"
                raise ConflictError(f"{key} is {state} the artifact store. Restore it, or upload again.") from error

    def unnamed_file(self) -> IO[bytes]:
        """A temporary one. Where the store is a folder on Linux, `copy_in` has only to give it a name."""
        if self._is_local and hasattr(os, "O_TMPFILE"):
            with suppress(OSError):
                return os.fdopen(os.open(self._root, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
        return tempfile.TemporaryFile()

    def copy_in(self, key: str, source: IO[bytes]) -> None:
        with suppress(OSError):
            is_unnamed = self._is_local and os.fstat(source.fileno()).st_nlink == 0
            if is_unnamed:
                descriptor = source.fileno()
                self._files.makedirs(self._path(key).rpartition("/")[0], exist_ok=True)
                os.fsync(descriptor)
                # Given a folder's descriptor, which an absolute path leaves unused, Python follows the link.
                os.link(f"/proc/self/fd/{descriptor}", self._path(key), src_dir_fd=descriptor)
                return
        with self.create(key) as file:
            shutil.copyfileobj(source, file, _COPY_BYTES)

    def local_path(self, key: str) -> Path | None:
        return Path(self._path(key)) if self._is_local and self.exists(key) else None

    def exists(self, key: str) -> bool:
        with _explained("read from"), suppress(FileNotFoundError):
            return bool(self._files.info(self._path(key)))
        return False

    def size(self, key: str) -> int:
        with self.open(key, read_ahead=False) as file:
            return file.seek(0, os.SEEK_END)

    def keys(self, folder: str) -> list[str]:
        with _explained("list"):
            found = self._files.find(self._path(folder), detail=True)
        return [path.removeprefix(self._path("")) for path, entry in found.items() if entry["type"] != "directory"]

    def delete(self, key: str) -> None:
        """Remove a file or a folder, if it is there."""
        with _explained("delete from"), suppress(FileNotFoundError):
            self._files.rm(self._path(key), recursive=True)
            # S3 answers a bulk delete with 200 even if it kept some of the keys, and s3fs does not look further.
            if not self._is_local and self._files.find(self._path(key)):
                raise OSError(errno.EIO, "it kept some of the files")

    def check(self) -> None:
        """Write a file and remove it."""
        key = f"probes/{uuid4().hex}"
        with self.create(key) as file:
            file.write(b"ready")
        self.delete(key)

    def _path(self, key: str) -> str:
        return f"{self._root.rstrip('/')}/{key}"


def _file_system(url: str) -> Any:
    from botocore.exceptions import BotoCoreError

    mend = "Give a folder or s3://bucket/prefix."
    if re.match(r"\w{2,}:(?!//)", url):
        raise InvalidError(f"STENCIL_ARTIFACTS_URL lacks the // after its scheme. {mend}")
    # By default s3fs and botocore each try five times, and a silent server holds a request for minutes.
    options = {"config_kwargs": {"retries": {"total_max_attempts": 1}}} if url.startswith("s3://") else {}
    try:
        # Other processes write here too, so no listing may be remembered.
        files, root = fsspec.url_to_fs(url, use_listings_cache=False, skip_instance_cache=True, **options)
        if options:
            files.retries = _S3_TRIES
            import_module("s3fs").set_custom_error_handler(_is_server_fault)
            files.connect()  # so that a malformed AWS setting shows at start
    except (ValueError, ImportError, BotoCoreError) as error:
        raise InvalidError(f"STENCIL_ARTIFACTS_URL or an AWS setting cannot be used ({error}). {mend}") from None
    return files, root


def _is_server_fault(error: Exception) -> bool:
    from botocore.exceptions import ClientError

    return isinstance(error, ClientError) and error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500


def _failed_read(error: BaseException | None) -> OSError | None:
    """The read error behind what seems to be damage: `zipfile` turns one into "not a zip file"."""
    while error is not None:
        if isinstance(error, OSError):
            return None if isinstance(error, FileNotFoundError) or error.errno == errno.EINVAL else error
        error = error.__context__
    return None


def _faults() -> tuple[type[Exception], ...]:
    """Called only once something has gone wrong, since S3's libraries are slow to load."""
    from aiohttp import ClientPayloadError
    from botocore.exceptions import BotoCoreError, ClientError

    return OSError, BotoCoreError, ClientError, ClientPayloadError


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except _faults() as error:
        # The full text may name hosts and paths, so it goes to the log alone.
        logger.warning("Could not %s the artifact store: %s", action, error)
        cause = str(getattr(error, "strerror", None) or type(error).__name__).rstrip(".")
        raise UnavailableError(
            f"Could not {action} the artifact store: {cause}. Check that it is up, has room and takes the credentials."
        ) from error
