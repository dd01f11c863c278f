"""One attempt at reading an uploaded graph: tables with a mapping, or a graph's own file."""

from contextlib import ExitStack
from typing import Any

from stencil_core import Graph, GraphError
from stencil_core.graph.extension import add_to
from stencil_core.graph.growth import warn_of_earlier
from stencil_core.graph.updating import checked_change
from stencil_core.graph.updating.update import Update
from stencil_service.limits import require_graph_within
from stencil_service.memory import limit_growth
from stencil_service.scheduler import leases
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import GRAPH_FILE, TRANSFORMS_FILE, graph_key
from stencil_service.store.graphs import load_graph, summarise
from stencil_service.store.models import StoredGraph
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms
from stencil_tables import Mapping, Transforms, parse_mapping, read_tables
from worker.runner.outages import through_outages
from worker.tasks.shared.uploads import local_copy, local_tables, read_layer


def run(store: Store, lease: Lease[StoredGraph]) -> None:
    with leases.holding(store, lease) as stored:
        pass
    mapped_bytes = store.artifacts.size(graph_key(stored.id)) if stored.mapping is None else 0
    limit_growth(store.settings.max_parse_bytes + mapped_bytes)
    with ExitStack() as local_copies:
        if stored.mapping is None:
            columns = {"summary": _check_file(store, stored, local_copies)}
        else:
            columns = _read_tables(store, lease, stored, parse_mapping(stored.mapping), local_copies)
    through_outages(store, lambda: leases.succeed(store, lease, **columns))


def _check_file(store: Store, stored: StoredGraph, local_copies: ExitStack) -> dict[str, Any]:
    """Gives the summary. The upload itself is the graph's file, so nothing is written."""
    key = graph_key(stored.id)
    file = store.artifacts.local_path(key) or local_copy(store, key, local_copies).open()
    graph = Graph.load(file, access="map")
    _require_usable(store, graph)
    return summarise(graph) | {"tables": []}


def _read_tables(
    store: Store, lease: Lease[StoredGraph], stored: StoredGraph, mapping: Mapping, local_copies: ExitStack
) -> dict[str, Any]:
    """Write the graph, or the layer, that the tables hold. Gives its columns, with the summary of the whole graph."""
    if stored.parent_id is None:
        reading = read_tables(mapping, local_tables(store, stored, mapping, local_copies))
        reading.graph.warnings.extend(stored.summary["warnings"])  # those that the API found
        _require_usable(store, reading.graph)
        through_outages(store, lambda: _save(store, lease, reading.graph, reading.transforms))
        return {"summary": summarise(reading.graph) | {"tables": reading.counts}}

    earlier = load_graph(store, stored.parent_id, access="lazy")
    layer, reading = read_layer(store, stored, stored.parent_id, earlier, load_transforms(store, stored.parent_id))
    reading.graph.warnings.extend(stored.summary["warnings"])
    if isinstance(layer, Update):
        whole = checked_change(earlier, layer).graph
    else:
        layer.warnings.extend(warn_of_earlier(earlier, layer, reading.listed))
        whole = add_to(earlier, layer)
    _require_usable(store, whole)
    through_outages(store, lambda: _save(store, lease, layer, None))
    return {
        "summary": summarise(whole) | {"tables": reading.counts},
        "listed": reading.listed,
        "removes_nodes": isinstance(layer, Update) and bool(layer.removal.all_nodes),
    }


def _require_usable(store: Store, graph: Graph) -> None:
    require_graph_within(store.settings, graph)
    if not graph.edge_count:
        raise GraphError("The graph is empty: it has no edges. Add at least one.")


def _save(store: Store, lease: Lease[StoredGraph], layer: Graph | Update, transforms: Transforms | None) -> None:
    with store.artifacts.create(lease.key(GRAPH_FILE)) as file:
        layer.save(file)
    if transforms:
        with store.artifacts.create(lease.key(TRANSFORMS_FILE)) as file:
            transforms.save(file)
