"""The places where the service keeps things."""

from pathlib import Path

from app.settings import Settings
from app.store.artifacts import Artifacts
from app.store.broker import Broker
from app.store.database import Database
from app.store.vectors.base import VectorStore
from app.store.vectors.files import FileVectors
from app.store.vectors.postgres import PostgresVectors


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.artifacts = Artifacts(settings)
        self.broker = Broker(settings.broker_url.get_secret_value()) if settings.broker_url else None
        self.vectors: VectorStore
        if self.database.is_postgres:
            self.vectors = PostgresVectors(self.database, settings.hnsw_min_rows)
        else:
            self.vectors = FileVectors(Path(str(self.database.url.database)).resolve().parent / "vectors")

    def close(self) -> None:
        self.database.engine.dispose()
