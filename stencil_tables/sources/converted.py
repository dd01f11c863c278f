"""Sources that a library reads into rows. Those go through the text source, which knows titles and empty rows."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeAlias

from stencil_core.errors import choices, quote
from stencil_tables.cells.values import as_cell
from stencil_tables.columns import Rows
from stencil_tables.counts import Tally
from stencil_tables.errors import TableError
from stencil_tables.headers import column_key
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import Sample, Source
from stencil_tables.sources.files import text_writer, unpacked_size
from stencil_tables.sources.handles import File, UnnamedFile, scratch_file
from stencil_tables.sources.text import Text

Cells: TypeAlias = list[list[Any]]

# A text that is stored once may fill a million cells, and one cell far to the right widens every row.
_MOST_GROWTH, _ALWAYS_ALLOWED = 20, 2**26


class Converted(Source):
    def cells(self, layout: Layout, path: File, table: str) -> Cells:
        raise NotImplementedError

    def footer(self, rows: Cells) -> int:
        """How many of the last rows are no part of the table."""
        return 0

    def sample(self, layout: Layout, place: File) -> Sample:
        with self._as_text(layout, place, Tally(layout.title)) as (plain, path):
            return Text().sample(plain, path) if path.stat().st_size else Sample([], is_whole=True)

    def read(self, layout: Layout, place: File, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        with self._as_text(layout, place, tally) as (plain, path):
            yield from Text().read(plain, path, wanted, tally)

    @contextmanager
    def _as_text(self, layout: Layout, place: File, tally: Tally) -> Iterator[tuple[Layout, UnnamedFile]]:
        rows = self.cells(layout, place, chosen_table(layout, self.tables(layout, place)))
        end = len(rows) - self.footer(rows)
        tally.add("rows_below_table", sum(map(bool, rows[end:])), first_row=end + 1)
        del rows[end:]
        width, allowed = max(map(len, rows), default=0), max(_MOST_GROWTH * unpacked_size(place), _ALWAYS_ALLOWED)
        with scratch_file() as path:
            with text_writer(path, errors="replace") as file:
                writer = csv.writer(file)
                for row in rows if width else ():
                    allowed -= writer.writerow([*map(as_cell, row), *[None] * (width - len(row))])
                    if allowed < 0:
                        raise TableError(
                            f"{quote(layout.title)} fills over {_MOST_GROWTH} times its size as a table. "
                            "Remove stray cells far from the rest, or save it as CSV."
                        )
            yield replace(layout, encoding="utf-8", separator=",", quote=True), path


def chosen_table(layout: Layout, names: list[str]) -> str:
    """An exact name wins over a like one. A lone table needs none."""
    if layout.table is None:
        if len(names) == 1:
            return names[0]
        raise TableError(f"{quote(layout.file)} has {len(names)} tables. Name one in 'table'. {choices('', names)}")
    alike = [name for name in names if column_key(name) == column_key(layout.table)]
    if layout.table not in names and len(alike) != 1:
        raise TableError(f"{quote(layout.file)} has no table {quote(layout.table)}. {choices(layout.table, names)}")
    return layout.table if layout.table in names else alike[0]


def with_header(records: list[dict[str, Any]], first: list[str]) -> Cells:
    header = list(dict.fromkeys([*first, *(name for record in records for name in record)]))
    return [header, *([record.get(name) for name in header] for record in records)]
