"""The transition matrices of the random walk over all relations. They are normalised on the device that uses them."""

from contextlib import suppress
from typing import NamedTuple

import torch
from torch import Tensor

from stencil_core.graph.metapaths import Hop
from stencil_core.graph.relations import Matrix, Relation
from stencil_core.linalg import scratch
from stencil_core.linalg.sparse import row_lengths, row_slice, transposed
from stencil_core.linalg.tensors.entries import Entries, RowWriter, added, device_blocks, side_by_side
from stencil_core.linalg.tensors.group import all_reduce
from stencil_core.linalg.tensors.memory import row_blocks
from stencil_core.linalg.tensors.sparse import SparseColumns, SparseRows
from stencil_core.tuning import model as tuning


class TransitionMatrices(NamedTuple):
    """`Q = within + out · back`, but for the nodes that stay. Each is None if no relation is of its kind."""

    within: SparseRows | None
    """`[own nodes, nodes]`"""
    out: SparseRows | None
    """`[own nodes, others]`, where the others are the far ends of each relation in turn."""
    back: SparseColumns | None
    """`[others, own nodes]`"""


def transition_matrices(hops: list[Hop], own: slice, is_end: Tensor | None, device: torch.device) -> TransitionMatrices:
    """For the nodes `own`. A walk may end only at a node that `is_end`; by default, at any."""
    inner = [hop for hop in hops if hop.direction == "both"]  # within the type
    outer = [hop for hop in hops if hop.direction != "both"]  # out and back
    round_trips = [_round_trip(hop) for hop in outer]
    back = None
    ways_back: list[Tensor] = []
    if outer:
        back, ways_back = _way_back(round_trips, own, is_end, device)

    inner_matrices = [row_slice(hop.matrix(), own) for hop in inner]
    outer_matrices = [row_slice(trip.out, own) for trip in round_trips]
    own_count = own.stop - own.start
    node_count = hops[0].matrix().shape[0]
    outer_widths = [matrix.shape[1] for matrix in outer_matrices]
    within = RowWriter((own_count, node_count), sum(matrix.nnz for matrix in inner_matrices), device)
    out = RowWriter((own_count, sum(outer_widths)), sum(matrix.nnz for matrix in outer_matrices), device)

    for rows in device_blocks([*inner_matrices, *outer_matrices], device):
        edges = []
        for matrix in inner_matrices:
            entries = Entries.of(matrix, rows, device)
            edges.append(entries if is_end is None else entries.where(entries.at_columns(is_end)))
        for matrix, ways in zip(outer_matrices, ways_back, strict=True):
            entries = Entries.of(matrix, rows, device)
            # An edge is of use if its far end leads back to a node other than this one.
            ways_to_itself = 1 if is_end is None else torch.where(entries.at_rows(is_end[own][rows]), 1, 0)
            edges.append(entries.where(entries.at_columns(ways) > ways_to_itself))
        steps = _as_probabilities(edges)
        if inner:
            within.append(added(steps[: len(inner)], node_count))
        if outer:
            out.append(side_by_side(steps[len(inner) :], outer_widths))
    return TransitionMatrices(within.matrix() if inner else None, out.matrix() if outer else None, back)


class _RoundTrip(NamedTuple):
    out: Matrix
    back: Matrix


def _round_trip(hop: Hop) -> _RoundTrip:
    """Within a type, few nodes are far ends of any one relation, and only those that join two nodes are kept."""
    back = hop.reverse.matrix()
    if hop.step.source_type != hop.step.target_type:
        return _RoundTrip(hop.matrix(), back)
    back = back[row_lengths(back) > 1]
    return _RoundTrip(transposed(back), back)


def _as_probabilities(relations: list[Entries]) -> list[Entries]:
    """A node picks a relation by the root of its degree in it, and then an edge by its weight."""
    root_degrees = [edges.row_lengths().double().sqrt() for edges in relations]
    total = sum(root_degrees)
    steps = []
    for edges, root_degree in zip(relations, root_degrees, strict=True):
        share = root_degree / (total * edges.row_sums())
        steps.append(edges.with_values(edges.values * edges.at_rows(share)))
    return steps


def _way_back(
    round_trips: list[_RoundTrip], own: slice, is_end: Tensor | None, device: torch.device
) -> tuple[SparseColumns, list[Tensor]]:
    """The matrix `back`; and for each relation, how many nodes each far end leads back to."""
    matrices = [trip.back for trip in round_trips]
    far_end_count = sum(matrix.shape[0] for matrix in matrices)
    own_count = own.stop - own.start
    entry_count = sum(row_slice(trip.out, own).nnz for trip in round_trips)
    back = RowWriter((far_end_count, own_count), entry_count, device)
    ways_back = []
    for matrix in matrices:
        counts = []
        for rows in device_blocks([matrix], device):
            edges = Entries.of(matrix, rows, device)
            if is_end is not None:
                edges = edges.where(edges.at_columns(is_end))
            counts.append(edges.row_lengths())
            steps = edges.with_values(edges.values / edges.at_rows(edges.row_sums()))
            if own_count < matrix.shape[1]:  # each worker keeps the steps to its own nodes
                steps = steps.where((steps.columns >= own.start) & (steps.columns < own.stop))
                steps = steps._replace(columns=steps.columns - own.start)
            back.append(steps)
        ways_back.append(torch.cat(counts))
    return SparseColumns.of(back.matrix()), ways_back


def unit_lists(matrices: list[SparseRows], widths: list[int], *, favour_rare: bool) -> SparseRows:
    """Each node's neighbours in the matrices, side by side, in rows of unit length.

    They all count alike; or to `favour_rare`, each by the inverse root of the number of lists that it is in.
    """
    device = matrices[0].device
    rarity = None
    if favour_rare:
        counts = [torch.bincount(one.columns, minlength=width) for one, width in zip(matrices, widths, strict=True)]
        rarity = all_reduce(torch.cat(counts)).float().rsqrt()
    count = len(matrices[0])
    entry_count = sum(len(matrix.values) for matrix in matrices)
    lists = RowWriter((count, sum(widths)), entry_count, device)
    values_per_row = 4 * entry_count // max(1, count)  # an entry's temporaries are the size of four values
    for rows in row_blocks(count, values_per_row, device):
        neighbours = side_by_side([Entries.of_rows(matrix[rows]) for matrix in matrices], widths)
        if rarity is None:
            values = neighbours.at_rows(neighbours.row_lengths().float().rsqrt())
        else:
            values = neighbours.at_columns(rarity)
            squared_lengths = neighbours.with_values(values.square()).row_sums()
            values *= neighbours.at_rows(squared_lengths.rsqrt())
        lists.append(neighbours.with_values(values))
    return lists.matrix()


def transpose_relations(relations: list[Relation], device: torch.device) -> None:
    """On a GPU, in place of the host, which would do so when a hop is first walked backwards. Each is done once."""
    if device.type == "cpu":
        return
    for relation in relations:
        matrix = relation.matrix
        if relation.has_transpose or matrix.nnz < tuning.FEWEST_TRANSPOSED_ON_GPU:
            continue
        # This comes before a job has reserved its memory. If the card is full, the host does it after all.
        with suppress(RuntimeError):
            parts = (torch.as_tensor(part, device=device) for part in (matrix.indptr, matrix.indices, matrix.data))
            flipped = SparseRows(*parts).transposed(width=matrix.shape[1])
            reverse = flipped.to_scipy(width=matrix.shape[0])
            reverse.data = scratch.kept(reverse.data)
            reverse.indices = scratch.kept(reverse.indices)
            relation.set_transpose(reverse)
