"""The places where the service keeps things.

Celery and psycopg are imported only if they are used, so that a command with no server starts sooner.
"""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import select

from stencil_service.cache import Cache
from stencil_service.errors import UnavailableError
from stencil_service.settings import Settings
from stencil_service.store.artifacts import Artifacts
from stencil_service.store.database import Database
from stencil_service.store.models import Installation
from stencil_service.store.results.vectors.base import VectorStore
from stencil_service.store.results.vectors.files import FileVectors

if TYPE_CHECKING:
    from stencil_service.scheduler.broker import Broker

VECTORS_FOLDER = "vectors"


class Store:
    def __init__(self, settings: Settings, *, is_for_one_command: bool = False) -> None:
        self.settings = settings
        self.is_for_one_command = is_for_one_command
        """Then there are no other queries that its work could hold up."""
        self.cache = Cache(settings.cache_bytes)
        self.database = Database(settings)
        self.artifacts = Artifacts(settings)
        self.broker = _broker(settings)
        self.vectors: VectorStore
        if self.database.is_postgres:
            from stencil_service.store.results.vectors.postgres import PostgresVectors

            self.vectors = PostgresVectors(self.database, settings.hnsw_min_rows, self.cache)
        else:
            folder = Path(str(self.database.url.database)).resolve().parent / VECTORS_FOLDER
            self.vectors = FileVectors(folder, settings.ivf_min_rows, self.cache)

    def mark_artifacts(self) -> None:
        """Leave this database's mark in the artifact store. The API does so, since it stores the graphs."""
        if not self.artifacts.exists(self._mark):
            with self.artifacts.create(self._mark) as file:
                file.write(b"Stencil's workers use this store only while this file is here.\n")

    def require_marked_artifacts(self) -> None:
        """A worker that is pointed at another store would fail every job, and clean up nothing."""
        if not self.artifacts.exists(self._mark):
            raise UnavailableError(
                "The artifact store lacks the mark that the API leaves in its own. "
                "Start the API, and give this worker the same STENCIL_ARTIFACTS_URL."
            )

    @cached_property
    def _mark(self) -> str:
        with self.database.read() as session:
            return f"installation-{session.execute(select(Installation.id)).scalar_one()}"

    def close(self) -> None:
        self.database.engine.dispose()


def _broker(settings: Settings) -> "Broker | None":
    if not settings.broker_url:
        return None
    from stencil_service.scheduler.broker import Broker

    return Broker(settings.broker_url.get_secret_value(), settings.broker_ca_file)
