"""A backup is a data folder, as `stencil serve` keeps, with a list of its files' checksums.

So it has no format of its own, and the migrations bring an earlier release's up to date.
"""

import hashlib
import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from stencil_service.errors import ConflictError, InvalidError
from stencil_service.settings import Settings
from stencil_service.store.database import SQLITE_FILE
from stencil_service.store.migrate import migrate
from stencil_service.store.store import VECTORS_FOLDER, Store
from stencil_service.store.transfer import copy_store

_CHECKSUMS = "SHA256SUMS"


def back_up(store: Store, folder: Path) -> int:
    """Gives the number of jobs. The folder appears only once it is whole."""
    if folder.exists():
        raise ConflictError(f"{folder} exists already. Name a new folder for each backup.")
    store.require_marked_artifacts()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"{folder.name}.partial-", dir=folder.parent) as scratch:
        partial = Path(scratch, "backup")
        with closing(_open(store.settings, partial, partial)) as copy:
            jobs = copy_store(store, copy)
        files = sorted(path for path in partial.rglob("*") if path.is_file())
        with (partial / _CHECKSUMS).open("w") as listing:
            listing.writelines(f"{_checksum(path)}  {path.relative_to(partial).as_posix()}\n" for path in files)
            listing.flush()
            os.fsync(listing.fileno())
        partial.rename(folder)
    return jobs


def restore(folder: Path, settings: Settings) -> int:
    """Gives the number of jobs. The backup is only read."""
    _require_whole(folder)
    with tempfile.TemporaryDirectory(prefix="stencil-") as scratch, closing(Store(settings)) as store:
        shutil.copyfile(folder / SQLITE_FILE, Path(scratch, SQLITE_FILE))
        Path(scratch, VECTORS_FOLDER).symlink_to(folder.resolve() / VECTORS_FOLDER)
        with closing(_open(settings, Path(scratch), folder)) as backup:
            migrate(store.database)
            return copy_store(backup, store)


def _open(settings: Settings, database_folder: Path, folder: Path) -> Store:
    places = {"data_dir": database_folder, "artifacts_url": str(folder.resolve() / "artifacts")}
    store = Store(settings.model_copy(update={**places, "database_url": None, "broker_url": None}))
    migrate(store.database)
    return store


def _require_whole(folder: Path) -> None:
    if not (folder / _CHECKSUMS).is_file():
        raise InvalidError(
            f"{folder} has no {_CHECKSUMS}, so it is not a complete backup. Give one from `stencil backup`."
        )
    lines = (folder / _CHECKSUMS).read_text(errors="replace").splitlines()
    listed = {name: checksum for checksum, _, name in (line.partition("  ") for line in lines)}
    for name, checksum in ({SQLITE_FILE: ""} | listed).items():
        if not (folder / name).is_file() or _checksum(folder / name) != checksum:
            raise InvalidError(f"{name} is missing from the backup, or has changed. Copy it again, or use another.")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
