"""An approximate index in memory: Faiss's inverted file with 4-bit product codes, and exact scores for the best.

It takes a sixth of the vectors' memory, builds in seconds where HNSW takes minutes, and clumps cannot cut it in parts.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.search import ExactIndex, Match, Rows, top_k
from stencil_core.archive import File, read_archive, write_archive
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sampling import sample_rows
from stencil_service.store.results.vectors.base import LEAST_RECALL, Vectors
from stencil_service.store.results.vectors.exact import outside_probes, probe_queries, recall_of

# The stored format: its name and version, its header's key and its array's.
_FORMAT = ("index", 1)
_EFFORTS = "efforts"
_FAISS = "faiss"

_DEPTHS = 12, 120  # ten and a hundred neighbours, with room for those that a query leaves out
_SPARE_CANDIDATES = 50, 100, 200, 400, 800, 1600
_SHORTLISTED_SHARE, _FEWEST_SPARE = 1 / 8, 12  # of the spare candidates, by the fine codes
_LISTS_GROWTH = 1.4
_FEWEST_LISTS = 4
_TRAINING_ROWS_A_LIST = 64
_TRAINING_ROUNDS = 10
_ROWS_AT_ONCE = 2**16
_ROUNDING_ERROR = 1e-6
_NEAR_TIE = 1e-3


class Effort(NamedTuple):
    """What a search for up to `depth` neighbours was measured to need."""

    depth: int
    lists: int
    candidates: int


class _Probes(NamedTuple):
    """Queries of one kind, and the true nearest to each."""

    queries: Vectors
    exact: list[list[Match]]
    tolerance: float


class _FineCodes(NamedTuple):
    """A byte for each number of each vector: `lowest + step · levels`. Its fields' names are stored."""

    levels: NDArray[np.uint8]
    lowest: Vectors
    step: Vectors

    @classmethod
    def of(cls, vectors: Vectors) -> Self:
        lowest = vectors.min(axis=0)
        step = ((vectors.max(axis=0) - lowest) / np.iinfo(np.uint8).max).clip(min=_ROUNDING_ERROR)
        levels = np.empty(vectors.shape, dtype=np.uint8)
        for block in row_blocks(len(vectors), _ROWS_AT_ONCE):
            levels[block] = np.rint((vectors[block] - lowest) / step)
        return cls(levels, lowest, step)

    def nearest(self, query: Vectors, rows: Rows, count: int) -> Rows:
        """Of the `rows`, in no order."""
        gaps = self.levels[rows] * self.step + (self.lowest - query)
        return rows[np.argpartition(np.einsum("ij,ij->i", gaps, gaps), count)[:count]]


