"""The nodes of one type."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.errors import GraphError, choices, quote
from stencil_core.graph.attributes import Attribute, Attributes, read_attributes
from stencil_core.graph.columns import take
from stencil_core.graph.features import Features, LazyRows, dense, read_features, take_rows
from stencil_core.graph.labels import LABEL_KINDS, Label, as_number, in_one_form, read_labels, rows_with_labels
from stencil_core.graph.values import as_column, as_list, as_object, as_optional_text, as_text, require_length
from stencil_core.linalg import scratch

T = TypeVar("T")

_KEYS = "ids", "names", "features", "labels", "label_kind", "attributes"


@dataclass(frozen=True, eq=False)
class Nodes:
    """Entry `i` of every field describes the node `ids[i]`. A mapped graph has `columns` in place of lists."""

    ids: Sequence[str]
    names: Sequence[str | None] | None = None
    features: "Features | None" = None
    labels: Sequence[Label] | None = None
    numbers: NDArray[np.float64] | None = None
    """Labels that are numbers, in place of `labels`. NaN is none."""
    attributes: Attributes = field(default_factory=dict)
    times: NDArray[np.float64] | None = None
    """When each came to exist, in seconds since 1970. NaN is not known."""
    column_kinds: NDArray[np.int8] | None = None
    """The `ColumnKind` of each feature column; None for a bare matrix."""

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Nodes({len(self)})"

    @property
    def feature_width(self) -> int:
        return 0 if self.features is None else int(self.features.shape[1])

    def take(self, rows: NDArray[np.intp], *, is_lazy: bool = False) -> Self:
        """With `is_lazy`, features that are `LazyRows` stay so."""

        def some(column: Any) -> Any:
            return column and take(column, rows)

        features: Any = self.features
        if features is not None:
            features = features.taken(rows) if is_lazy and isinstance(features, LazyRows) else take_rows(features, rows)
        numbers = None if self.numbers is None else self.numbers[rows]
        attributes = {name: attribute.take(rows) for name, attribute in self.attributes.items()}
        return replace(
            self,
            ids=some(self.ids),
            names=some(self.names),
            features=features,
            labels=some(self.labels),
            numbers=numbers,
            attributes=attributes,
            times=None if self.times is None else self.times[rows],
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One after another. What only some parts have is left empty in the others."""
        names = dict.fromkeys(name for part in parts for name in part.attributes)
        attributes = {name: Attribute.joined(name, [p.attributes.get(name, len(p)) for p in parts]) for name in names}
        labels, numbers = cls.joined_labels(parts)
        times = None
        if any(part.times is not None for part in parts):
            times = np.concatenate([np.full(len(part), np.nan) if part.times is None else part.times for part in parts])
        return cls(
            ids=cls.joined_column(parts, "ids") or [],
            names=cls.joined_column(parts, "names"),
            features=_stacked(parts),
            labels=labels,
            numbers=numbers,
            attributes=attributes,
            times=times,
            # Those of the first features, which a model may have been fitted on.
            column_kinds=next((part.column_kinds for part in parts if part.features is not None), None),
        )

    @staticmethod
    def joined_column(parts: Sequence["Nodes"], key: str) -> Any:
        """Packed if the first is, which may be long."""
        columns = [getattr(part, key) for part in parts]
        if not any(columns):
            return None
        first, *rest = (values or [None] * len(part) for part, values in zip(parts, columns, strict=True))
        later = list(chain.from_iterable(rest))
        return first + later if isinstance(first, list) else first.followed_by(later)

    @staticmethod
    def joined_labels(parts: Sequence["Nodes"]) -> tuple[Sequence[Label] | None, NDArray[np.float64] | None]:
        labels = Nodes.joined_column(parts, "labels")
        if all(part.numbers is None for part in parts):
            return labels and in_one_form(labels), None
        if labels:
            raise GraphError(
                "Some nodes of a type have classes as labels, and others numbers. Give one kind: "
                "beside numbers, set label_kind to 'number'."
            )
        return None, np.concatenate([np.full(len(p), np.nan) if p.numbers is None else p.numbers for p in parts])


def labelled(nodes: Nodes) -> tuple[NDArray[np.intp], Sequence[Any]]:
    """The rows that have a label, and their classes or numbers."""
    if nodes.numbers is not None:
        rows = np.flatnonzero(~np.isnan(nodes.numbers))
        return rows, nodes.numbers[rows].tolist()
    rows = rows_with_labels(nodes.labels or [])
    return rows, take(nodes.labels or [], rows)


def _stacked(parts: Sequence[Nodes]) -> Any:
    """The parts' features, in the form of the first that has any. A part with none gets zeros."""
    first: Any = next((part.features for part in parts if part.features is not None), None)
    if first is None:
        return None
    width = first.shape[1]
    blocks: list[Any] = [
        sparse.csr_array((len(part), width), dtype=np.float32) if part.features is None else part.features
        for part in parts
    ]
    if isinstance(first, np.ndarray):
        whole = scratch.empty((sum(map(len, parts)), width), np.float32)
        return np.concatenate(list(map(dense, blocks)), out=whole)

    def in_memory(block: Any) -> Any:
        return block[:] if isinstance(block, LazyRows) else block

    if isinstance(blocks[0], LazyRows):  # which stays unread
        return reduce(LazyRows.followed_by, (dense(in_memory(block)) for block in blocks[1:]), blocks[0])
    return sparse.vstack([sparse.csr_array(in_memory(block)) for block in blocks], format="csr", dtype=np.float32)


def read_nodes(value: Any, place: str) -> Nodes | None:
    """The nodes that `value` lists, or None if it leaves them to the edges."""
    fields = as_object(value, place, required=(), optional=_KEYS)
    if "ids" not in fields:
        if fields:
            raise GraphError(
                f"{place} gives {next(iter(fields))} but no ids. Add ids, to say which node each entry is for."
            )
        return None
    ids = as_column(fields["ids"], f"{place}.ids", as_text)
    _require_unique(ids, f"{place}.ids")

    def optional_column(key: str, read: Callable[[Any, str], Sequence[T]]) -> Sequence[T] | None:
        if key not in fields:
            return None
        column = read(fields[key], f"{place}.{key}")
        require_length(len(column), f"{place}.{key}", len(ids), "ids")
        return column if any(column) else None

    features = read_features(fields["features"], f"{place}.features", len(ids)) if "features" in fields else None
    attributes = read_attributes(fields.get("attributes", {}), f"{place}.attributes", len(ids))
    nodes = Nodes(ids, optional_column("names", _read_names), features if ids else None, attributes=attributes)
    if (kind := fields.get("label_kind", "class")) not in LABEL_KINDS:
        raise GraphError(f"{place}.label_kind is {quote(kind)}. {choices(kind, LABEL_KINDS)}")
    if kind == "class" or "labels" not in fields:
        return replace(nodes, labels=optional_column("labels", read_labels))
    given = as_list(fields["labels"], f"{place}.labels")
    require_length(len(given), f"{place}.labels", len(ids), "ids")
    return replace(nodes, numbers=np.array([as_number(one, f"{place}.labels[{n}]") for n, one in enumerate(given)]))


def _read_names(value: Any, place: str) -> list[str | None]:
    return as_column(value, place, as_optional_text)


def _require_unique(ids: list[str], place: str) -> None:
    if len(set(ids)) == len(ids):
        return
    repeated = next(node for node, times in Counter(ids).items() if times > 1)
    first = ids.index(repeated)
    raise GraphError(
        f"{place} repeats the id {quote(repeated)}, at {first} and {ids.index(repeated, first + 1)}. "
        "List each node once."
    )
