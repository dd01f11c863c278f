"""Rows that people put around a table's own: units under its header, and totals and notes at its end."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from stencil_tables.cells.gaps import without_gap_words
from stencil_tables.cells.numbers import CURRENCY, read_numbers, share_of_numbers
from stencil_tables.cells.times import share_of_dates
from stencil_tables.columns import TEXT, Column, matches
from stencil_tables.errors import TableError

Row = Sequence[str]

TOTAL = re.compile(r"(grand |overall )?(totals?|sum|summe|gesamt|totale|totaal|合计|合計)\s*:?", re.IGNORECASE)
TAIL_ROWS = 1000
"""How many of a table's last rows `footer_length` is given."""

_UNIT = (
    rf"^(\[.*\]|\(.*\)|(in )?({CURRENCY}|%|°[CF]?|[kmcµn]?(m|g|l|s|W|Wh|V|Pa|Hz)[23²³]?|h|min|t|lbs?|oz|ft|sq ?ft|"
    r"pcs|units?|days?|years?|(?i:[ymd]{1,4}[-./][ymd]{1,4}[-./][ymd]{1,4}))(/\S+)?)$"
)
_NOTE = re.compile(r"[*#(©].*|.+: .+|\S+( \S+){2,}")
# A database's console counts the rows, and a chat closes its block of code.
_CLOSING = re.compile(r"\(\d+ rows?( affected)?\)|\d+ rows? selected\.?|```")
_MOSTLY = 0.9
_FEWEST_ROWS = 2


def is_units_row(row: Row, below: Sequence[Row]) -> bool:
    """Words that stand above numbers. Unless its first cell is empty, only well-known units make it so."""
    cells = _column(row)
    words = [at for at, cell in enumerate(without_gap_words(cells).to_pylist()) if cell]
    if len(below) < _FEWEST_ROWS or not words or share_of_numbers(cells) or share_of_dates(cells):
        return False
    columns = list(zip_longest(*below, fillvalue=""))
    measured = [at for at in words if at < len(columns) and _is_measured(columns[at])]
    is_unit = matches(cells.values, _UNIT)
    if is_unit[words].all() and not (row[0] and len(words) == 1):
        return bool(measured)
    return measured == words and words[0] > 0


def footer_length(rows: Sequence[Row]) -> int:
    """How many of the last rows are a total, or notes that the total or an empty row sets apart."""
    start = len(rows)
    notes = 0
    for number in reversed(range(len(rows))):
        cells = [cell for cell in rows[number] if cell]
        if not cells:
            start = number + 1 if notes else start
        elif _is_total(rows[number], rows[:number]):
            return len(rows) - number
        elif len(cells) == 1 and _CLOSING.fullmatch(cells[0]):
            start = number
        elif len(cells) == 1 and _NOTE.fullmatch(cells[0]):
            notes += 1
        else:
            return len(rows) - start if len(cells) > 1 else 0
    return 0


def _is_total(row: Row, above: Sequence[Row]) -> bool:
    """A firm may be called Total. A sum leaves a column of words empty, or is as large as the rows above together."""
    label, *sums = (at for at, cell in enumerate(row) if cell)
    if not TOTAL.fullmatch(row[label]):
        return False
    above = [other for other in above if len(other) == len(row) and any(other)][1:]  # the first may be the header
    if len(above) < _FEWEST_ROWS or not all(share_of_numbers(_column([row[at]])) for at in sums):
        return False
    columns = list(zip(*above, strict=True))
    is_usually_filled = [sum(map(bool, cells)) >= _MOSTLY * len(cells) for cells in columns]
    if any(is_filled and not cell for is_filled, cell in zip(is_usually_filled, row, strict=True)):
        return True
    return any(_sums_up(row[at], columns[at]) for at in sums)


def _sums_up(total: str, cells: Row) -> bool:
    try:
        stated, *numbers = read_numbers(_column([total, *cells]))
    except TableError:
        return False
    found = np.nansum(numbers)
    # Of a long table only the last rows are at hand.
    return bool(np.isclose(stated, found, rtol=0.01) or (len(cells) > TAIL_ROWS / 2 and stated > found > 0))


def _is_measured(cells: Row) -> bool:
    column = _column(cells)
    return share_of_numbers(column) >= _MOSTLY or share_of_dates(column) >= _MOSTLY


def _column(cells: Row) -> Column:
    return Column("", "", pa.array([cell or None for cell in cells], TEXT), np.arange(len(cells)))
