"""The attributes of nodes and of events, from the columns of their tables."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stencil_core.errors import quote
from stencil_core.graph.attributes import PLURALS, Attribute, Attributes
from stencil_core.graph.columns import Coded
from stencil_tables.cells.gaps import gaps_in
from stencil_tables.cells.kinds import infer_kind
from stencil_tables.cells.lists import with_lists_read
from stencil_tables.cells.numbers import read_numbers
from stencil_tables.cells.times import read_dates
from stencil_tables.columns import TEXT, Column, flags, lists_of, matches, readable
from stencil_tables.counts import Tally
from stencil_tables.errors import TableError
from stencil_tables.merging import Cells, first_values

AttributeColumns: TypeAlias = dict[str, tuple[str | None, list[Cells]]]
"""By name: the kind that the mapping gives, and the column of each table."""

_TRUE, _FALSE = ["true", "yes"], ["false", "no"]
_ALSO_TRUE, _ALSO_FALSE = ["t", "y", "1"], ["f", "n", "0"]
_CODE = r"^(0\d+|\d{16,})$"  # such as a postcode, or an id too long for a float
_DAY_SECONDS = 86_400


def gather_attributes(columns: AttributeColumns, count: int, earlier: Attributes) -> Attributes:
    """Those that have any value. Unless the mapping gives a kind, one that the graph has keeps its own."""
    found = {}
    for name, (mapped, parts) in columns.items():
        fullest = max(parts, key=lambda part: part.column.filled.sum())
        kind: Any = mapped or (earlier[name].kind if name in earlier else None)
        kind = kind or _inferred(fullest.without_gaps(), fullest.split)
        values = [_read(part.without_gaps(), kind, part.split) for part in parts]
        for part in parts:
            part.tally.counts.setdefault("attributes", {})[part.column.name] = kind
        merged = first_values(parts, values, count)
        if merged.null_count < count:
            found[name] = Attribute.of(kind, iso_dates(merged) if kind == "date" else merged.to_pylist())
    return found


def event_attribute(column: Column, known_kind: str | None, split: str | None, tally: Tally) -> Attribute | None:
    """From a cell for each event. None if all are empty."""
    column = column.without(gaps_in(column))
    kind: Any = known_kind or _inferred(column, split)
    try:
        values = _read(column, kind, split)
    except TableError:
        if known_kind:
            raise
        # No edge depends on the column, so an odd cell in it does not stop the upload.
        tally.remark(f"{quote(column.name)} is kept as text, since not all its values can be read as {PLURALS[kind]}")
        kind = "text"
        values = _read(column, kind, split)
    tally.counts.setdefault("attributes", {})[column.name] = kind
    if values.null_count == len(values):
        return None
    if kind == "number":
        return Attribute(kind, np.array(values.to_numpy(zero_copy_only=False)))
    if kind == "list":
        return Attribute.of(kind, values.to_pylist())
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    distinct = iso_dates(encoded.dictionary) if kind == "date" else encoded.dictionary.to_pylist()
    return Attribute(kind, Coded(np.array(encoded.indices, dtype=np.int32), distinct))


def _inferred(column: Column, split: str | None) -> str:
    kind = infer_kind(column, split)
    if kind == "list" or split or column.holds_lists:
        return "list"
    if column.filled.any() and _is_among(column, _TRUE + _FALSE)[column.filled].all():
        return "boolean"
    return kind if kind in ("number", "date") and not matches(column.text(), _CODE).any() else "text"


def _read(column: Column, kind: str, split: str | None) -> pa.Array:
    if kind == "number":
        return pa.array(read_numbers(column), from_pandas=True)
    if kind == "date":
        return pa.array(read_dates(column), from_pandas=True)
    if kind == "boolean":
        is_true = _is_among(column, _TRUE + _ALSO_TRUE)
        is_false = _is_among(column, _FALSE + _ALSO_FALSE)
        column.refuse(column.filled & ~is_true & ~is_false, "is neither true nor false. Write one of those.")
        return pa.array(is_true, mask=~column.filled)
    if kind == "text":
        return readable(column.text())
    items, owners = (column if split else with_lists_read(column)).items(split)
    return lists_of(readable(items.values), owners, len(column.rows))


def _is_among(column: Column, words: list[str]) -> np.ndarray:
    return flags(pc.is_in(pc.utf8_lower(column.text()), pa.array(words, TEXT)))


def iso_dates(seconds: pa.Array) -> list[str | None]:
    given = seconds.drop_null().to_numpy()
    unit: Any = "D"
    if (given % 1).any():
        unit = "us"
    elif (given % _DAY_SECONDS).any():
        unit = "s"
    texts = iter(np.datetime_as_string((given * 1e6).round().astype("datetime64[us]"), unit, "UTC").tolist())
    return [next(texts) if is_given else None for is_given in flags(seconds.is_valid())]
