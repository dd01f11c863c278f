"""What each column of a feature matrix holds, and so whether it is scaled as a number or weighed as a word."""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.tuning import features as tuned

FeatureMatrix: TypeAlias = Any
"""`[nodes, columns]`: an array or a `csr_array`. SciPy's stubs cannot follow code that takes either."""
Columns: TypeAlias = NDArray[np.intp]
"""Some columns of such a matrix, in rising order."""
ColumnKinds: TypeAlias = NDArray[np.int8]
"""A `ColumnKind` for each column."""


class ColumnKind(IntEnum):
    """The numbers are part of a stored graph's format."""

    NUMBER = 0
    """A quantity or a date, of any scale."""
    EMBEDDING = 1
    """One coordinate of a vector that was given, or that a text model made."""
    WORD = 2
    """How often a word occurs."""
    CATEGORY = 3
    """1 where a node has a category, or an item of a list."""
    GAP = 4
    """1 where the number beside it was missing."""


def numeric_columns(sample: FeatureMatrix, kinds: ColumnKinds | None, *, narrow_is_table: bool = True) -> Columns:
    """The columns to scale as numbers. All others are weighed as words.

    Words, categories and gaps are never numbers. The numbers of a table are, however many of them are 0. A bare matrix
    or a given vector may hold anything, so there a column is a number if enough nodes fill it. A flag, which is either
    0 or one other value, is a category whatever its kind.

    Args:
        sample: Some rows of the features.
        kinds: The columns' kinds, or None for a bare matrix.
        narrow_is_table: Whether a bare matrix that is too narrow for a vocabulary is taken for a table, of whose
            numbers few need be filled.
    """
    count, width = sample.shape
    filled = np.asarray((sample != 0).sum(axis=0))
    is_narrow = narrow_is_table and width <= tuned.WIDEST_TABLE
    least_share = tuned.FILLED_IN_TABLE if is_narrow else tuned.FILLED_OTHERWISE
    is_number = filled > least_share * count

    if kinds is not None:
        is_number &= np.isin(kinds, [ColumnKind.NUMBER, ColumnKind.EMBEDDING])
        is_declared = kinds == ColumnKind.NUMBER
        # More than that are a matrix that was saved as a table, such as word counts with a column for each word.
        if np.count_nonzero(is_declared) <= tuned.WIDEST_TABLE:
            is_number |= is_declared

    columns = np.flatnonzero(is_number)
    values = dense_columns(sample, columns)
    is_flag = ((values == 0) | (values == values.max(axis=0))).all(axis=0)
    return np.asarray(columns[~is_flag])


def word_columns(width: int, numeric: Columns) -> Columns:
    """All but the `numeric` ones."""
    return np.setdiff1d(np.arange(width), numeric, assume_unique=True)


def dense_columns(features: FeatureMatrix, columns: Columns) -> NDArray[Any]:
    """`features[:, columns]` as an array, which may be `features` itself."""
    chosen = features if len(columns) == features.shape[1] else features[:, columns]
    return chosen if isinstance(chosen, np.ndarray) else np.asarray(chosen.toarray())
