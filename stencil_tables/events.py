"""One table's rows as events: the edges that all its entries give, with each row's time, key and other columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stencil_core.errors import listing
from stencil_core.graph.attributes import Attribute, Attributes
from stencil_core.graph.events import NO_KEY, EventLinks, EventTable
from stencil_core.graph.times import Times
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.hashing import Hashes, hash_numbers
from stencil_tables.attributes import event_attribute
from stencil_tables.cells.keys import key_column, key_text
from stencil_tables.columns import TEXT, Column, Rows
from stencil_tables.counts import Tally
from stencil_tables.coverage import Coverage
from stencil_tables.edges import Edges, Gatherers
from stencil_tables.hashes import hash_texts, in_role
from stencil_tables.headers import column_key
from stencil_tables.mapping import EdgeTable, Key, Layout, parts_of
from stencil_tables.sources.rows import Upload, joined

_HASHED_AT_ONCE = 2**16


@dataclass
class _Details:
    """What a table's rows hold besides their edges. Each column's `rows` say which rows it has."""

    ids: Column | None = None
    parent_ids: list[Column] = field(default_factory=list)
    """By which rows are joined to other tables, where no edge shows that."""
    attributes: dict[str, tuple[Edges, Column]] = field(default_factory=dict)
    """Each with the edges of the entry that names it."""


class _Numbering:
    """Makes events of some rows of a file, in their order."""

    def __init__(self, file_rows: list[NDArray[Any]]) -> None:
        last_row = max((int(rows.max(initial=0)) for rows in file_rows), default=0)
        is_event = np.zeros(last_row + 2, dtype=bool)  # the last place stands for all later rows
        for rows in file_rows:
            is_event[rows] = True
        self.count = int(np.count_nonzero(is_event))
        self._events = np.cumsum(is_event, dtype=np.int32) - 1
        self._events[~is_event] = -1

    def events_of(self, file_rows: NDArray[Any]) -> NDArray[np.int32]:
        """-1 for a row that is no event."""
        return self._events.take(file_rows, mode="clip")

    def cells_of(self, column: Column) -> Column:
        """A cell for each event."""
        events = self.events_of(column.rows)
        cells = np.full(self.count, -1)
        cells[events[events >= 0]] = np.flatnonzero(events >= 0)
        values = column.values.take(pa.array(cells, mask=cells < 0))
        return replace(column, values=values, rows=np.flatnonzero(self._events >= 0))


class EventReader:
    """Makes the event tables of one upload, once all its edges are read."""

    def __init__(
        self,
        upload: Upload,
        nodes: Gatherers,
        earlier: list[EventTable],
        parents: dict[str, str],
        coverage: Coverage | None,
    ) -> None:
        """Only an update has a `coverage`."""
        self._upload = upload
        self._nodes = nodes
        self._earlier = {table.name: table for table in earlier}
        self._time_parents = parents
        self._coverage = coverage
        self._is_update = coverage is not None
        self._id_hashes: dict[str, Hashes] = {}

    def are_bare_pairs(self, entries: list[EdgeTable]) -> bool:
        """Whether a table's relations say all that its rows do, so that it needs no events."""
        first = entries[0]
        is_plain_sum = first.repeats == "sum" and not (first.damp or first.count_repeats)
        return len(entries) == 1 and self._states_pairs(entries) and is_plain_sum

    def _states_pairs(self, entries: list[EdgeTable]) -> bool:
        """With no key, time or other columns, a row only says how much its nodes are linked."""
        has_more = any(entry.id or entry.time or entry.attributes for entry in entries)
        return not has_more and entries[0].layout.name not in self._time_parents

    def read(self, parts: list[Edges]) -> EventTable:
        """`parts` has the edges of each entry that reads the table."""
        entries = [edges.entry for edges in parts]
        if self._states_pairs(entries) and len(parts) == 1:
            # Each pair in a row's lists is stated by itself.
            parts = [replace(parts[0], file_rows=np.arange(len(parts[0].source), dtype=np.int32))]
        details = self._details(parts)
        numbering = _Numbering(self._event_rows(parts, details))
        name = entries[0].layout.name
        columns = self._columns(name, details, numbering)
        keys = self._keys(parts, details, columns, numbering)
        links = [links for edges in parts for links in _links(edges, numbering)]
        table = EventTable(name, numbering.count, links, _times(parts, numbering), keys, columns)
        return table.where(self._has_parents(parts, numbering)) if self._is_update else table

    def _has_parents(self, parts: list[Edges], numbering: _Numbering) -> NDArray[np.bool_]:
        """A row that names a parent and comes without it is not whole, so it must not replace or repeat itself."""
        has_parents = np.ones(numbering.count, dtype=bool)
        seen_joins = []
        for edges in parts:
            join = edges.entry.layout.join
            if join is None or join in seen_joins:
                continue
            seen_joins.append(join)
            rows = self._unfiltered_rows(edges, parts_of(join.by, *join.take))
            names_parent = numbering.cells_of(key_column(rows, join.by)).filled
            is_matched = np.any([numbering.cells_of(rows[name]).filled for name in join.take], axis=0)
            has_parents &= is_matched | ~names_parent
        if not has_parents.all():
            count = np.count_nonzero(~has_parents)
            parts[0].tally.remark(f"the update leaves out {count:,} of its rows, for which the join finds nothing")
        return has_parents

    def _event_rows(self, parts: list[Edges], details: _Details) -> list[NDArray[Any]]:
        """Those that give an edge. In an update, a row that no longer does still replaces its earlier self."""
        rows: list[NDArray[Any]] = []
        for edges in parts:
            if edges.weights is None or self._is_update:
                rows.append(edges.file_rows)
            else:
                rows.append(edges.file_rows[edges.is_kept])
        if self._coverage and details.ids:
            rows_with_keys = details.ids.rows[details.ids.filled]
            for edges in parts:
                rows.append(self._picked(rows_with_keys, self._coverage.picking_layout(edges.entry)))
        return rows

    def _picked(self, rows: NDArray[Any], layout: Layout) -> NDArray[Any]:
        """Those of the rows that pass its `where`."""
        if not layout.where:
            return rows
        column = next(iter(layout.where))
        passing = joined(self._upload.slabs(layout, [column], Tally(layout.title)))[column]
        return np.intersect1d(rows, passing.rows)

    def _details(self, parts: list[Edges]) -> _Details:
        details = _Details()
        entries = [edges.entry for edges in parts]
        seen_keys: set[Key] = {key for entry in entries for key in (entry.source, entry.target)}
        for edges in parts:
            entry = edges.entry
            key = None if details.ids else entry.id
            names = [name for name in entry.attributes if name not in details.attributes]
            join = entry.layout.join
            parent_key = join.by if join and join.by not in seen_keys and not self._states_pairs(entries) else None
            rows = self._unfiltered_rows(edges, parts_of(key, parent_key, *names))
            if key and set(parts_of(key)) <= set(rows):
                details.ids = key_column(rows, key)
            if parent_key:
                seen_keys.add(parent_key)
                details.parent_ids.append(key_column(rows, parent_key))
            details.attributes |= {name: (edges, rows[name]) for name in names if name in rows}
        return details

    def _unfiltered_rows(self, edges: Edges, wanted: list[str]) -> Rows:
        """Whatever the entry's `where`, since another entry may keep a row that it does not."""
        layout = edges.entry.layout
        if absent := self._upload.absent_columns(layout, wanted):
            edges.tally.remark(f"it lacks the columns {listing(absent)}, so its rows are kept without them")
        wanted = [name for name in wanted if name not in absent]
        if not wanted:
            return {}
        join = layout.join if layout.join and set(layout.join.take) & set(wanted) else None
        return joined(self._upload.slabs(replace(layout, where={}, join=join), wanted, Tally(layout.title)))

    def _columns(self, table_name: str, details: _Details, numbering: _Numbering) -> Attributes:
        """Those that have any value."""
        # A file under a new name may continue any earlier table.
        continued = [self._earlier[table_name]] if table_name in self._earlier else self._earlier.values()
        earlier = {name: column for table in continued for name, column in table.columns.items()}
        columns = {}
        for name, (edges, column) in details.attributes.items():
            kind = edges.entry.attributes[name] or (earlier[name].kind if name in earlier else None)
            attribute = event_attribute(numbering.cells_of(column), kind, edges.entry.split.get(name), edges.tally)
            if attribute is not None:
                columns[name] = attribute
        return columns

    def _keys(self, parts: list[Edges], details: _Details, columns: Attributes, numbering: _Numbering) -> Hashes:
        """A hash of each row's key, or with none, of its values."""
        keys = np.zeros(numbering.count, dtype=np.uint64)
        if details.ids:
            keys = hash_texts(key_text(numbering.cells_of(details.ids)))
        if not keys.all():
            keys = np.where(keys == 0, self._value_hashes(parts, details, columns, numbering), keys)
        keys[keys == NO_KEY] = 1
        return keys

    def _value_hashes(
        self, parts: list[Edges], details: _Details, columns: Attributes, numbering: _Numbering
    ) -> Hashes:
        """Of the values as they were read, so that `1.50` is `1.5`. What a `join` takes is not the row's own."""
        hashes = np.zeros(numbering.count, dtype=np.uint64)
        states_pairs = self._states_pairs([edges.entry for edges in parts])
        for edges in parts:
            for events, edge_hashes in self._edge_hashes(edges, numbering, states_pairs=states_pairs):
                np.add.at(hashes, events[events >= 0], edge_hashes[events >= 0])
        own_times = _times([edges for edges in parts if _is_own(edges.entry, edges.entry.time)], numbering)
        if own_times is not None:
            hashes += in_role(hash_numbers(own_times), "time")
        for parent_ids in details.parent_ids:
            hashes += in_role(hash_texts(key_text(numbering.cells_of(parent_ids))), "parent")
        for name, attribute in columns.items():
            if _is_own(details.attributes[name][0].entry, name):
                hashes += in_role(_attribute_hashes(attribute), f"column {column_key(name)}")
        return hashes

    def _edge_hashes(
        self, edges: Edges, numbering: _Numbering, *, states_pairs: bool
    ) -> Iterator[tuple[NDArray[np.int32], Hashes]]:
        """The events and hashes of a block of edges at a time. A stated pair is known whatever its weight."""
        entry = edges.entry
        weights = edges.weights if _is_own(entry, entry.weight) and not states_pairs else None
        for edge_type, chosen in edges.by_type(only_kept=False):
            places = np.arange(len(edges.source), dtype=np.int32)[chosen]
            for block in row_blocks(len(places), _HASHED_AT_ONCE):
                some = places[block]
                hashes = np.zeros(len(some), dtype=np.uint64)
                if states_pairs or _is_own(entry, entry.source):
                    hashes += in_role(self._hashes_of(edge_type.source_type)[edges.source[some]], "source")
                if states_pairs or _is_own(entry, entry.target):
                    hashes += in_role(self._hashes_of(edge_type.target_type)[edges.target[some]], "target")
                if weights is not None:
                    hashes += in_role(hash_numbers(weights[some]), "weight")
                yield numbering.events_of(edges.file_rows[some]), in_role(hashes, str(edge_type))

    def _hashes_of(self, node_type: str) -> Hashes:
        """By id, since a node's row differs from one upload to the next."""
        if node_type not in self._id_hashes:
            self._id_hashes[node_type] = hash_texts(self._nodes[node_type].ids.texts)
        return self._id_hashes[node_type]


