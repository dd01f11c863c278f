"""Columns that stand in for lists of millions of Python objects: packed texts, and codes into a few distinct values."""

import operator
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress, count
from typing import Any, Self, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from stencil_core.linalg import scratch
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sparse import concatenated_ranges

T = TypeVar("T")

_ROWS_AT_ONCE = 2**16
_SCANS_A_SEARCH = 300  # a binary search takes as long as scanning so many texts


class Column(Sequence[T]):
    """A slice of one is a list."""

    def take(self, rows: NDArray[np.intp]) -> Self:
        raise NotImplementedError

    def _listed(self, start: int, stop: int) -> list[T]:
        raise NotImplementedError

    @overload
    def __getitem__(self, row: int) -> T: ...
    @overload
    def __getitem__(self, row: slice) -> list[T]: ...
    def __getitem__(self, row: int | slice) -> T | list[T]:
        rows = range(len(self))[row]
        if isinstance(rows, int):
            return self._listed(rows, rows + 1)[0]
        return self._listed(rows.start, max(rows.start, rows.stop)) if rows.step == 1 else [self[at] for at in rows]

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(self[block] for block in row_blocks(len(self), _ROWS_AT_ONCE))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Column | list) and len(self) == len(other) and all(map(operator.eq, self, other))


class Texts(Column[T]):
    """UTF-8, with a NUL after each, which no id or name holds."""

    def __init__(self, data: NDArray[np.uint8]) -> None:
        self.data = data
        blocks = row_blocks(len(data), scratch.FEWEST_BYTES)
        ends = [np.flatnonzero(data[block] == 0) + (block.start + 1) for block in blocks]
        self._starts = scratch.kept(np.concatenate([[0], *ends]))

    @classmethod
    def of(cls, texts: Sequence[T]) -> Self:
        if isinstance(texts, cls):
            return texts
        return cls(np.frombuffer("".join([f"{text or ''}\0" for text in texts]).encode(), np.uint8))

    def __len__(self) -> int:
        return len(self._starts) - 1

    def take(self, rows: NDArray[np.intp]) -> Self:
        parts = []
        for block in row_blocks(len(rows), _ROWS_AT_ONCE):
            starts = self._starts[rows[block]]
            lengths = self._starts[rows[block] + 1] - starts
            parts.append(self.data[concatenated_ranges(starts, lengths)])
        return type(self)(scratch.kept(np.concatenate(parts)))

    def followed_by(self, later: Sequence[T]) -> Self:
        return type(self)(np.concatenate([self.data, self.of(later).data]))

    def _texts(self, start: int, stop: int) -> list[str]:
        return self.data[self._starts[start] : self._starts[stop]].tobytes().decode().split("\0")[:-1]


class Names(Texts[str | None]):
    def _listed(self, start: int, stop: int) -> list[str | None]:
        return [text or None for text in self._texts(start, stop)]


class Ids(Texts[str]):
    def _listed(self, start: int, stop: int) -> list[str]:
        return self._texts(start, stop)

    @cached_property
    def order(self) -> NDArray[Any]:
        """As from `order_of`. A file stores it, so that an id is found without reading the others."""
        return order_of(list(self))

    @property
    def is_indexed(self) -> bool:
        return "order" in vars(self)

    def followed_by(self, later: Sequence[str]) -> Self:
        whole = super().followed_by(later)
        if self._is_worth_searching(len(later)):
            order = order_of(later)
            whole.order = np.insert(self.order, [self._place(later[row]) for row in order.tolist()], order + len(self))
        return whole

    def take(self, rows: NDArray[np.intp]) -> Self:
        some = super().take(rows)
        if self.is_indexed and 2 * len(rows) > len(self) and (np.diff(rows) > 0).all():
            places = np.full(len(self), -1, self.order.dtype)
            places[rows] = np.arange(len(rows))
            some.order = (order := places[self.order])[order >= 0]
        return some

    def search(self, wanted: set[str]) -> dict[str, int] | None:
        """The rows of those that are here, in rising order; or None where a scan would be quicker."""
        if not self._is_worth_searching(len(wanted)):
            return None
        rows = (int(self.order[min(self._place(node), len(self) - 1)]) for node in wanted)
        return {node: row for row in sorted(rows) if (node := self[row]) in wanted}

    def is_in_strict_order(self) -> bool:
        """Whether `order` is right, which also shows that no id is empty or repeated."""
        if self.order.shape != (len(self),) or self.order.min(initial=0) < 0 or self.order.max(initial=-1) >= len(self):
            return False
        for block in row_blocks(len(self), _ROWS_AT_ONCE):
            ids = self.take(self.order[max(0, block.start - 1) : block.stop])[:]
            growth = np.diff(np.fromiter(map(len, ids), np.intp, len(ids)), prepend=0)
            rises = np.fromiter(map(operator.lt, ["", *ids], ids), bool, len(ids))
            if not np.where(growth, growth > 0, rises).all():
                return False
        return True

    def _is_worth_searching(self, wanted: int) -> bool:
        return self.is_indexed and wanted * _SCANS_A_SEARCH < len(self)

    def _place(self, node: str) -> int:
        def key(row: int) -> tuple[int, str]:
            return len(text := self._texts(row, row + 1)[0]), text

        return bisect_left(self.order.data, (len(node), node), key=key)


