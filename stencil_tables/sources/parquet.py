"""Reads Parquet, a block at a time, into the few types that the rest of the package knows."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from stencil_core.errors import quote
from stencil_tables.cells.values import as_cell
from stencil_tables.columns import TEXT, Column, Rows, items_in, lists_of, matches, tidied
from stencil_tables.counts import Tally
from stencil_tables.errors import TableError
from stencil_tables.headers import locate
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import SAMPLED_ROWS, Sample, Source
from stencil_tables.sources.files import unpacked
from stencil_tables.sources.handles import File, open_for_arrow

_NO_TEXT = "it holds bytes that are no text"


@contextmanager
def open_parquet(path: File) -> Iterator[pq.ParquetFile]:
    # Parquet is read from its end, which a gzip stream cannot seek to.
    with unpacked(path) as plain, open_for_arrow(plain) as file:
        # In nanoseconds, an INT96 time past 2262 would wrap around.
        yield pq.ParquetFile(file, pre_buffer=False, coerce_int96_timestamp_unit="us")


class Parquet(Source):
    def sample(self, layout: Layout, place: File) -> Sample:
        with open_parquet(place) as file:
            batch = next(file.iter_batches(SAMPLED_ROWS), file.schema_arrow.empty_table())
            is_whole, rows = len(batch) == file.metadata.num_rows, np.arange(1, len(batch) + 1)
        columns, unreadable = [], {}
        for name, cells in zip(batch.schema.names, batch.columns, strict=True):
            if not is_readable(cells.type):
                unreadable[name] = f"its type, {quote(str(cells.type))}, cannot be used"
                continue
            try:
                columns.append(Column.of(layout, name, simplified(cells), rows))
            except pa.ArrowInvalid:
                unreadable[name] = _NO_TEXT
        return Sample(columns, is_whole, unreadable=unreadable)

    def read(self, layout: Layout, place: File, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        return _read(layout, place, wanted)


def _read(layout: Layout, path: File, wanted: list[str]) -> Iterator[Rows]:
    with open_parquet(path) as file:
        schema = file.schema_arrow
        names = {name: schema.names[at] for name, at in locate(wanted, schema.names, layout.file).items()}
        for name in names.values():
            if not is_readable(kind := schema.field(name).type):
                raise TableError(
                    f"{quote(layout.file)}, column {quote(name)}: its type, {quote(str(kind))}, cannot be used. "
                    "Store it as text, numbers, or lists of either."
                )
        start = 1
        for batch in chain([schema.empty_table()], file.iter_batches(columns=list(set(names.values())))):
            rows = np.arange(start, start + len(batch))
            start += len(batch)
            yield {name: _column(layout, name, batch.column(stored), rows) for name, stored in names.items()}


def _column(layout: Layout, name: str, cells: pa.Array, rows: NDArray[np.int64]) -> Column:
    try:
        return Column.of(layout, name, simplified(cells), rows)
    except pa.ArrowInvalid:
        raise TableError(
            f"{quote(layout.file)}, column {quote(name)}: {_NO_TEXT}. Leave it out of the mapping, or store it as hex."
        ) from None


def is_readable(kind: pa.DataType) -> bool:
    inner = kind.value_type if _is_list(kind) else kind
    return not pa.types.is_nested(inner) and (not isinstance(inner, pa.BaseExtensionType) or inner == pa.uuid())


def simplified(values: pa.Array) -> pa.Array:
    """Integers, floats, trimmed text, or lists of one of those. What is empty or NaN is null."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    kind = values.type
    if _is_list(kind):
        items, owners = items_in(values)
        return lists_of(simplified(items), owners, len(values))
    if pa.types.is_dictionary(kind):
        return simplified(values.dictionary_decode())
    if pa.types.is_integer(kind):
        return values
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(numbers := values.cast(pa.float64())), None, numbers)
    if pa.types.is_decimal(kind):
        return _decimal_texts(values)
    if kind == pa.uuid():
        return pa.array([value and str(value) for value in values.to_pylist()], TEXT)
    return tidied(values.cast(TEXT))


def _decimal_texts(values: pa.Array) -> pa.Array:
    """As a database's decimals are read, so that the id 7.0000000000 is the 7 of another table."""
    texts = values.cast(TEXT)
    has_exponent = matches(texts, "E")  # as Arrow writes 0 and the smallest numbers
    plain = pa.array(map(as_cell, values.filter(has_exponent).to_pylist()), TEXT)
    texts = pc.replace_substring_regex(texts, r"\.0+$|(\.\d*[1-9])0+$", r"\1")
    return pc.replace_with_mask(texts, pa.array(has_exponent), plain)


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
