"""What each column of a feature matrix holds."""

from enum import IntEnum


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