@dataclass(frozen=True)
class IvfIndex:
    _codes: Any
    efforts: list[Effort]
    """Empty if none reached `LEAST_RECALL`."""
    _fine_codes: _FineCodes | None = None
    """They shorten the list of candidates, where each must be fetched from a database."""

    @classmethod
    def build(cls, vectors: Vectors, *, for_any_vector: bool = False) -> tuple[Self, float]:
        """With its recall of the ten nearest. Unless it is `for_any_vector`, that holds only for its own."""
        count, width = vectors.shape
        lists = max(1, int(count**0.5))
        # Far from a query, its nearest differ by less, so they need finer codes.
        codes = width if width % 2 or for_any_vector else width // 2
        # By distance, whose error shrinks as two vectors near each other; that of an inner product does not.
        index: Any = faiss.index_factory(width, f"IVF{lists},PQ{codes}x4fsr", faiss.METRIC_L2)
        index.cp.niter = _TRAINING_ROUNDS
        index.cp.min_points_per_centroid = 1
        index.train(vectors[sample_rows(count, lists * _TRAINING_ROWS_A_LIST)])
        for block in row_blocks(count, _ROWS_AT_ONCE):
            index.add(vectors[block])
        fine_codes = _FineCodes.of(vectors) if for_any_vector else None
        untuned = cls(index, [], fine_codes)

        def probes_of(queries: Vectors, tolerance: float = _ROUNDING_ERROR) -> _Probes:
            return _Probes(queries, ExactIndex(vectors).nearest(queries, max(_DEPTHS)), tolerance)

        if for_any_vector:
            # To order a clump of its own vectors exactly, every query would have thousands of rows to score.
            probes = [probes_of(probe_queries(vectors), _NEAR_TIE), *map(probes_of, outside_probes(vectors))]
        else:
            probes = [probes_of(probe_queries(vectors))]
        tuned = [untuned._least_effort(vectors, probes, depth) for depth in _DEPTHS]
        return cls(index, [effort for effort, recall in tuned if recall >= LEAST_RECALL], fine_codes), tuned[0][1]

    def effort_for(self, k: int) -> Effort | None:
        return next((effort for effort in self.efforts if k <= effort.depth), None)

    def candidates(self, queries: Vectors, effort: Effort) -> list[Rows]:
        """For each query, the rows that are worth scoring, in rising order."""
        parameters: Any = faiss.SearchParametersIVF()
        parameters.nprobe = effort.lists
        _, candidates = self._codes.search(queries, effort.candidates, params=parameters)
        pairs = zip(queries, candidates, strict=True)
        return [np.sort(self._shortlist(query, found[found >= 0], effort)) for query, found in pairs]

    def _shortlist(self, query: Vectors, rows: Rows, effort: Effort) -> Rows:
        count = effort.depth + max(_FEWEST_SPARE, int(_SHORTLISTED_SHARE * (effort.candidates - effort.depth)))
        if self._fine_codes is None or len(rows) <= count:
            return rows
        return self._fine_codes.nearest(query, rows, count)

    def nearest(self, vectors: Vectors, queries: Vectors, k: int, effort: Effort) -> list[list[Match]]:
        """Fewer than `k`, where the lists that were searched hold no more."""
        matches = []
        for query, rows in zip(queries, self.candidates(queries, effort), strict=True):
            scores = vectors.take(rows, axis=0) @ query
            best = top_k(scores, k)
            matches.append(list(map(Match, rows[best].tolist(), scores[best].tolist())))
        return matches

    def save(self, file: File) -> None:
        fine_arrays = self._fine_codes._asdict() if self._fine_codes else {}
        arrays = {_FAISS: faiss.serialize_index(self._codes), **fine_arrays}
        write_archive(file, *_FORMAT, {_EFFORTS: self.efforts}, arrays)

    @classmethod
    def load(cls, file: File) -> Self:
        header, arrays = read_archive(file, *_FORMAT)
        fine_arrays = [arrays[name] for name in _FineCodes._fields if name in arrays]
        fine_codes = _FineCodes(*fine_arrays) if fine_arrays else None
        efforts = [Effort(*effort) for effort in header[_EFFORTS]]
        return cls(faiss.deserialize_index(arrays[_FAISS]), efforts, fine_codes)

    def _least_effort(self, vectors: Vectors, probes: list[_Probes], depth: int) -> tuple[Effort, float]:
        """The fewest lists that are enough with many candidates, and then the fewest candidates."""

        def tried(lists: int, spare: int) -> tuple[Effort, float]:
            effort = Effort(depth, lists, depth + spare)
            least = 1.0
            for queries, exact, tolerance in reversed(probes):  # the hardest kind first, which mostly settles it
                found = self.nearest(vectors, queries, depth, effort)
                least = min(least, recall_of(found, [best[:depth] for best in exact], tolerance))
                if least < LEAST_RECALL:
                    break
            return effort, least

        lists = _FEWEST_LISTS
        while tried(lists, _SPARE_CANDIDATES[-1])[1] < LEAST_RECALL and lists < self._codes.nlist:
            lists = round(lists * _LISTS_GROWTH)
        for spare in _SPARE_CANDIDATES:
            if (outcome := tried(lists, spare))[1] >= LEAST_RECALL:
                break
        return outcome
