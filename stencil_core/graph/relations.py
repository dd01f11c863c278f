"""Sparse relations between node types."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.graph.times import Times, latest_times
from stencil_core.linalg.sparse import entry_blocks, entry_rows, row_slice, stacked, transposed

Matrix: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"

UNNAMED = "to"


class EdgeType(NamedTuple):
    source_type: str
    name: str
    target_type: str

    def __str__(self) -> str:
        return f"{self.source_type}-[{self.name}]->{self.target_type}"


class EdgeList(NamedTuple):
    """Edges as row numbers, repeats included."""

    source: NDArray[np.int64]
    target: NDArray[np.int64]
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

    def __repr__(self) -> str:
        return f"Relation({EdgeType(self.source_type, self.name, self.target_type)}, {self.matrix.nnz} edges)"


def build_relations(edges: dict[EdgeType, list[EdgeList]], counts: dict[str, int]) -> tuple[list[Relation], list[str]]:
    """The relations, with repeats and reverses merged, and a warning for each that had repeats."""
    relations, warnings = [], []
    for edge_type, lists in edges.items():
        source = np.concatenate([part.source for part in lists])
        target = np.concatenate([part.target for part in lists])
        weights = np.concatenate([np.ones(len(p.source)) if p.weights is None else p.weights for p in lists])
        weighted = any(part.weights is not None for part in lists)
        shape = counts[edge_type.source_type], counts[edge_type.target_type]
        matrix = sparse.coo_array((weights, (source, target)), shape=shape).tocsr()
        if repeats := len(source) - matrix.nnz:
            outcome = "their weights were summed" if weighted else "each counts once"
            warnings.append(f"{edge_type} has {repeats} repeated edge{'s' * (repeats > 1)}; {outcome}.")
        if not weighted:
            matrix.data[:] = 1
        matrix.eliminate_zeros()
        relations.append(Relation(*edge_type, matrix, times=times_in(matrix, lists)))
    return _merge_reverses(relations), warnings


def times_in(matrix: Matrix, lists: Sequence[EdgeList]) -> Times | None:
    """For each entry of the matrix, its latest time in the lists. None if there are no times."""
    if not (timed := [part for part in lists if part.times is not None]):
        return None
    matrix.sort_indices()
    source, target, times = (np.concatenate([getattr(p, key) for p in timed]) for key in ("source", "target", "times"))
    latest = latest_times(matrix, source, target, times)
    return None if np.isnan(latest).all() else latest


def _merge_reverses(relations: Iterable[Relation]) -> list[Relation]:
    merged: list[Relation] = []
    for relation in relations:
        for index, earlier in enumerate(merged):
            if (both := _merge(earlier, relation)) is not None:
                merged[index] = both
                break
        else:
            merged.append(relation)
    return merged


def _merge(first: Relation, second: Relation) -> Relation | None:
    if first.reverse_name or (first.source_type, first.target_type) != (second.target_type, second.source_type):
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
    return replace(first, matrix=matrix, reverse_name=second.name, times=times)
