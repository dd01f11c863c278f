"""A column's cells, each with the row that it came from."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stencil_core.errors import quote
from stencil_tables.cells.rules import CellRules
from stencil_tables.errors import TableError, error_at
from stencil_tables.mapping import Layout

TEXT = pa.large_string()

_GLANCE = 100


def flags(booleans: pa.Array) -> NDArray[np.bool_]:
    """A mask, in which null counts as false."""
    return np.asarray(booleans.fill_null(False).to_numpy(zero_copy_only=False))


def matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return flags(pc.match_substring_regex(texts, pattern))


def all_match(texts: pa.Array, pattern: str) -> bool:
    """Whether there are values, and all match. The first few settle most columns, without a pass over the rest."""
    given = texts.drop_null()
    return bool(len(given) and matches(given[:_GLANCE], pattern).all() and matches(given, pattern).all())


def trimmed(texts: pa.Array) -> pa.Array:
    """Text without the space around it, and null where none is left."""
    texts = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.equal(pc.binary_length(texts), 0), None, texts)


def tidied(cells: pa.Array) -> pa.Array:
    """Trimmed, and composed: an é from one program must match the e and accent from another."""
    return trimmed(pc.utf8_normalize(cells, "NFC") if pc.any(pc.invert(pc.string_is_ascii(cells))).as_py() else cells)


def lists_of(items: pa.Array, owners: NDArray[np.int64], count: int) -> pa.Array:
    """`count` lists, null where empty. `owners` gives each item's list, in rising order."""
    offsets = np.searchsorted(owners, np.arange(count + 1))
    return pa.LargeListArray.from_arrays(offsets, items, mask=pa.array(np.diff(offsets) == 0))


def items_in(lists: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
    """The inverse of `lists_of`."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return lists.flatten(), np.repeat(np.arange(len(lists)), lengths)


@dataclass(frozen=True)
class Column:
    """An empty cell is null. Cells from a text file are trimmed text; those from Parquet may be numbers or lists."""

    file: str
    name: str
    values: pa.Array
    rows: NDArray[np.int64]
    decimal: str | None = None
    """The decimal mark, where the mapping or the file's form settles it."""
    may_group_by_points: bool = False
    """Whether the file may come from a locale where 1.234 may be a thousand and more."""
    dates: str | None = None
    """Whether the day or the month comes first, where the mapping says so."""
    missing: list[str] | None = None
    """The words for nothing, where the mapping lists them."""
    stored_rules: CellRules = field(default_factory=CellRules)
    """How the graph's first upload wrote this column."""
    findings: CellRules | None = None
    """In a first upload, where the column's readers note how it is written."""
    time_unit: str | None = None
    """What numbered times count, where the mapping says so."""
    zones: dict[str, str] | None = None
    """The offsets that the mapping gives to the names of time zones."""

    @classmethod
    def of(cls, layout: Layout, name: str, values: pa.Array, rows: NDArray[np.int64]) -> Self:
        return cls(
            layout.title,
            name,
            values,
            rows,
            decimal=layout.decimal,
            dates=layout.dates,
            missing=layout.missing,
            time_unit=layout.time_unit,
            zones=layout.zones,
        )

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        values = pa.concat_arrays([part.values for part in parts])
        return replace(parts[0], values=values, rows=np.concatenate([part.rows for part in parts]))

    @property
    def filled(self) -> NDArray[np.bool_]:
        return flags(self.values.is_valid())

    @property
    def holds_lists(self) -> bool:
        return bool(pa.types.is_large_list(self.values.type))

    @property
    def holds_numbers(self) -> bool:
        return bool(pa.types.is_integer(self.values.type) or pa.types.is_floating(self.values.type))

    def where(self, kept: NDArray[np.bool_]) -> Self:
        return self if kept.all() else replace(self, values=self.values.filter(kept), rows=self.rows[kept])

    def take(self, cells: NDArray[np.int64]) -> Self:
        return replace(self, values=self.values.take(cells), rows=self.rows[cells])

    def without(self, gaps: NDArray[np.bool_]) -> Self:
        return replace(self, values=pc.if_else(gaps, None, self.values)) if gaps.any() else self

    def refuse(self, wrong: NDArray[np.bool_], problem: str) -> None:
        """Raise for the first wrong cell, if there is one. `problem` continues a sentence about its value."""
        if wrong.any():
            index = int(wrong.argmax())
            raise self.error(index, f"{quote(self.values[index].as_py())} {problem}")

    def error(self, index: int, problem: str) -> TableError:
        return error_at(self.file, int(self.rows[index]), self.name, problem)

    def text(self) -> pa.Array:
        if self.holds_lists:
            self.refuse(self.filled, "stands where one value is needed. Use the column as a link, feature or label.")
            return pa.nulls(len(self.values), TEXT)
        if not pa.types.is_floating(self.values.type):
            return self.values.cast(TEXT)
        # A data frame turns integer ids into floats as soon as one is missing.
        is_whole = pc.and_(pc.equal(pc.floor(self.values), self.values), pc.less(pc.abs(self.values), 2.0**63))
        return pc.coalesce(pc.if_else(is_whole, self.values, None).cast(pa.int64()).cast(TEXT), self.values.cast(TEXT))

    def items(self, split: str | None) -> tuple[Self, NDArray[np.int64]]:
        """The values in the cells, one or a list in each, as text; and the cell that each is from."""
        if self.holds_lists:
            items, owners = self.flattened(self.values)
        elif split:
            items, owners = self.flattened(pc.split_pattern(self.text(), split))
        else:
            items, owners = self, np.arange(len(self.values))
        items = replace(items, values=items.text() if items is self else trimmed(items.text()))
        is_filled = items.filled
        return items.where(is_filled), owners[is_filled]

    def flattened(self, lists: Any) -> tuple[Self, NDArray[np.int64]]:
        """Given a list for each cell: their items, and the cell that each is from."""
        items, owners = items_in(lists)
        return replace(self, values=items, rows=self.rows[owners]), owners


def readable(texts: pa.Array) -> pa.Array:
    """Text fit to show and to store: line breaks and tabs become a space, and other control characters U+FFFD."""
    spaced = pc.replace_substring_regex(texts, r"[\t-\r]+", " ")
    return pc.replace_substring_regex(spaced, r"\p{Cc}", "\ufffd")


Rows: TypeAlias = dict[str, Column]
