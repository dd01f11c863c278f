"""Lists of items, one for each source of a batch, as the rows of an array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.linalg.sparse import Sparse, concatenated_ranges, row_lengths, taken_by_row
from stencil_core.links.interactions import Rows

NO_ITEM = -1
"""It fills up a short list."""

# A sort key has a score in its high bits, and the item or its place in the low ones.
_PLACE_BITS = 32
_PLACE = 2**_PLACE_BITS - 1
_NEVER = np.iinfo(np.int64).min


class ItemSets:
    """A set for each source. Its table has a column only for the items that are in some set."""

    def __init__(self, sets: Sequence[NDArray[Any]]) -> None:
        self.sizes = np.array([len(items) for items in sets])
        members = np.concatenate(sets)
        distinct, columns = np.unique(members, return_inverse=True)
        # The last place stands for `NO_ITEM` and all later items, and leads to an empty column.
        self._column_of = np.zeros(members.max(initial=0) + 2, dtype=np.intp)
        self._column_of[distinct] = np.where(distinct == NO_ITEM, 0, np.arange(1, len(distinct) + 1))
        self._table = np.zeros((len(sets), len(distinct) + 1), dtype=bool)
        self._table[np.repeat(np.arange(len(sets)), self.sizes), columns + 1] = True

    def contain(self, items: Rows) -> NDArray[np.bool_]:
        """`items` has a row for each source."""
        columns = self._column_of.take(np.minimum(items, len(self._column_of) - 1))
        return taken_by_row(self._table, columns)


def padded(matrix: Sparse, least_width: int) -> tuple[Rows, NDArray[np.float32]]:
    """Each row's columns and its values."""
    lengths = row_lengths(matrix)
    is_entry = np.arange(max(least_width, lengths.max())) < lengths[:, None]
    items = np.full(is_entry.shape, NO_ITEM)
    values = np.zeros(is_entry.shape, dtype=np.float32)
    items[is_entry] = matrix.indices
    values[is_entry] = matrix.data
    return items, values


def best_first(items: Rows, scores: NDArray[Any], count: int) -> Rows:
    """Each list's best `count`, with ties left in order. An item with no positive score becomes `NO_ITEM`."""
    keys = _bits(np.maximum(scores, 0))
    keys <<= _PLACE_BITS
    np.subtract(np.arange(scores.shape[1]), keys, out=keys)
    if 2 * count < keys.shape[1]:
        keys.partition(count)
        keys = keys[:, :count]
    keys.sort()
    keys = keys[:, :count]
    return np.where(keys < 0, taken_by_row(items, keys & _PLACE), NO_ITEM)


def by_item(items: Rows) -> tuple[Rows, Rows]:
    """Each list in the order of its items, and the places that they had."""
    keys = (items.astype(np.int64, copy=False) << _PLACE_BITS) + np.arange(items.shape[1])
    keys.sort()
    return keys >> _PLACE_BITS, keys & _PLACE


def are_repeated(items: Rows) -> NDArray[np.bool_]:
    """Whether each item also stands earlier in its list."""
    ordered, places = by_item(items)
    is_repeated = np.zeros(items.shape, dtype=bool)
    np.put_along_axis(is_repeated, places[:, 1:], ordered[:, 1:] == ordered[:, :-1], axis=1)
    return is_repeated


class Precedence:
    """Which of two items with the same score comes first. An item that is not among `ordered` is never listed."""

    def __init__(self, ordered: Rows, item_count: int) -> None:
        self.ordered = ordered
        self.last_first = np.append(NO_ITEM, ordered[::-1])
        self.places = np.full(item_count, _NEVER)
        """In `last_first`."""
        self.places[ordered] = np.arange(len(ordered), 0, -1)


def best_allowed(scores: Sparse, barred: ItemSets, precedence: Precedence, count: int) -> Rows:
    """`[rows, count]`: each row's columns of highest positive score, best first, but for those that are barred."""
    keys = _bits(np.maximum(scores.data, 0))
    keys <<= _PLACE_BITS
    keys += precedence.places.take(scores.indices)
    lengths = row_lengths(scores)
    depths = np.minimum(lengths, count + barred.sizes)
    stops = scores.indptr[1:]
    for stop, length, depth in np.column_stack([stops, lengths, depths])[lengths > depths].tolist():
        keys[stop - length : stop].partition(length - depth)

    best = np.zeros((len(lengths), max(count, depths.max())), dtype=np.int64)
    best[np.arange(best.shape[1]) < depths[:, None]] = keys[concatenated_ranges(stops - depths, depths)]
    best *= best > _PLACE
    best *= ~barred.contain(precedence.last_first.take(best & _PLACE))
    best.sort()
    return np.asarray(precedence.last_first[best[:, ::-1][:, :count] & _PLACE])


def _bits(scores: NDArray[Any]) -> NDArray[np.int64]:
    """Positive floats are ordered as their bits are, and NumPy sorts plain integers far faster than by `argsort`."""
    return scores.astype(np.float32, copy=False).view(np.int32).astype(np.int64)
