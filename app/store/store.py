"""The three places where the service keeps things."""

from app.settings import Settings
from app.store.artifacts import Artifacts
from app.store.database import Database
from app.store.vectors.base import VectorStore
from app.store.vectors.files import FileVectors


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.artifacts = Artifacts(settings)
        self.vectors: VectorStore = FileVectors(self.database.folder / "vectors")

    def close(self) -> None:
        self.database.engine.dispose()
