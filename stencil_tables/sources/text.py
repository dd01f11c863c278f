"""Reads CSV and its kin, a block at a time. Every cell stays text."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from csv import QUOTE_NONE, reader, writer
from csv import Error as CsvError
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from stencil_core.errors import quote
from stencil_tables.columns import TEXT, Column, Rows, flags, tidied
from stencil_tables.counts import Tally
from stencil_tables.errors import TableError, error_at
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import Sample, Source
from stencil_tables.sources.dialects import Dialect, find_dialect, parse_options, split_lines
from stencil_tables.sources.files import as_utf8, one_mark, open_text, text_writer
from stencil_tables.sources.handles import File, UnnamedFile, open_for_arrow, scratch_file
from stencil_tables.sources.margins import TAIL_ROWS, are_subtotals, footer_length, repeats_heading
from stencil_tables.sources.text_samples import sample_text

_BLOCK_BYTES = 2**22
_TAIL_BYTES = 2**20


class Text(Source):
    def sample(self, layout: Layout, place: File) -> Sample:
        return sample_text(layout, place)

    def read(self, layout: Layout, place: File, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        return _read(layout, place, wanted, tally)


def _read(layout: Layout, path: File, wanted: list[str], tally: Tally) -> Iterator[Rows]:
    dialect, positions = find_dialect(layout, path, wanted)
    tally.add("rows_above_header", max(dialect.header_row - 1, layout.skip_rows))
    tally.add("rows_of_units", dialect.has_units, first_row=dialect.header_row + 1)
    with as_utf8(path, layout.encoding, dialect.separator, len(dialect.header)) as copy:
        footer_rows = _cut_footer(copy, dialect)
        last_row = 0
        with _filled_out(layout, copy, dialect) as utf8:
            for batch, rows in _batches(layout, utf8, dialect, tally):
                if layout.quote is None:
                    _refuse_open_quotes(layout, dialect, batch, rows)
                last_row = int(rows.max(initial=last_row))
                is_aside = _set_aside(batch, rows, dialect, tally)
                columns = {
                    name: Column.of(layout, name, tidied(batch.column(at)), rows) for name, at in positions.items()
                }
                may_group = dialect.may_group_by_points
                yield {
                    name: replace(one.where(~is_aside), may_group_by_points=may_group) for name, one in columns.items()
                }
    tally.add("rows_below_table", footer_rows, first_row=last_row + 1)


def _set_aside(batch: Any, rows: NDArray[np.int64], dialect: Dialect, tally: Tally) -> NDArray[np.bool_]:
    """Which rows are no part of the table."""
    is_heading = np.zeros(len(batch), dtype=bool)
    for heading in dialect.headings:
        is_heading |= repeats_heading(batch.columns, heading)
    tally.add_rows("repeated_headers", rows[is_heading])
    is_subtotal = are_subtotals(batch.columns)
    tally.add_rows("subtotals", rows[is_subtotal])
    return is_heading | is_subtotal


def _cut_footer(copy: UnnamedFile, dialect: Dialect) -> int:
    """Takes totals and notes off the end of the copy, and says how many rows those were."""
    size = copy.stat().st_size
    with copy.open() as file:
        start = file.seek(max(0, size - _TAIL_BYTES))
        lines = file.read().splitlines(keepends=True)[1 if start else 0 :][-TAIL_ROWS:]
    rows = split_lines([line.decode() for line in lines], one_mark(dialect.separator))
    length = footer_length(rows)
    if not length:
        return 0
    os.ftruncate(copy.descriptor, size - sum(map(len, lines[-length:])))
    return sum(map(any, rows[-length:]))


@contextmanager
def _filled_out(layout: Layout, path: UnnamedFile, dialect: Dialect) -> Iterator[UnnamedFile]:
    """Arrow can only skip a short row or refuse it."""
    if not layout.short_rows:
        yield path
        return
    options = parse_options(layout, dialect.separator, None)
    form: dict[str, Any] = {"delimiter": options.delimiter}
    form |= {} if options.quote_char else {"quoting": QUOTE_NONE, "quotechar": None}
    with scratch_file() as copy:
        with open_text(path, "utf-8-sig", newline="") as source, text_writer(copy) as file:
            try:
                writer(file, **form).writerows(
                    row + [""] * (len(dialect.header) - len(row)) for row in reader(source, **form)
                )
            except CsvError as error:
                raise OSError(error) from error
        yield copy


class _RaggedRows:
    """Hears from the parser of each row with the wrong number of cells. Only titles and blank rows may have it."""

    def __init__(self, dialect: Dialect, top: int) -> None:
        self._blanks, self._top = f'{one_mark(dialect.separator)} \t\xa0"\x1a', top
        self.skipped: list[int] = []
        self.refused: Any = None

    def __call__(self, row: Any) -> str:
        if row.number > self._top and row.text.strip(self._blanks):
            self.refused = self.refused or row
            return "error"
        self.skipped.append(row.number)
        return "skip"

    def row_numbers(self, start: int, count: int) -> NDArray[np.int64]:
        """The file's numbers for `count` of the rows that the parser kept, from its `start`th on."""
        kept = np.arange(start + 1, start + count + 1)
        skipped = np.array(self.skipped.copy(), dtype=np.int64)
        return kept + np.searchsorted(skipped - np.arange(len(skipped)), kept, side="right")


