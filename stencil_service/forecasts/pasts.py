"""A job's dated tables, and one node's events, in the API's form."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from stencil_core.graph.moments import moment_text, read_moment
from stencil_core.outcomes.pasts import Event, dated_tables, events_of
from stencil_service.forecasts.histories import history_of
from stencil_service.labels.job_nodes import now_of
from stencil_service.search.type_index import TypeIndex
from stencil_service.store.jobs import get_job


def tables_of(index: TypeIndex) -> dict[str, Any]:
    graph_id = get_job(index.session, index.job_id).graph_id
    index.session.close()  # since `now_of` opens its own
    if now_of(index.store, graph_id) is None:  # so that a large graph with no times is not loaded
        return {"now": None, "tables": []}
    history = history_of(index.store, index.session, index.job_id)
    tables = [
        table._asdict() | {"leads_to": [lead._asdict() for lead in table.leads_to]} for table in dated_tables(history)
    ]
    return {"now": moment_text(history.now) if history.has_times else None, "tables": tables}


def events_of_node(index: TypeIndex, row: int, table: str | None, as_of: Any, page: slice) -> dict[str, Any]:
    moment = None if as_of is None else read_moment(as_of, "as_of")
    history = history_of(index.store, index.session, index.job_id)
    events, total = events_of(history, index.type, row, table=table, as_of=moment, page=page)
    nodes = _nodes_in(index, events)
    answers = [
        event._asdict() | {"time": time_text(event.time), "nodes": [nodes[node] for node in event.nodes]}
        for event in events
    ]
    return {"as_of": moment_text(history.now if moment is None else moment), "events": answers, "total": total}


def time_text(time: float) -> str | None:
    return moment_text(time) if math.isfinite(time) else None


def _nodes_in(index: TypeIndex, events: list[Event]) -> dict[tuple[str, int], dict[str, Any]]:
    rows_by_type: dict[str, set[int]] = defaultdict(set)
    for event in events:
        for node_type, row in event.nodes:
            rows_by_type[node_type].add(row)
    return {
        (node_type, row): {"type": node_type, "node": node.id, "name": node.name}
        for node_type, rows in rows_by_type.items()
        for row, node in index.of_type(node_type).collection.by_position(index.session, np.array(sorted(rows))).items()
    }
