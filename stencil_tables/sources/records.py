"""Sources whose rows name their own columns, as JSON objects and a graph's nodes do."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from stencil_tables.cells.values import as_cell
from stencil_tables.columns import TEXT, Column, Rows, tidied
from stencil_tables.counts import Tally
from stencil_tables.headers import column_key, locate
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import SAMPLED_ROWS, Sample, Source, chosen_table
from stencil_tables.sources.cache import opened_once
from stencil_tables.sources.handles import File

Record: TypeAlias = dict[str, Any]
Numbered: TypeAlias = tuple[int, Record]
"""A record, after the row number by which messages name it."""

_BLOCK_ROWS = 2**15
_MOST_SAMPLED_CELLS = 10**7  # each record may bring columns of its own


def sample_records(layout: Layout, records: Iterable[Numbered], first_names: Iterable[str] = ()) -> Sample:
    names = dict.fromkeys(first_names)
    sampled: list[Numbered] = []
    is_whole = True
    for number, record in records:
        if len(sampled) == SAMPLED_ROWS or len(sampled) * len(names) > _MOST_SAMPLED_CELLS:
            is_whole = False
            break
        names |= dict.fromkeys(record)
        sampled.append((number, record))
    return Sample([_column(layout, name, [name], sampled) for name in names], is_whole)


def read_records(
    layout: Layout, records: Iterator[Numbered], wanted: list[str], first_names: Iterable[str] = ()
) -> Iterator[Rows]:
    """A column may first appear in the last record, so one that is absent is refused only at the end."""
    names = dict.fromkeys(first_names)
    yield {name: _column(layout, name, [], []) for name in wanted}
    while block := list(islice(records, _BLOCK_ROWS)):
        for _, record in block:
            names |= dict.fromkeys(record)
        yield {name: _column(layout, name, _spellings(name, names), block) for name in wanted}
    if names:
        locate(wanted, list(names), layout.title)


def _spellings(wanted: str, names: dict[str, None]) -> list[str]:
    """An exact name wins over a like one."""
    return [wanted] if wanted in names else [name for name in names if column_key(name) == column_key(wanted)]


def _column(layout: Layout, name: str, spellings: list[str], records: list[Numbered]) -> Column:
    key = spellings[0] if spellings else name
    cells = [as_cell(record.get(key)) for _, record in records]
    try:
        values = pa.array(cells, TEXT)
    except UnicodeEncodeError:  # an escape may give half a surrogate pair
        values = pa.array([cell and cell.encode(errors="replace").decode() for cell in cells], TEXT)
    rows = np.array([number for number, _ in records], dtype=np.int64)
    return Column.of(layout, name, tidied(values), rows)


class GraphSource(Source):
    """A file that a library parses whole, into records for some of the tables `nodes` and `edges`."""

    key_columns: dict[str, list[str]]
    """By table, the columns that it has though it has no rows."""

    def parse(self, layout: Layout, file: File) -> dict[str, list[Record]]:
        raise NotImplementedError

    def tables(self, layout: Layout, place: File) -> list[str]:
        return list(self.key_columns)

    def sample(self, layout: Layout, place: File) -> Sample:
        table = chosen_table(layout, self.tables(layout, place))
        return sample_records(layout, self._records(layout, place, table), self.key_columns[table])

    def read(self, layout: Layout, place: File, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        table = chosen_table(layout, self.tables(layout, place))
        return read_records(layout, self._records(layout, place, table), wanted, self.key_columns[table])

    def _records(self, layout: Layout, file: File, table: str) -> Iterator[Numbered]:
        key = type(self), file, layout.encoding
        with opened_once(key, lambda: nullcontext(self.parse(layout, file))) as tables:
            return enumerate(tables[table], 1)
