"""Vectors in memory-mapped `.npy` files, searched exactly with NumPy, or through an index where they are many."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from stencil_core.analysis.search import ExactIndex, Match, Rows
from stencil_service.cache import Cache
from stencil_service.store.models import Segment
from stencil_service.store.results.vectors.base import NO_CLASS, WIDEST_INDEXED, Classes, IndexReport, Vectors, deleted
from stencil_service.store.results.vectors.exact import exact_where_unsure, nearest_exactly, nearest_of

if TYPE_CHECKING:  # and imported only for a large segment, since every process would pay for Faiss
    from stencil_service.store.results.vectors.ivf import IvfIndex

_MAP_SECONDS = 30
_MOST_MAPS = 64
_GATHERED_SHARE = 0.25  # past this, a scan of all is quicker


class FileVectors:
    most_scored = 20_000
    deepest = 120

    def __init__(self, folder: Path, fewest_indexed: int, cache: Cache) -> None:
        self._folder = folder
        self.fewest_indexed = fewest_indexed
        self._cache = cache
        self._maps: dict[int, tuple[Vectors, NDArray[np.int32]]] = {}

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

    def is_indexed(self, segment: Segment) -> bool:
        return segment.count >= self.fewest_indexed and segment.dimensions <= WIDEST_INDEXED

    def index(self, segment: Segment) -> IndexReport:
        from stencil_service.store.results.vectors.ivf import IvfIndex

        index, recall = IvfIndex.build(self._mapped(segment)[0])
        if index.efforts:
            path, unfinished = self._index_paths(segment)
            with unfinished.open("wb") as file:
                index.save(file)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(path)
        if not self._paths(segment)[0].exists():  # it was dropped meanwhile
            self.drop(segment)
        return IndexReport(recall, bool(index.efforts))

    def read(self, session: Session, segment: Segment, positions: Sequence[int]) -> Vectors:
        return self._mapped(segment)[0][np.asarray(positions, dtype=np.int64)]

    def read_all(self, session: Session, segment: Segment) -> tuple[Vectors, NDArray[np.int32]]:
        return self._mapped(segment)

    def classes_in_use(self, session: Session, segment: Segment, without: Rows) -> list[int]:
        class_numbers = np.delete(self._mapped(segment)[1], without)
        return [int(number) for number in np.unique(class_numbers) if number != NO_CLASS]

    def nearest(
        self, session: Session, segment: Segment, queries: Vectors, k: int, classes: Classes = None
    ) -> list[list[Match]]:
        arrays = self._mapped(segment)
        index = self._index(segment) if classes is None else None
        effort = None if index is None else index.effort_for(k)
        if index is None or effort is None:
            return nearest_exactly(*arrays, queries, k, classes)
        matches = index.nearest(arrays[0], queries, k, effort)
        return exact_where_unsure(matches, queries, k, lambda unsure: nearest_exactly(*arrays, unsure, k, None))

    def nearest_among(
        self, session: Session, segment: Segment, queries: Vectors, k: int, classes: Classes, rows: Rows
    ) -> list[list[Match]]:
        vectors, class_numbers = self._mapped(segment)
        rows = rows if classes is None else rows[np.isin(class_numbers[rows], classes)]
        if len(rows) > _GATHERED_SHARE * len(vectors):
            return ExactIndex(vectors, rows).nearest(queries, k)
        return nearest_of(vectors.take(rows, axis=0), rows, queries, k)

    def erase(self, segment: Segment, rows: Rows) -> None:
        try:
            vectors = np.load(self._paths(segment)[0], mmap_mode="r+")
        except FileNotFoundError:
            raise deleted(segment) from None
        vectors[rows] = 0
        vectors.flush()
        for path in self._index_paths(segment):
            path.unlink(missing_ok=True)

    def drop(self, segment: Segment) -> None:
        self._maps.pop(segment.id, None)
        for path in *self._paths(segment), *self._index_paths(segment):
            path.unlink(missing_ok=True)

    def _paths(self, segment: Segment) -> tuple[Path, Path]:
        return self._folder / f"{segment.id}.npy", self._folder / f"{segment.id}-classes.npy"

    def _index_paths(self, segment: Segment) -> tuple[Path, Path]:
        return self._folder / f"{segment.id}-index.npz", self._folder / f"{segment.id}-index.part"

    def _index(self, segment: Segment) -> "IvfIndex | None":
        def load() -> tuple["IvfIndex", int]:
            with self._index_paths(segment)[0].open("rb") as file:
                from stencil_service.store.results.vectors.ivf import IvfIndex

                return IvfIndex.load(file), os.fstat(file.fileno()).st_size

        if self.is_indexed(segment):
            with suppress(FileNotFoundError):
                return self._cache.get(("index", segment.id), load)
        return None

    def _mapped(self, segment: Segment) -> tuple[Vectors, NDArray[np.int32]]:
        """A fresh map faults on every page, so maps are kept; but briefly, since one holds a deleted file's space."""
        if (arrays := self._maps.get(segment.id)) is not None:
            return arrays
        try:
            vectors, class_numbers = (np.asarray(np.load(path, mmap_mode="r")) for path in self._paths(segment))
        except FileNotFoundError:
            raise deleted(segment) from None
        if len(self._maps) < _MOST_MAPS:
            self._maps[segment.id] = vectors, class_numbers
            expiry = threading.Timer(_MAP_SECONDS, self._maps.pop, (segment.id, None))
            expiry.daemon = True
            expiry.start()
        return vectors, class_numbers