def _is_own(entry: EdgeTable, key: Key | None) -> bool:
    join = entry.layout.join
    return not (join and set(parts_of(key)) & set(join.take))


def _links(edges: Edges, numbering: _Numbering) -> list[EventLinks]:
    entry = edges.entry
    found = []
    for edge_type, chosen in edges.by_type(only_kept=True):
        edges.count_pairs(chosen)
        events = numbering.events_of(edges.file_rows[chosen])
        weights = None if edges.weights is None else edges.weights[chosen]
        if entry.count_repeats:
            weights = np.ones(len(events))
        source = edges.source[chosen]
        target = edges.target[chosen]
        found.append(EventLinks(edge_type, events, source, target, weights, entry.damp, repeats=entry.repeats))
    return found


def _times(parts: list[Edges], numbering: _Numbering) -> Times | None:
    times = None
    for edges in parts:
        if edges.times is not None:
            if times is None:
                times = np.full(numbering.count, np.nan)
            events = numbering.events_of(edges.file_rows)
            is_given = (events >= 0) & ~np.isnan(edges.times)
            times[events[is_given]] = edges.times[is_given]
    return times


def _attribute_hashes(attribute: Attribute) -> Hashes:
    if attribute.kind in ("number", "date"):
        return hash_numbers(attribute.numbers)
    texts = attribute.values.distinct
    if attribute.kind == "boolean":
        texts = [None if value is None else str(value) for value in texts]
    elif attribute.kind == "list":
        texts = [None if items is None else "\0".join(items) for items in texts]
    return np.asarray(hash_texts(pa.array(texts, TEXT))[attribute.values.codes])
