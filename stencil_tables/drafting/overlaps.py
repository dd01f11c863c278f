"""Which columns hold the same values, in one table or in several, whatever they are called."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from stencil_tables.drafting.profiles import Profile
from stencil_tables.drafting.shapes import FEWEST_TELLING, holds_amounts, is_mostly, tells_when

AGREEING, SETTLING = 0.5, 0.9
"""Shares of a column's values that are another's: enough beside a fitting name, and enough with none."""
_MOST_DENSITY = 0.05  # of the numbers in a column's range
_SHORT_NUMBER = r"^-?\d{1,4}$"


class Overlap(NamedTuple):
    column: Profile
    other: Profile
    share: float
    """Of the column's different values, those that the other has."""


def overlaps(columns: Sequence[Profile]) -> list[Overlap]:
    """Each pair of them in which the second has half of the first's values or more."""
    if not columns:
        return []
    sizes = np.array([len(column.distinct) for column in columns])
    values = pc.dictionary_encode(pa.concat_arrays([column.distinct for column in columns])).indices.to_numpy()
    owners = np.repeat(np.arange(len(columns)), sizes)
    holds = sparse.csr_array((np.ones(len(values)), (owners, values)))
    shared = (holds @ holds.T).sorted_indices().tocoo()
    return [
        Overlap(columns[first], columns[second], count / sizes[first])
        for first, second, count in zip(shared.row.tolist(), shared.col.tolist(), shared.data, strict=True)
        if first != second and count >= AGREEING * sizes[first]
    ]


def has_telling_values(column: Profile) -> bool:
    """Small or serial numbers, amounts and a handful of words are shared by chance."""
    if len(column.distinct) <= FEWEST_TELLING or is_mostly(column, _SHORT_NUMBER):
        return False
    if column.kind != "number":
        return column.kind in ("category", "text", "list") and not holds_amounts(column)
    return holds_long_numbers(column) and bool(len(column.distinct) < _MOST_DENSITY * np.ptp(column.numbers))


def holds_long_numbers(column: Profile) -> bool:
    """Whole, and neither times nor all round, as salaries are."""
    if not column.holds_integers or not len(column.numbers) or is_mostly(column, _SHORT_NUMBER):
        return False
    return len(column.distinct) > FEWEST_TELLING and bool((column.numbers % 10).any()) and not tells_when(column)
