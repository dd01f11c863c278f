"""The first rows of a file that no mapping describes yet."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from stencil_core.errors import quote
from stencil_tables.columns import TEXT, Column, trimmed
from stencil_tables.dialects import candidate_rows, head_lines, split_rows, usual_width
from stencil_tables.errors import TableError
from stencil_tables.files import damage_reported, format_of
from stencil_tables.mapping import Layout
from stencil_tables.numbers import share_of_numbers
from stencil_tables.parquet import is_readable, open_parquet, simplified

_ROWS = 2000


@dataclass(frozen=True)
class Sample:
    file: str
    columns: list[Column]
    has_header: bool = True
    skip_rows: int = 0
    """The title rows of a file with no header."""


def read_sample(layout: Layout, path: Path) -> Sample:
    with damage_reported(layout, path):
        sample = _of_parquet(layout, path) if format_of(layout, path) == "parquet" else _of_text(layout, path)
    if not any(column.filled.any() for column in sample.columns):
        raise TableError(f"{quote(layout.file)} has no rows to draft from. Give its header and at least a few rows.")
    return sample


def _of_parquet(layout: Layout, path: Path) -> Sample:
    with open_parquet(path) as file:
        batch = next(file.iter_batches(_ROWS), file.schema_arrow.empty_table())
    rows = np.arange(1, len(batch) + 1)
    named = zip(batch.schema.names, batch.columns, strict=True)
    columns = [Column(layout.file, name, simplified(cells), rows) for name, cells in named if is_readable(cells.type)]
    return Sample(layout.file, columns)


def _of_text(layout: Layout, path: Path) -> Sample:
    lines = head_lines(layout, path, _ROWS)
    if len(lines) > 2 and not lines[-1].endswith("\n"):
        lines.pop()  # it may have been cut
    candidates = candidate_rows(layout, lines)

    def evenness(mark: str) -> tuple[bool, bool, float]:
        width, share = usual_width(candidates[mark])
        return width > 1 and (mark != " " or share == 1), mark != " ", share

    rows = split_rows(layout, lines, max(candidates, key=evenness))
    width, _ = usual_width(rows)
    rows = {number: row for number, row in rows.items() if len(row) == width}
    # A spreadsheet pads its title to the table's width.
    top = next((number for number, row in rows.items() if sum(map(bool, row)) > width / 2), min(rows))
    first, *body = (row for number, row in rows.items() if number >= top)
    while not any(row[width - 1] for row in (first, *body)):
        width -= 1

    def columns(names: list[str], cells: list[list[str]]) -> list[Column]:
        values = (trimmed(pa.array([row[at] for row in cells], TEXT)) for at in range(width))
        return [Column(layout.file, *pair, np.arange(len(cells))) for pair in zip(names[:width], values, strict=True)]

    below = columns(first, body)
    if _is_header(columns(first, [first]), below):
        return Sample(layout.file, below)
    return Sample(layout.file, columns([""] * width, [first, *body]), has_header=False, skip_rows=top - 1)


def _is_header(first: list[Column], below: list[Column]) -> bool:
    """A header has a word above some numbers; or else has no numbers, and no name that recurs as a value."""
    pairs = [(top, rest) for top, rest in zip(first, below, strict=True) if top.name]
    if any(top.name[0].isalpha() and share_of_numbers(rest) == 1 for top, rest in pairs):
        return True
    if all(any(map(str.isdigit, top.name)) for top, _ in pairs):
        return False
    return not any(share_of_numbers(top) or top.name in rest.values.to_pylist() for top, rest in pairs)
