"""Gathers one type's nodes from every table that names them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stencil_core.errors import quote
from stencil_core.graph.columns import Coded
from stencil_core.graph.dated_labels import DATED_LABELS
from stencil_core.graph.labels import all_classes
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.updating.node_edits import features_differ
from stencil_core.graph.updating.update import Given
from stencil_core.linalg.sets import sorted_unique
from stencil_tables.attributes import AttributeColumns, gather_attributes
from stencil_tables.cells.gaps import gaps_in
from stencil_tables.cells.keys import key_column
from stencil_tables.cells.lists import with_lists_read
from stencil_tables.cells.numbers import read_numbers
from stencil_tables.cells.times import read_times
from stencil_tables.classes import respelled_classes
from stencil_tables.columns import TEXT, Column, Rows, flags, lists_of, readable, trimmed
from stencil_tables.counts import Tally
from stencil_tables.dated_labels import DatedCells, dated_classes, gather_dated_labels
from stencil_tables.errors import TableError
from stencil_tables.features.encoders import Encoder
from stencil_tables.features.matrix import FeatureColumns, apply_features, fit_features
from stencil_tables.headers import column_key
from stencil_tables.ids import Ids
from stencil_tables.mapping import Key, NodeTable, parts_of
from stencil_tables.merging import Cells, first_values


class NodeGatherer:
    def __init__(self, node_type: str, earlier: Nodes) -> None:
        self._type = node_type
        self._earlier = earlier
        self.ids = Ids(list(earlier.ids))
        self.is_listed = False
        self._names: list[Cells] = []
        self._labels: list[Cells] = []
        self._numbers: list[Cells] = []
        self._dated_labels: list[DatedCells] = []
        self._times: list[Cells] = []
        self._features: FeatureColumns = {}
        self._attributes: AttributeColumns = {}

    def __len__(self) -> int:
        return len(self.ids.texts)

    def add_table(self, table: NodeTable, rows: Rows, tally: Tally) -> NDArray[np.int64]:
        """Take in a table of these nodes, and give the node of each row."""
        if table.id is None:
            first = next(iter(rows.values()))
            ids = replace(first, values=pa.array(len(self) + np.arange(1, len(first.rows) + 1)))
        else:
            ids = key_column(rows, table.id)
        nodes, _ = self.ids.number(ids, is_listing=True)
        self.is_listed = True
        if not table.label_time:  # with which a node has a row for each moment
            tally.add_rows("repeated_ids", np.delete(ids.rows, np.unique(nodes, return_index=True)[1]))

        def cells(name: str) -> Cells:
            return Cells(rows[name], nodes, tally, table.split.get(name))

        if table.name:
            self._names.append(Cells(_name_column(rows, table.name), nodes, tally))
        if table.time:
            self._times.append(cells(table.time))
        if table.label:
            self._require_same_dating(table)
            label_times = cells(table.label_time) if table.label_time else None
            self._add_labels(_label_cells(cells(table.label)), table.label_kind, label_times)
        for feature in table.features:
            earlier, parts = self._features.setdefault(column_key(feature.column), (feature, []))
            if (earlier.kind, earlier.model) != (feature.kind, feature.model):
                raise TableError(
                    f"The tables of {quote(self._type)} map the feature {quote(feature.column)} in different ways. "
                    "Give it the same kind and model in each."
                )
            parts.append(cells(feature.column))
        for name, kind in table.attributes.items():
            self._attributes.setdefault(name, (kind, []))[1].append(cells(name))
        return nodes

    def _require_same_dating(self, table: NodeTable) -> None:
        """Later rows must keep to the way of the first upload, whose mapping says what the label set is."""
        were_dated = DATED_LABELS in self._earlier.attributes
        if len(self._earlier) and were_dated != bool(table.label_time):
            mend = "Add 'label_time'." if were_dated else "Remove 'label_time', or train on a new upload."
            raise TableError(f"The graph has {'' if were_dated else 'no '}dated labels of {quote(self._type)}. {mend}")

    def _add_labels(self, labels: Cells, label_kind: str, times: Cells | None) -> None:
        if times:
            self._dated_labels.append(DatedCells(labels, times, label_kind))
        elif label_kind == "number":
            self._numbers.append(labels)
        else:
            self._labels.append(labels)
        if self._labels and self._numbers:
            raise TableError(
                f"The tables of {quote(self._type)} give both classes and numbers as labels. Keep one kind."
            )

    def add_aliases(self, aliases: Column, nodes: NDArray[np.int64], tally: Tally) -> None:
        is_given = aliases.filled & ~gaps_in(aliases)
        given = aliases.where(is_given)
        is_taken = self.ids.add_aliases(given, nodes[is_given])
        tally.add_rows("conflicts", given.rows[is_taken], aliases.name)

    def add_ends(self, ids: Column, tally: Tally) -> NDArray[np.int64]:
        """The nodes at one end of some edges."""
        known = len(self)
        nodes, respelled = self.ids.number(ids, is_listing=False)
        tally.add("respelled_ids", respelled, self._type)
        if self.is_listed and len(self) > known:
            tally.add("unlisted_nodes", len(self) - known, self._type, int(ids.rows[(nodes >= known).argmax()]))
        return nodes

    def finish(self, fitted: list[Encoder] | None) -> tuple[Nodes, list[Encoder]]:
        """The nodes, and their features' encoders: the `fitted` ones, or else new ones."""
        if fitted is None:
            features, fitted = fit_features(self._features, len(self))
        else:
            features = apply_features(self._features, len(self), fitted)
        column_kinds = [kind for encoder in fitted for kind in encoder.column_kinds]
        attributes = gather_attributes(self._attributes, len(self), self._earlier.attributes)
        if self._dated_labels:
            attributes[DATED_LABELS] = gather_dated_labels(self._respelled_dated_labels(), len(self))
        nodes = Nodes(
            ids=self.ids.texts.to_pylist(),
            features=features,
            column_kinds=None if features is None else np.array(column_kinds, dtype=np.int8),
            labels=self._merged_labels(),
            numbers=self._merged_numbers(self._numbers, read_numbers),
            attributes=attributes,
            names=self._merged_names(),
            times=self._merged_numbers(self._times, read_times),
        )
        return nodes, fitted

    def given(self, encoders: list[Encoder]) -> Iterator[Given]:
        """Which nodes each column was read for, be their cells empty or not."""
        fields: list[tuple[list[Cells], str, Any]] = [
            (self._names, "names", None),
            (self._labels + self._numbers, "labels", None),
            ([part.labels for part in self._dated_labels], "attributes", DATED_LABELS),
        ]
        fields += [(parts, "attributes", name) for name, (_, parts) in self._attributes.items()]
        start = 0
        for encoder in encoders:
            key = column_key(encoder.column)
            if encoder.width and key in self._features:
                _, parts = self._features[key]
                fields.append((parts, "features", (start, start + encoder.width)))
            start += encoder.width
        for parts, field, detail in fields:
            if parts:
                rows = sorted_unique(np.concatenate([part.nodes for part in parts]))
                yield Given(self._type, rows.tolist(), field, detail)

    def _merged_names(self) -> Any:
        names = [readable(part.column.text()) for part in self._names]
        for part, cleaned in zip(self._names, names, strict=True):
            part.tally.add_rows("cleaned_names", part.column.rows[flags(pc.not_equal(cleaned, part.column.text()))])
        return self._merged(self._names, names)

    def _respelled_dated_labels(self) -> list[DatedCells]:
        parts = self._dated_labels
        if any(part.kind == "number" or part.labels.column.holds_lists for part in parts):
            return parts
        earlier = self._earlier.attributes.get(DATED_LABELS)
        labels = [part.labels for part in parts]
        texts = [cells.column.text() for cells in labels]
        classes = respelled_classes(labels, texts, dated_classes(earlier) if earlier else [])
        return [
            part._replace(labels=replace(part.labels, column=replace(part.labels.column, values=values)))
            for part, values in zip(parts, classes, strict=True)
        ]

    def _merged_labels(self) -> Any:
        parts = self._labels
        if not parts:
            return None
        earlier = all_classes(self._earlier.labels or [])
        if not any(part.split or part.column.holds_lists for part in parts):
            return self._merged(parts, respelled_classes(parts, [part.column.text() for part in parts], earlier))
        flattened = [part.column.items(part.split) for part in parts]
        classes = respelled_classes(parts, [items.values for items, _ in flattened], earlier)
        lists = []
        for part, (_, owners), values in zip(parts, flattened, classes, strict=True):
            lists.append(lists_of(values, owners, len(part.nodes)))
        labels = self._merged(self._labels, lists)
        return labels and [label and list(dict.fromkeys(label)) for label in labels]

    def _merged_numbers(
        self, parts: list[Cells], read: Callable[[Column], NDArray[np.float64]]
    ) -> NDArray[np.float64] | None:
        numbers = self._merged(parts, [pa.array(read(part.column), from_pandas=True) for part in parts])
        return None if numbers is None else np.array(numbers, dtype=np.float64)

    def _merged(self, parts: list[Cells], values: list[pa.Array]) -> Any:
        if all(cells.null_count == len(cells) for cells in values):
            return None
        return first_values(parts, values, len(self)).to_pylist()


