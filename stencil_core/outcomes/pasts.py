"""What a person needs to see of a graph's past: the tables that can be asked about, and one node's own rows."""

from typing import Any, NamedTuple

import numpy as np

from stencil_core.features.windows import Floats, Indices
from stencil_core.graph.attributes import values_at
from stencil_core.outcomes.history import NO_NODE, DatedTable, History
from stencil_core.outcomes.outcome import find_table, nearest_sources, sources_of_table, table_name, way_of
from stencil_core.outcomes.sources import Schema, Source, ancestors
from stencil_core.tuning import outcomes as tuned


class Lead(NamedTuple):
    """How a table's rows lead to a node type."""

    type: str
    by: list[str]
    """The keys, as an outcome's `by` takes them."""
    own: bool
    """False where the rows are those of the nodes' parents, such as a loan's account's transactions."""


class TableOutline(NamedTuple):
    name: str
    rows: int
    columns: dict[str, str]
    """Each one's kind."""
    leads_to: list[Lead]


class Event(NamedTuple):
    table: str
    by: str
    time: float
    """Minus infinity, if the row has none."""
    values: dict[str, Any]
    nodes: list[tuple[str, int]]
    """The types and rows of the other nodes in it. A row that is itself a node comes first."""


def dated_tables(history: History) -> list[TableOutline]:
    """Those whose rows lead to some node type, so that an outcome can name them."""
    if not history.has_times:
        return []
    schema = Schema(history, history.now)
    sources_by_type = {node_type: nearest_sources(schema, node_type) for node_type in history.graph.nodes}
    outlines = []
    for table in history.tables.values():
        leads = []
        for node_type, by_table in sources_by_type.items():
            if ways := by_table.get(table.id):
                leads.append(Lead(node_type, list(ways), all(source.is_own for source in ways.values())))
        if leads:
            columns: dict[str, str] = {name: column.kind for name, column in table.columns.items()}
            outlines.append(TableOutline(table_name(history, table.id), len(table.times), columns, leads))
    return outlines


def latest_times(history: History, node_type: str, rows: Indices, moment: float) -> Floats:
    """The time of each node's latest own row at or before the moment; or minus infinity."""
    latest = np.full(len(rows), -np.inf)
    for route in Schema(history, history.now).routes_to(node_type, tuned.MOST_KEYS):
        timeline = history.timeline(route)
        stops = timeline.until(rows, np.full(len(rows), moment))
        has_rows = stops > timeline.first(rows)
        times = timeline.times[timeline.ranks_at(stops[has_rows] - 1)]
        latest[has_rows] = np.maximum(latest[has_rows], times)
    return latest


def events_of(
    history: History, node_type: str, row: int, *, table: str | None = None, as_of: float | None = None, page: slice
) -> tuple[list[Event], int]:
    """A page of a node's rows, newest first, and how many there are. With no `table`, its own rows in all tables."""
    schema = Schema(history, history.now)
    moment = history.now if as_of is None else as_of
    if table is None:
        sources = [Source(route) for route in schema.routes_to(node_type, tuned.MOST_KEYS)]
    else:
        sources = list(sources_of_table(schema, node_type, find_table(history, table), table).values())

    total = 0
    newest: list[tuple[float, int, int]] = []
    for number, source in enumerate(sources):
        timeline = history.timeline(source.route)
        owner = np.array([row])
        if source.parents:
            owner = ancestors(history, node_type, source.parents, owner, np.array([history.now]))
        first = int(timeline.first(owner)[0])
        stop = int(timeline.until(owner, np.array([moment]))[0])
        total += stop - first
        ranks = timeline.ranks_at(slice(max(first, stop - page.stop), stop))
        found = zip(timeline.times[ranks].tolist(), timeline.rows[ranks].tolist(), strict=True)
        newest += [(time, number, table_row) for time, table_row in found]
    newest.sort(reverse=True)
    return [_event(schema, sources[number], time, table_row) for time, number, table_row in newest[page]], total


def _event(schema: Schema, source: Source, time: float, row: int) -> Event:
    history = schema.history
    table = history.table(source.route.table)
    (values,) = values_at(table.columns, np.array([row]))
    return Event(table_name(history, table.id), way_of(source), time, values, _nodes_in(schema, source, table, row))


def _nodes_in(schema: Schema, source: Source, table: DatedTable, row: int) -> list[tuple[str, int]]:
    nodes = [(table.id.name, row)] if table.id.holds_nodes else []
    for key in schema.keys_of(table):
        is_the_owner = (key,) == source.route.keys and not source.parents
        linked = int(schema.history.node_of_rows(table, key)[row])
        if linked != NO_NODE and not is_the_owner:
            nodes.append((key.end_type, linked))
    return nodes
