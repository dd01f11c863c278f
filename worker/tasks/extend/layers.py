"""Applies a job's layer to its parent's graph, and holds it to what the job's name has forgotten."""

from dataclasses import dataclass, field, replace

from stencil_core import Graph
from stencil_core.errors import quote
from stencil_core.graph.columns import rows_of, take
from stencil_core.graph.growth import grown
from stencil_core.graph.updating import Change, change_of, without_nodes
from stencil_core.graph.updating.update import Update
from stencil_service.names.forgotten import Forgotten, forgotten_of, warnings_without
from stencil_service.names.queue import entry_row
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import GRAPH_FILE
from stencil_service.store.graphs import file_key, get_graph, load_graph, load_layer, require_read
from stencil_service.store.models import Job
from stencil_service.store.store import Store


@dataclass(frozen=True)
class Applied:
    earlier: Graph
    change: Change
    forgets: dict[str, list[str]] = field(default_factory=dict)
    """By type, the ids of the nodes that the user has asked to remove."""
    relists: dict[str, list[str]] = field(default_factory=dict)
    """Those of forgotten nodes that the user has listed again."""


def apply_layer(store: Store, lease: Lease[Job], job: Job) -> Applied:
    with store.database.read() as session:
        stored = require_read(get_graph(session, job.graph_id))
        forgotten = forgotten_of(session, job.name)
        # A later pin may have restored a node that it lists, but a training between the two goes by this entry.
        entry = entry_row(session, job.id)
        forgotten_before = forgotten_of(session, job.name, up_to=entry.number) if entry else forgotten
    assert stored.parent_id is not None
    earlier = load_graph(store, stored.parent_id, access="lazy")
    sent = load_layer(store, stored)
    layer = without_forgotten(sent, stored.listed, forgotten, earlier)
    if layer is not sent:  # the job's graph is loaded from this file, which must not keep their ids either
        with store.artifacts.replacing(file_key(stored), temporary=lease.key(GRAPH_FILE)) as file:
            layer.save(file)

    forgets = layer.removal.nodes if isinstance(layer, Update) else {}
    relists = {}
    for node_type, nodes in _graph_of(layer).nodes.items():
        removed = set(forgets.get(node_type, ()))
        relists[node_type] = [
            node
            for node in nodes.ids
            if node in removed or forgotten.has(node_type, node) or forgotten_before.has(node_type, node)
        ]
    return Applied(earlier, change_by(earlier, layer), forgets, relists)


def change_by(earlier: Graph, layer: Graph | Update) -> Change:
    if isinstance(layer, Graph):
        return Change.of_growth(earlier, grown(earlier, layer))
    removed = {node_type: ids for node_type, ids in layer.removal.nodes.items() if node_type in earlier.nodes}
    return change_of(earlier, replace(layer, removal=replace(layer.removal, nodes=removed)))


def without_forgotten(
    layer: Graph | Update, listed: dict[str, int] | None, forgotten: Forgotten, earlier: Graph
) -> Graph | Update:
    """Without the forgotten nodes that it does not list, and their edges. It is the same object if it has none."""
    if listed is None:  # an earlier release did not note which it lists
        return layer
    graph = _graph_of(layer)
    unwanted = {}
    for node_type, rows in forgotten.rows_in(graph).items():
        rows = rows[rows >= listed.get(node_type, 0)]
        ids = take(graph.nodes[node_type].ids, rows)
        present = rows_of(earlier.nodes[node_type].ids, ids) if node_type in earlier.nodes else {}
        rows = rows[[node not in present for node in ids]]
        if len(rows):
            unwanted[node_type] = rows
    if not unwanted:
        return layer

    warnings = warnings_without(graph, unwanted)
    for node_type, rows in unwanted.items():
        warnings.append(
            f"Its edges name {len(rows):,} forgotten {quote(node_type)} nodes, and those edges are left out. "
            "To bring such a node back, list it among the nodes."
        )
    graph = replace(without_nodes(graph, unwanted), warnings=warnings)
    return replace(layer, graph=graph) if isinstance(layer, Update) else graph


def _graph_of(layer: Graph | Update) -> Graph:
    return layer.graph if isinstance(layer, Update) else layer
