"""What is fitted to the links ahead of time, because it is too slow to work out for each answer."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.evaluation.links import Links
from stencil_core.linalg.blocks import Mapper
from stencil_core.linalg.sparse import (
    Sparse,
    compact,
    entry_rows,
    kept_entries,
    largest_in_rows,
    product_blocks,
    resized,
    row_lengths,
    scaled,
)
from stencil_core.links.interactions import Rows, inverse_power, scattered
from stencil_core.tuning import links as tuned


@dataclass(frozen=True)
class ItemModels:
    neighbours: Sparse
    """`[items, items]`, from `item_neighbours`."""
    vectors: NDArray[np.float32]
    """`[items, rank]`: the top right singular vectors of `normalised(links)`."""
    singular_values: NDArray[np.float32]
    sequence: "Sparse | None"
    """`[items, items]`, from `next_items`."""
    degrees: NDArray[Any]
    """The items', when these were fitted."""

    def of_items(self, kept: Rows) -> Self:
        if len(kept) == len(self.degrees):
            return self
        neighbours, sequence = (m if m is None else compact(m[kept][:, kept]) for m in (self.neighbours, self.sequence))
        return type(self)(neighbours, self.vectors[kept], self.singular_values, sequence, self.degrees[kept])

    def brought_up_to(self, links: Links) -> Self:
        """For a changed graph. Only the items that are new, or have gained or lost many links, are worked out again."""
        count, added = links.matrix.shape[1], links.matrix.shape[1] - len(self.degrees)
        then, now = np.pad(self.degrees, (0, added)), links.item_degrees
        is_stale = np.maximum(then, now) > tuned.STALE_GROWTH * np.minimum(then, now)
        if not (added or is_stale.any()):
            return self
        stale, vectors = np.flatnonzero(is_stale), np.pad(self.vectors, ((0, added), (0, 0)))
        # Folding in: a singular vector satisfies NᵀN v = σ² v.
        matrix = normalised(links)
        rows = compact(matrix[:, stale].T)
        sources = np.unique(rows.indices)
        vectors[stale] = rows[:, sources] @ (matrix[sources] @ vectors) / self.singular_values.clip(min=1e-3) ** 2
        return replace(
            self,
            neighbours=_renewed(resized(self.neighbours, (count, count)), links, is_stale),
            vectors=vectors,
            sequence=None if self.sequence is None else resized(self.sequence, (count, count)),
        )


def item_neighbours(links: Links, items: Rows, *, inwards: bool = False, mapper: Mapper = map) -> Sparse:
    """RP3β (Paudel et al., 2016): each item's largest `S_ij = d_i^−a Σ_u R_ui d_u^−b R_uj d_j^−c`, `j ≠ i`.

    With `inwards`, the rows are those of `Sᵀ`.
    """
    first, middle, last = tuned.RP3_EXPONENTS[::-1] if inwards else tuned.RP3_EXPONENTS
    matrix = largest_in_rows(links.binary, tuned.LONGEST_HISTORY, scattered(links.matrix.indices))
    out = scaled(compact(matrix.T), inverse_power(links.item_degrees, first))[items]
    back = scaled(matrix, inverse_power(links.source_degrees, middle), inverse_power(links.item_degrees, last))

    def rows_of(block: slice) -> Sparse:
        part = largest_in_rows(out[block] @ back, tuned.ITEM_NEIGHBOURS + 1)
        return kept_entries(part, part.indices != items[block][entry_rows(part)])

    neighbours = compact(sparse.vstack(list(mapper(rows_of, product_blocks(out, back))), format="csr"))
    neighbours.sort_indices()  # as a file gives it back, so that sums are taken in the same order
    return neighbours


def normalised(links: Links) -> Sparse:
    """`N = D_u^−½ R W`, with `W` from `item_weights`."""
    return scaled(links.binary, inverse_power(links.source_degrees, 0.5), item_weights(links))


def item_weights(links: Links) -> NDArray[np.float32]:
    return inverse_power(links.item_degrees + tuned.LOW_PASS_SMOOTHING, tuned.LOW_PASS_EXPONENT)


def next_items(links: Links) -> Sparse:
    """A Markov chain over several gaps: `T_ij = Σ decay^gap / √(d_i d_j)`, wherever `j` follows `i`."""
    rows = entry_rows(links.matrix)
    count = links.matrix.shape[1]
    tie_breakers = scattered(links.matrix.indices + rows)
    items = links.matrix.indices[np.lexsort((tie_breakers, links.known_times, rows))]  # each history, oldest first
    total = compact(sparse.csr_array((count, count)))
    for gap in range(1, tuned.SEQUENCE_WINDOW + 1):
        is_pair = rows[:-gap] == rows[gap:]
        weights = np.full(is_pair.sum(), tuned.SEQUENCE_DECAY**gap, dtype=np.float32)
        earlier = items[:-gap][is_pair]
        later = items[gap:][is_pair]
        total += compact(sparse.coo_array((weights, (earlier, later)), shape=total.shape))
    weights = inverse_power(links.item_degrees, 0.5)
    return largest_in_rows(scaled(total, weights, weights), 2 * tuned.ITEM_NEIGHBOURS)


def _renewed(neighbours: Sparse, links: Links, is_stale: NDArray[np.bool_]) -> Sparse:
    stale = np.flatnonzero(is_stale)
    outwards, inwards = (item_neighbours(links, stale, inwards=way) for way in (False, True))
    inwards = kept_entries(inwards, ~is_stale[inwards.indices])
    rows = np.concatenate([np.repeat(stale, row_lengths(outwards)), inwards.indices])
    columns = np.concatenate([outwards.indices, np.repeat(stale, row_lengths(inwards))])
    fresh = sparse.coo_array((np.concatenate([outwards.data, inwards.data]), (rows, columns)), shape=neighbours.shape)
    kept = kept_entries(neighbours, ~(is_stale[entry_rows(neighbours)] | is_stale[neighbours.indices]))
    return compact(kept + compact(fresh))