def _batches(
    layout: Layout, path: UnnamedFile, dialect: Dialect, tally: Tally
) -> Iterator[tuple[Any, NDArray[np.int64]]]:
    """The rows below the header, with their numbers. There is at least one batch."""
    top, start = max(dialect.header_row + dialect.has_units, layout.skip_rows), 0
    ragged = _RaggedRows(dialect, top)
    schema = pa.schema((str(position), TEXT) for position in range(len(dialect.header)))
    yield pa.RecordBatch.from_pylist([], schema), np.empty(0, dtype=np.int64)
    try:
        # With threads, the parser would not know its row numbers.
        for batch in csv.open_csv(
            open_for_arrow(path),
            csv.ReadOptions(column_names=schema.names, use_threads=False, block_size=_BLOCK_BYTES),
            parse_options(layout, dialect.separator, ragged),
            csv.ConvertOptions(column_types=schema),
        ):
            rows = ragged.row_numbers(start, len(batch))
            start += len(batch)
            first = int(np.searchsorted(rows, top, side="right"))
            yield batch.slice(first), rows[first:]
    except pa.ArrowInvalid as error:
        if ragged.refused:
            raise _ragged_row(layout, dialect, ragged.refused) from None
        if "straddl" in str(error):
            problem = "this row runs on for megabytes. If a quote opens here and never closes, set 'quote: false'."
            raise error_at(layout.file, int(ragged.row_numbers(start, 1)[0]), None, problem) from None
        raise
    tally.add("empty_rows", sum(number > top for number in ragged.skipped))


def _ragged_row(layout: Layout, dialect: Dialect, row: Any) -> TableError:
    found, expected = row.actual_columns, row.expected_columns
    if '"' in row.text and layout.quote is not False:
        mend = "Check the row's quotes, or set 'quote: false' if they are part of the text."
    elif not dialect.header_row and row.number == layout.skip_rows + 1:
        mend = "Name every column in 'columns', or pass over a title with 'skip_rows'."
    elif found > expected:
        mend = f"Put quotes around values that hold {quote(dialect.separator)}."
    else:
        mend = "Fill the row out with empty cells, or remove it. "
        mend += "If only its last cells are missing, set 'short_rows: true'."
    source = "the header has" if dialect.header_row else "'columns' names"
    problem = f"{quote(row.text)} has {found} cell{'s' * (found > 1)}, but {source} {expected}. {mend}"
    return error_at(layout.file, row.number, dialect.header[found] if found < expected else None, problem)


def _refuse_open_quotes(layout: Layout, dialect: Dialect, batch: Any, rows: NDArray[np.int64]) -> None:
    """A stray quote makes one cell of the rows up to the next. Such a cell has a row's separators for each break."""
    if len(dialect.header) == 1:
        return
    for name, cells in zip(dialect.header, batch.columns, strict=True):
        is_broken = flags(pc.match_substring_regex(cells, r"[\r\n][^\r\n]"))
        if is_broken.any():
            broken = cells.filter(is_broken)
            breaks = pc.count_substring_regex(broken, r"[\r\n][^\r\n]").to_numpy()
            if (pc.count_substring(broken, dialect.separator).to_numpy() == breaks * (len(dialect.header) - 1)).all():
                problem = (
                    "a quote opens here and takes in what look like the next rows. Set 'quote: false' if quotes are "
                    "part of the text, or 'quote: true' if this is one value of several lines."
                )
                raise error_at(layout.file, int(rows[is_broken.argmax()]), name, problem)
