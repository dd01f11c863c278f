"""Sparse relations between node types."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.errors import GraphError, listing, quote
from stencil_core.graph.times import Times, latest_times
from stencil_core.linalg.hashing import hash_numbers, mixed
from stencil_core.linalg.sets import sorted_unique
from stencil_core.linalg.sparse import concatenated_ranges, entry_blocks, entry_rows, row_slice, stacked, transposed

Matrix: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"
_Sign: TypeAlias = tuple[tuple[str, str], int | None]
"""A relation's two types, with a hash of its edges; or with None, if it has no name."""

UNNAMED = "to"
RETRAIN_TO_ADD = "To add it, train a new job on the whole graph."


class EdgeType(NamedTuple):
    source_type: str
    name: str
    target_type: str

    def __str__(self) -> str:
        return f"{self.source_type}-[{self.name}]->{self.target_type}"


class EdgeList(NamedTuple):
    """Edges as row numbers, repeats included."""

    source: NDArray[Any]
    target: NDArray[Any]
    weights: NDArray[np.float64] | None = None
    times: Times | None = None

    @property
    def reverse(self) -> "EdgeList":
        return self._replace(source=self.target, target=self.source)


@dataclass(frozen=True, eq=False)
class Relation:
    """`matrix[i, j]` weighs the edge from source node `i` to target node `j`."""

    source_type: str
    name: str
    target_type: str
    matrix: Matrix
    reverse_name: str | None = None
    """The name of the relation that exactly reversed this one, and was merged with it."""
    times: Times | None = None
    """One for each entry of `matrix.data`. An edge that was given several times has the latest."""
    is_weighted: bool = False
    """Whether weights were given, which those that are all 1 do not show."""

    @property
    def edge_type(self) -> EdgeType:
        return EdgeType(self.source_type, self.name, self.target_type)

    @property
    def has_weights(self) -> bool:
        """If not, an edge that is given again counts once."""
        return self.is_weighted or bool((self.matrix.data != 1).any())

    @cached_property
    def transposed(self) -> Matrix:
        reverse: Matrix = transposed(self.matrix)
        return reverse

    @property
    def has_transpose(self) -> bool:
        """Whether `transposed` has been worked out."""
        return "transposed" in vars(self)

    def set_transpose(self, reverse: Matrix) -> None:
        """For one that was worked out elsewhere, such as on a GPU."""
        vars(self)["transposed"] = reverse

    @cached_property
    def symmetrised(self) -> Matrix:
        """By the larger weight, not the sum, so that listing an edge one way or both is the same."""
        ways = self.matrix, self.transposed
        blocks = (row_slice(ways[0], rows).maximum(row_slice(ways[1], rows)) for rows in entry_blocks(*ways))
        both: Matrix = stacked(blocks, self.matrix.shape, 2 * self.matrix.nnz, np.float64)
        return both

    def edges(self) -> EdgeList:
        return EdgeList(entry_rows(self.matrix), self.matrix.indices.astype(np.int64), self.matrix.data, self.times)

    def entries(self, source: NDArray[Any] | None, target: NDArray[Any] | None) -> NDArray[np.intp]:
        """The places in `matrix.data` of these pairs; or with one end None, of all edges that have the other.

        The row -1 is no node.
        """
        matrix = self.matrix
        if source is None:
            assert target is not None
            is_wanted = np.zeros(matrix.shape[1], dtype=bool)
            is_wanted[target[target >= 0]] = True
            return np.flatnonzero(is_wanted.take(matrix.indices))
        rows = sorted_unique(source[source >= 0])
        starts = matrix.indptr[rows]
        lengths = matrix.indptr[rows + 1] - starts
        entries = concatenated_ranges(starts, lengths)
        if target is None:
            return np.asarray(entries)
        width = np.int64(matrix.shape[1])
        wanted = (source * width + target)[(source >= 0) & (target >= 0)]
        found = np.repeat(rows, lengths) * width + matrix.indices[entries]
        return np.asarray(entries[np.isin(found, wanted)])

    def ends(self, entries: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The source's and the target's row of each of these places in `matrix.data`."""
        sources = np.searchsorted(self.matrix.indptr, entries, side="right") - 1
        return sources, self.matrix.indices[entries].astype(np.intp)

    def without_entries(self, entries: NDArray[np.intp]) -> "Relation":
        """`entries` are different places in `matrix.data`, in rising order."""
        if not len(entries):
            return self
        matrix = self.matrix
        is_kept = np.ones(matrix.nnz, dtype=bool)
        is_kept[entries] = False
        indptr = matrix.indptr - np.searchsorted(entries, matrix.indptr).astype(matrix.indptr.dtype)
        kept = sparse.csr_array((matrix.data[is_kept], matrix.indices[is_kept], indptr), shape=matrix.shape)
        times = None if self.times is None or np.isnan(self.times[is_kept]).all() else self.times[is_kept]
        return replace(self, matrix=kept, times=times)

    def __repr__(self) -> str:
        return f"Relation({self.edge_type}, {self.matrix.nnz} edges)"


def match_relation(relations: Sequence[Relation], given: EdgeType) -> tuple[Relation, bool]:
    """The relation that is meant, and whether it was given in reverse."""
    ends = given.source_type, given.target_type
    along = [known for known in relations if (known.source_type, known.target_type) == ends]
    against = [known for known in relations if (known.target_type, known.source_type) == ends]
    named = [(known, False) for known in along if known.name == given.name]
    named += [(known, True) for known in against if known.reverse_name == given.name]
    named += [(known, True) for known in against if known.name == given.name]
    if named:
        return named[0]
    if given.name == UNNAMED and len({*along, *against}) == 1:
        return (along[0], False) if along else (against[0], True)
    known_types = listing([str(known.edge_type) for known in relations])
    raise GraphError(f"The graph has no relation {quote(str(given))}. Use one of: {known_types}. {RETRAIN_TO_ADD}")


def times_in(matrix: Matrix, lists: Sequence[EdgeList]) -> Times | None:
    """For each entry of the matrix, its latest time in the lists. None if there are no times."""
    if not (timed := [part for part in lists if part.times is not None]):
        return None
    matrix.sort_indices()
    source, target, times = (np.concatenate([getattr(p, key) for p in timed]) for key in ("source", "target", "times"))
    latest = latest_times(matrix, source, target, times)
    return None if np.isnan(latest).all() else latest


def merge_reverses(relations: Sequence[Relation]) -> tuple[list[Relation], dict[EdgeType, Relation]]:
    """Each relation that only reverses an earlier one joins it. The second result says which joined which."""
    merged: list[Relation] = []
    mirrored: dict[EdgeType, Relation] = {}
    sizes = Counter(map(_size, relations))
    # The places in `merged` of the earlier ones, under each sign by which a reverse would find them.
    waiting: dict[_Sign, list[int]] = defaultdict(list)
    for relation in relations:
        has_peer = sizes[_size(relation)] > 1
        reverse_signs = _signs(relation, is_reversed=True, with_edges=has_peer)
        for place in heapq.merge(*(waiting[sign] for sign in reverse_signs)):
            both = _merge(merged[place], relation)
            if both is not None:
                merged[place] = mirrored[relation.edge_type] = both
                break
        else:
            for sign in _signs(relation, is_reversed=False, with_edges=has_peer):
                waiting[sign].append(len(merged))
            merged.append(relation)
    return merged, mirrored


def _size(relation: Relation) -> tuple[frozenset[str], int]:
    """The same for a relation and its exact reverse."""
    return frozenset([relation.source_type, relation.target_type]), relation.matrix.nnz


def _signs(relation: Relation, *, is_reversed: bool, with_edges: bool) -> list[_Sign]:
    types = relation.source_type, relation.target_type
    if is_reversed:
        types = relation.target_type, relation.source_type
    signs: list[_Sign] = [(types, None)] if relation.name == UNNAMED else []
    if with_edges:
        signs.append((types, _edges_hash(relation.matrix, is_reversed=is_reversed)))
    return signs


def _edges_hash(matrix: Matrix, *, is_reversed: bool) -> int:
    """A sum over the edges, so their order is of no account."""
    total = 0
    for rows in entry_blocks(matrix):
        block = row_slice(matrix, rows)
        ends = (entry_rows(block) + rows.start).astype(np.uint64), block.indices.astype(np.uint64)
        source, target = ends[::-1] if is_reversed else ends
        total += int(mixed(mixed(source << np.uint64(32) | target) + hash_numbers(block.data)).sum())
    return total % 2**64


def _merge(first: Relation, second: Relation) -> Relation | None:
    if first.reverse_name:
        return None
    if first.name == second.name == UNNAMED:
        # With no names to tell them apart, these are one relation, however much of it is given both ways.
        matrix = first.matrix.maximum(second.matrix.T).tocsr()
    elif first.matrix.nnz == second.matrix.nnz and not (first.matrix - second.matrix.T).count_nonzero():
        matrix = first.matrix
    else:
        return None
    is_timed = first.times is not None or second.times is not None
    times = times_in(matrix, [first.edges(), second.edges().reverse]) if is_timed else None
    is_weighted = first.is_weighted or second.is_weighted
    return replace(first, matrix=matrix, reverse_name=second.name, times=times, is_weighted=is_weighted)
