"""Reads `.xlsx` workbooks, a sheet to a table. A formula gives the value that was saved with it."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from stencil_core.errors import quote
from stencil_tables.errors import TableError
from stencil_tables.mapping import Layout
from stencil_tables.sources.converted import Cells, Converted
from stencil_tables.sources.handles import File
from stencil_tables.sources.margins import TOTAL

_MOST_ROWS = 2**20
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


class Workbook(Converted):
    def tables(self, layout: Layout, place: File) -> list[str]:
        """A hidden sheet is read only where a mapping names it."""
        with _opened(layout, place) as book:
            return [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible" or layout.table]

    def cells(self, layout: Layout, path: File, table: str) -> Cells:
        rows = []
        with _opened(layout, path) as book:
            (sheet := book[table]).reset_dimensions()  # some programs declare wrong ones
            for number, row in enumerate(sheet.iter_rows(values_only=True)):
                if number >= _MOST_ROWS:
                    raise ValueError("too many rows")
                rows.append(list(row[: max((at + 1 for at, cell in enumerate(row) if cell is not None), default=0)]))
            with sheet._get_source() as source:  # a sheet that is streamed does not list its merged cells
                _fill_down(rows, [range_boundaries(area.decode()) for area in _MERGED.findall(source.read())])
        return rows

    def footer(self, rows: Cells) -> int:
        """A total, and notes that an empty row or the total sets apart."""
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
def _opened(layout: Layout, path: File) -> Iterator[Any]:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of styles and other unused parts
        try:
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
                yield book
        except MemoryError:
            raise
        except Exception as error:  # damage shows as any error of zip, XML or openpyxl's own
            raise TableError(
                f"{quote(layout.file)} cannot be read as a workbook ({type(error).__name__}). "
                "Open it, remove any password, and save it again as .xlsx."
            ) from error