class Coded(Column[T]):
    """Each row is one of a few `distinct` values, such as labels. Some of those may be unused."""

    def __init__(self, codes: NDArray[np.int32], distinct: list[T]) -> None:
        self.codes, self.distinct = codes, distinct

    @classmethod
    def of(cls, values: Iterable[T]) -> "Coded[T]":
        if isinstance(values, Coded):
            return values
        numbers: dict[Any, int] = {}
        codes = [numbers.setdefault(tuple(one) if isinstance(one, list) else one, len(numbers)) for one in values]
        distinct: list[Any] = [list(key) if isinstance(key, tuple) else key for key in numbers]
        return cls(np.array(codes, dtype=np.int32), distinct)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def counts(self) -> NDArray[np.intp]:
        """Of each distinct value."""
        return np.bincount(self.codes, minlength=len(self.distinct))

    @property
    def used(self) -> list[T]:
        return list(compress(self.distinct, self.counts.tolist()))

    def without_unused(self) -> Self:
        is_used = self.counts > 0
        return self if is_used.all() else type(self)((is_used.cumsum(dtype=np.int32) - 1)[self.codes], self.used)

    def spread(self, values: Sequence[Any], dtype: Any) -> NDArray[Any]:
        """From a value for each distinct one to a value for each row."""
        return np.array(values, dtype=dtype)[self.codes]

    def take(self, rows: NDArray[np.intp]) -> Self:
        return type(self)(self.codes[rows], self.distinct)

    def followed_by(self, later: Sequence[T]) -> Self:
        merged = Coded.of([*self.distinct, *later])
        earlier = merged.codes[: len(self.distinct)][self.codes]
        return type(self)(np.concatenate([earlier, merged.codes[len(self.distinct) :]]), merged.distinct)

    def _listed(self, start: int, stop: int) -> list[T]:
        return list(map(self.distinct.__getitem__, self.codes[start:stop].tolist()))


def take(column: Sequence[T], rows: NDArray[np.intp]) -> Sequence[T]:
    return column.take(rows) if isinstance(column, Column) else [column[row] for row in rows.tolist()]


def order_of(ids: Sequence[str]) -> NDArray[Any]:
    """The rows in the order of their ids. Shorter ones go first, so that numbered nodes keep their locality."""
    if isinstance(ids, Ids):
        return ids.order
    order: Any = np.array(sorted(range(len(ids)), key=ids.__getitem__), np.int32 if len(ids) < 2**31 else np.int64)
    return np.take(order, np.argsort(np.fromiter(map(len, ids), np.intp, len(ids))[order], kind="stable"))


def rows_of(ids: Sequence[str], wanted: Iterable[str]) -> dict[str, int]:
    """The rows of those that are among `ids`. One scan takes a fraction of the time of indexing them all."""
    if not (some := set(wanted)):
        return {}
    if isinstance(ids, Ids) and (found := ids.search(some)) is not None:
        return found
    rows = np.fromiter(compress(count(), map(some.__contains__, ids)), np.intp)
    return dict(zip(take(ids, rows), rows.tolist(), strict=True))
