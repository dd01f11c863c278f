"""Rows that people put around and among a table's own: units, repeated headings, totals and notes."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stencil_tables.cells.gaps import without_gap_words
from stencil_tables.cells.numbers import CURRENCY, read_numbers, share_of_numbers
from stencil_tables.cells.times import share_of_dates
from stencil_tables.columns import TEXT, Column, flags, matches
from stencil_tables.errors import TableError

Row = Sequence[str]

TOTAL = re.compile(r"(?i)(grand |overall |sub-?)?(totals?|sum|summe|gesamt|totale|totaal|合计|合計)\s*(\(.*\))?:?")
TAIL_ROWS = 1000
"""How many of a table's last rows `footer_length` is given."""

_UNIT = (
    rf"^(\[.*\]|\(.*\)|(in )?({CURRENCY}|%|°[CF]?|[kmcµn]?(m|g|l|s|W|Wh|V|Pa|Hz)[23²³]?|h|min|t|lbs?|oz|ft|sq ?ft|"
    r"pcs|sqm|days?|years?|(?i:units?:?|int(eger)?|float|double|num(ber|eric)|text|str(ing)?|bool(ean)?|date|"
    r"[ymd]{1,4}[-./][ymd]{1,4}[-./][ymd]{1,4}))(/\S+)?)$"
)
_AVERAGE = re.compile(r"(?i)(average|avg|mean|median):?")
_STATISTIC = re.compile(r"(?i)(count|min(imum)?|max(imum)?):?")  # Max is a name too, so these must follow a total
_SUBTOTALS = [form for word in ("Subtotal", "Sub-total", "Sub total") for form in (word, word.title(), word.upper())]
_PADDING = '\ufeff" \t'  # each of several files that were joined may bring its byte-order mark
_NOTE = re.compile(r"[*#(©].*|.+: .+|\S+( \S+){2,}")
# A database's console counts the rows, and a chat closes its block of code.
_CLOSING = re.compile(r"\(\d+ rows?( affected)?\)|\d+ rows? selected\.?|```")
_MOSTLY = 0.9
_FEWEST_ROWS = 2


def is_units_row(row: Row, below: Sequence[Row]) -> bool:
    """Words that stand above numbers. If its first cell is filled, they must be well-known units or types."""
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


def repeats_heading(columns: Sequence[pa.Array], heading: Row) -> NDArray[np.bool_]:
    """Which rows repeat a title, the header or the units, as each page of a report does."""
    cells = [cell.strip(_PADDING) for cell in heading]
    # One column rules out nearly all rows at little cost.
    last = max(at for at, cell in enumerate(cells) if cell)
    forms = [cells[last], cells[last].lower(), cells[last].upper(), cells[last].title()]
    is_alike = flags(pc.is_in(pc.utf8_trim_whitespace(columns[last]), pa.array(forms, TEXT))).copy()
    for column, cell in zip(columns, cells, strict=False) if is_alike.any() else ():
        found = pc.utf8_lower(pc.utf8_trim(column.filter(is_alike), _PADDING))
        is_alike[is_alike] = flags(pc.equal(found, cell.lower()))
    return is_alike


def are_subtotals(columns: Sequence[pa.Array]) -> NDArray[np.bool_]:
    """Rows that are called so, and have only numbers and at least one empty cell after that."""
    is_subtotal = flags(pc.is_in(columns[0], pa.array(_SUBTOTALS, TEXT))).copy()
    if is_subtotal.any():
        rest = [column.filter(is_subtotal) for column in columns[1:]]
        have_words = np.any([matches(cells, r"\pL{4}") for cells in rest], axis=0)
        is_subtotal[is_subtotal] = np.any([matches(cells, r"^\s*$") for cells in rest], axis=0) & ~have_words
    return is_subtotal


def footer_length(rows: Sequence[Row]) -> int:
    """How many of the last rows are totals, or notes that a total or an empty row sets apart."""
    start = len(rows)
    has_notes = has_total = False
    for number in reversed(range(len(rows))):
        cells = [cell for cell in rows[number] if cell]
        if not cells:
            start = number + 1 if has_notes and not has_total else start
        elif _is_total(rows[number], rows[:number]) or (len(cells) == 1 and _CLOSING.fullmatch(cells[0])):
            start = number
            has_total = True
        elif len(cells) == 1 and _NOTE.fullmatch(cells[0]) and not has_total:
            has_notes = True
        elif not _STATISTIC.fullmatch(cells[0]):
            return len(rows) - start if has_total or len(cells) > 1 else 0
    return 0


def _is_total(row: Row, above: Sequence[Row]) -> bool:
    """A firm may be called Total. A sum leaves a column of words empty, or is as large as the rows above together."""
    label, *sums = (at for at, cell in enumerate(row) if cell)
    if not (TOTAL.fullmatch(row[label]) or _AVERAGE.fullmatch(row[label])):
        return False
    width = max(map(len, [row, *above[-_FEWEST_ROWS:]]))
    row = [*row, *[""] * (width - len(row))]
    above = [other for other in above if len(other) == width and any(other)][1:]  # the first may be the header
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
