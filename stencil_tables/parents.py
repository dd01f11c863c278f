"""Times that rows take from a parent, as a result does from its race. Later rows may come without that table."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np

from stencil_core.graph.columns import rows_of
from stencil_core.graph.events import EventTable
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.times import Times
from stencil_tables.mapping import EdgeTable, Mapping, NodeTable


def time_parents(mapping: Mapping) -> dict[str, str]:
    """By the name of a table of events, the type of its nodes whose times are those that its `join` takes."""
    node_times = {(one.type, one.layout.origin, one.time) for one in mapping.tables if isinstance(one, NodeTable)}
    entries = [table for table in mapping.tables if isinstance(table, EdgeTable)]
    parents = {}
    for entry in entries:
        join = entry.layout.join
        if join is None or entry.time not in join.take:
            continue
        of_table = [other for other in entries if other.layout.name == entry.layout.name]
        ends = [(other.source, other.source_types) for other in of_table]
        ends += [(other.target, other.target_types) for other in of_table]
        for key, types in ends:
            if key == join.by and (types[0], join.layout.origin, entry.time) in node_times:
                parents[entry.layout.name] = types[0]
    return parents


def without_unsent_parents(mapping: Mapping, sent: Collection[str]) -> Mapping:
    """Without the joins that only take a time from a file that was not sent again. The graph has those times."""
    parents = time_parents(mapping)
    tables = []
    for table in mapping.tables:
        join = table.layout.join
        is_unsent = join and join.layout.file not in sent and PureWindowsPath(join.layout.file).name not in sent
        can_do_without = isinstance(table, NodeTable) or table.layout.name in parents
        if join and is_unsent and can_do_without and join.take == [table.time]:
            tables.append(replace(table, layout=replace(table.layout, join=None), time=None))
        else:
            tables.append(table)
    return replace(mapping, tables=tables)


def with_parents_times(table: EventTable, parent_type: str, parents: Nodes, earlier_parents: Nodes) -> EventTable:
    """Each event with no time takes that of its parent, in this upload or in the earlier graph."""
    parent_times = _known_times(parents, earlier_parents)
    times = np.full(table.count, np.nan) if table.times is None else table.times.copy()
    for links in table.links:
        if parent_type in (links.edge_type.source_type, links.edge_type.target_type):
            rows = links.source if links.edge_type.source_type == parent_type else links.target
            is_unknown = np.isnan(times[links.events])
            times[links.events[is_unknown]] = parent_times[rows[is_unknown]]
    return table if np.isnan(times).all() else replace(table, times=times)


def _known_times(nodes: Nodes, earlier: Nodes) -> Times:
    times = np.full(len(nodes), np.nan) if nodes.times is None else nodes.times.copy()
    if earlier.times is not None:
        earlier_rows = rows_of(earlier.ids, nodes.ids)
        for row, node in enumerate(nodes.ids):
            if node in earlier_rows and np.isnan(times[row]):
                times[row] = earlier.times[earlier_rows[node]]
    return times
