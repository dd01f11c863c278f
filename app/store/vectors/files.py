"""Vectors in memory-mapped `.npy` files, searched exactly with NumPy."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from app.store.models import Segment
from app.store.vectors.base import Match, Vectors, deleted
from app.store.vectors.exact import nearest_exactly


class FileVectors:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def create(self, session: Session, segment: Segment) -> None:
        self._folder.mkdir(exist_ok=True)
        for path in self._paths(segment):
            path.write_bytes(b"")

    def fill(self, segment: Segment, vectors: Vectors, class_numbers: NDArray[np.int32]) -> None:
        for path, array in zip(self._paths(segment), (vectors, class_numbers), strict=True):
            # "r+b" fails on a segment that was dropped meanwhile, where "wb" would leave an orphan.
            with path.open("r+b") as file:
                np.save(file, array, allow_pickle=False)
                file.flush()
                os.fsync(file.fileno())

    def read(self, segment: Segment, positions: Sequence[int]) -> Vectors:
        return self._map(segment, self._paths(segment)[0])[np.asarray(positions, dtype=np.int64)]

    def nearest(self, segment: Segment, queries: Vectors, k: int, classes: range | None = None) -> list[list[Match]]:
        vectors, class_numbers = (self._map(segment, path) for path in self._paths(segment))
        return nearest_exactly(vectors, class_numbers, queries, k, classes)

    def drop(self, segment: Segment) -> None:
        for path in self._paths(segment):
            path.unlink(missing_ok=True)

    def _paths(self, segment: Segment) -> tuple[Path, Path]:
        return self._folder / f"{segment.id}.npy", self._folder / f"{segment.id}-classes.npy"

    @staticmethod
    def _map(segment: Segment, path: Path) -> NDArray[Any]:
        try:
            return np.asarray(np.load(path, mmap_mode="r"))
        except FileNotFoundError:
            raise deleted(segment) from None
