"""A table's rows, whatever its format, without the empty ones."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np

from stencil_tables.columns import Column
from stencil_tables.counts import Tally
from stencil_tables.delimited import read_delimited
from stencil_tables.files import damage_reported, format_of
from stencil_tables.mapping import Layout
from stencil_tables.parquet import read_parquet

Rows: TypeAlias = dict[str, Column]

_SLAB_BYTES = 2**26


def read_slabs(layout: Layout, path: Path, wanted: list[str], tally: Tally) -> Iterator[Rows]:
    """The wanted columns, some tens of megabytes at a time. There is at least one slab."""
    with damage_reported(layout, path):
        is_parquet = format_of(layout, path) == "parquet"
        blocks = read_parquet(layout, path, wanted) if is_parquet else read_delimited(layout, path, wanted, tally)
        waiting: list[Rows] = []
        size = 0
        for block in blocks:
            if size > _SLAB_BYTES:
                slab, waiting, size = joined(waiting), [], 0
                yield slab
            filled = np.logical_or.reduce([column.filled for column in block.values()])
            tally.add("rows", filled.sum())
            tally.add("empty_rows", (~filled).sum())
            waiting.append({name: column.where(filled) for name, column in block.items()})
            size += sum(column.values.nbytes for column in block.values())
        yield joined(waiting)


def joined(slabs: Iterable[Rows]) -> Rows:
    parts = list(slabs)
    return {name: Column.joined([part[name] for part in parts]) for name in parts[0]}


def with_ids(rows: Rows, id_columns: list[str], tally: Tally) -> Rows:
    """The rows in which none of `id_columns` is empty."""
    filled = np.logical_and.reduce([rows[name].filled for name in id_columns])
    tally.add_rows("rows_without_id", rows[id_columns[0]].rows[~filled])
    return {name: column.where(filled) for name, column in rows.items()}
