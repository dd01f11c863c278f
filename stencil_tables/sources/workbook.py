"""Reads `.xlsx` workbooks, a sheet to a table. A formula gives the value that was saved with it.

A sheet goes through the text source, which knows titles and empty rows.
"""

import csv
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import openpyxl
from openpyxl.utils import range_boundaries

from stencil_core.errors import quote
from stencil_tables.cells.values import as_cell
from stencil_tables.columns import Rows
from stencil_tables.counts import Tally
from stencil_tables.errors import TableError
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import Sample, Source, chosen_table
from stencil_tables.sources.cache import opened_once
from stencil_tables.sources.dialects import DECIMAL_COMMA
from stencil_tables.sources.files import text_writer, unpacked, unpacked_size
from stencil_tables.sources.handles import File, UnnamedFile, ZipMember, scratch_file
from stencil_tables.sources.margins import TOTAL
from stencil_tables.sources.text import Text

Cells: TypeAlias = list[list[Any]]

_MOST_ROWS = 2**20
_THREE_DECIMALS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
# A text that is stored once may fill a million cells, and one cell far to the right widens every row.
_MOST_GROWTH, _ALWAYS_ALLOWED = 20, 2**26


class _Book(NamedTuple):
    sheets: dict[str, Any]
    unpacked_bytes: int


class Workbook(Source):
    def tables(self, layout: Layout, place: File) -> list[str]:
        """A hidden sheet is read only where a mapping names it."""
        with _opened(layout, place) as book:
            return [name for name, sheet in book.sheets.items() if sheet.sheet_state == "visible" or layout.table]

    def sample(self, layout: Layout, place: File) -> Sample:
        with self._as_text(layout, place, Tally(layout.title)) as (plain, file):
            return Text().sample(plain, file) if file.stat().st_size else Sample([], is_whole=True)

    def read(self, layout: Layout, place: File, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        with self._as_text(layout, place, tally) as (plain, file):
            yield from Text().read(plain, file, wanted, tally)

    @contextmanager
    def _as_text(self, layout: Layout, place: File, tally: Tally) -> Iterator[tuple[Layout, UnnamedFile]]:
        table = chosen_table(layout, self.tables(layout, place))
        with _opened(layout, place) as book:
            rows = _cells(book.sheets[table])
        end = len(rows) - _footer_length(rows)
        tally.add("rows_below_table", sum(map(bool, rows[end:])), first_row=end + 1)
        del rows[end:]
        width = max(map(len, rows), default=0)
        allowed = max(_MOST_GROWTH * book.unpacked_bytes, _ALWAYS_ALLOWED)
        # Numbers that were typed as text are read as in a CSV with semicolons, where 1.234 is in doubt.
        has_typed_numbers = any(isinstance(cell, str) and _is_typed_number(cell) for row in rows for cell in row)
        separator, as_text = (";", _as_sure_cell) if has_typed_numbers else (",", as_cell)
        with scratch_file() as copy:
            with text_writer(copy, errors="replace") as file:
                writer = csv.writer(file, delimiter=separator)
                for row in rows if width else ():
                    allowed -= writer.writerow([*map(as_text, row), *[None] * (width - len(row))])
                    if allowed < 0:
                        raise TableError(
                            f"{quote(layout.title)} fills over {_MOST_GROWTH} times its size as a table. "
                            "Remove stray cells far from the rest, or save it as CSV."
                        )
            yield replace(layout, encoding="utf-8", separator=separator, quote=True), copy


def _is_typed_number(text: str) -> bool:
    return bool(_THREE_DECIMALS.fullmatch(text) or DECIMAL_COMMA.fullmatch(text))


def _as_sure_cell(value: Any) -> str | None:
    """A true number is in no doubt, and a fourth decimal shows that."""
    text = as_cell(value)
    return f"{text}0" if isinstance(value, float) and _THREE_DECIMALS.fullmatch(text or "") else text


def _cells(sheet: Any) -> Cells:
    rows = []
    sheet.reset_dimensions()  # some programs declare wrong ones
    for number, row in enumerate(sheet.iter_rows(values_only=True)):
        if number >= _MOST_ROWS:
            raise ValueError("too many rows")
        rows.append(list(row[: max((at + 1 for at, cell in enumerate(row) if cell is not None), default=0)]))
    with sheet._get_source() as source:  # a sheet that is streamed does not list its merged cells
        _fill_down(rows, [range_boundaries(area.decode()) for area in _MERGED.findall(source.read())])
    return rows


def _footer_length(rows: Cells) -> int:
    """A total, and notes that an empty row or the total sets apart. In a sheet these are usual, so less proves them."""
    start = len(rows)
    for number in reversed(range(len(rows))):
        first, *rest = [cell for cell in rows[number] if cell is not None] or [None]
        if first is None:
            start = number + 1
        elif TOTAL.fullmatch(str(first).strip()) and not any(isinstance(cell, str) for cell in rest):
            return len(rows) - number
        elif rest or " " not in str(first):
            return len(rows) - start if rest else 0
    return 0


def _fill_down(rows: Cells, areas: list[Any]) -> None:
    """A cell that is merged over several rows is a value of each."""
    done: dict[int, int] = {}
    for column, top, _, bottom in sorted(areas):
        if top >= len(rows) or column > len(rows[top - 1]):
            continue
        for row in rows[max(top, done.get(column, 0)) : bottom]:
            if row:
                row += [None] * (column - len(row))
                row[column - 1] = rows[top - 1][column - 1]
        done[column] = max(bottom, done.get(column, 0))


@contextmanager
def _loaded(file: File) -> Iterator[_Book]:
    with ExitStack() as stack:
        if isinstance(file, ZipMember):  # in which each step back would unpack it anew
            file = stack.enter_context(unpacked(file))
        stream = stack.enter_context(file.open("rb"))
        book = stack.enter_context(
            closing(openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False))
        )
        yield _Book({sheet.title: sheet for sheet in book.worksheets}, unpacked_size(file))


@contextmanager
def _opened(layout: Layout, file: File) -> Iterator[_Book]:
    """Loading a workbook looks into every sheet, so it is done once for all of them."""
    with warnings.catch_warnings(action="ignore"):  # of styles and other unused parts
        try:
            with opened_once((Workbook, file), lambda: _loaded(file)) as book:
                yield book
        except (MemoryError, FileNotFoundError):
            raise
        except Exception as error:  # damage shows as any error of zip, XML or openpyxl's own
            raise TableError(
                f"{quote(layout.file)} cannot be read as a workbook ({type(error).__name__}). "
                "Open it, remove any password, and save it again as .xlsx."
            ) from error