def are_described(nodes: Nodes, encoders: list[Encoder]) -> NDArray[np.bool_]:
    """For each node, whether it has any value. One that only edges name has none."""
    is_described = np.zeros(len(nodes), dtype=bool)
    columns = nodes.names, nodes.labels, nodes.numbers, nodes.times, *(one.values for one in nodes.attributes.values())
    for column in columns:
        if isinstance(column, np.ndarray):
            is_described |= ~np.isnan(column)
        elif column:
            coded = Coded.of(column)
            is_described |= coded.spread([value not in (None, []) for value in coded.distinct], bool)
    blank_rows = np.flatnonzero(~is_described)
    gaps = apply_features({}, len(blank_rows), encoders)
    if nodes.features is not None and gaps is not None:
        is_described[blank_rows] = features_differ(nodes.features[blank_rows], gaps)
    return is_described


def _name_column(rows: Rows, key: Key) -> Column:
    first, *others = (rows[name] for name in parts_of(key))
    if not others:
        return first
    parts = (column.text().fill_null("") for column in (first, *others))
    return replace(first, values=trimmed(pc.binary_join_element_wise(*parts, pa.scalar(" ", TEXT))))


def _label_cells(cells: Cells) -> Cells:
    column = cells.without_gaps()
    cells.tally.add_rows("gap_words", column.rows[cells.column.filled & ~column.filled], column.name)
    return replace(cells, column=column if cells.split else with_lists_read(column))
