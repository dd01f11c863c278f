"""One attempt at reading an uploaded graph: tables with a mapping, or a graph's own file."""

import shutil
from contextlib import ExitStack
from pathlib import Path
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
from stencil_service.store.artifacts import GRAPH_FILE, TRANSFORMS_FILE, graph_key, upload_key
from stencil_service.store.graphs import load_graph, summarise
from stencil_service.store.models import StoredGraph
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms
from stencil_tables import Mapping, Transforms, parse_mapping, read_tables
from stencil_tables.sources.files import scratch_file
from worker.runner.outages import through_outages

_COPY_BYTES = 2**22


def run(store: Store, lease: Lease[StoredGraph]) -> None:
    with leases.holding(store, lease) as stored:
        pass
    mapped_bytes = store.artifacts.size(graph_key(stored.id)) if stored.mapping is None else 0
    limit_growth(store.settings.max_parse_bytes + mapped_bytes)
    with ExitStack() as local_copies:
        if stored.mapping is None:
            summary = _check_file(store, stored, local_copies)
        else:
            summary = _read_tables(store, lease, stored, parse_mapping(stored.mapping), local_copies)
    through_outages(store, lambda: leases.succeed(store, lease, summary=summary))


def _check_file(store: Store, stored: StoredGraph, local_copies: ExitStack) -> dict[str, Any]:
    """Gives the summary. The upload itself is the graph's file, so nothing is written."""
    key = graph_key(stored.id)
    path = store.artifacts.local_path(key) or _local_copy(store, key, local_copies)
    graph = Graph.load(path, access="map")
    _require_usable(store, graph)
    return summarise(graph) | {"tables": []}


def _read_tables(
    store: Store, lease: Lease[StoredGraph], stored: StoredGraph, mapping: Mapping, local_copies: ExitStack
) -> dict[str, Any]:
    """Write the graph, or the layer, that the tables hold. Gives the summary of the whole graph."""
    files = {}
    for number, name in enumerate(mapping.files):
        files[name] = _local_copy(store, upload_key(stored.id, number), local_copies)
    # An extension or an update is encoded as the first upload was, and its rows may name earlier nodes.
    transforms = load_transforms(store, stored.parent_id) if stored.parent_id else None
    earlier = load_graph(store, stored.parent_id, access="lazy") if stored.parent_id else None
    reading = read_tables(mapping, files, transforms=transforms, earlier=earlier, is_update=stored.is_update)
    reading.graph.warnings.extend(stored.summary["warnings"])  # those that the API found

    layer: Graph | Update
    if earlier is None:
        layer = reading.graph
        whole = reading.graph
    elif stored.is_update:
        with store.artifacts.open(upload_key(stored.id, len(files))) as file:  # which follows the last table
            removal = Update.load(file).removal
        layer = reading.as_update(removal)
        whole = checked_change(earlier, layer).graph
    else:
        layer = reading.graph
        layer.warnings.extend(warn_of_earlier(earlier, layer, reading.listed))
        whole = add_to(earlier, layer)
    _require_usable(store, whole)

    own_transforms = reading.transforms if earlier is None else None
    through_outages(store, lambda: _save(store, lease, layer, own_transforms))
    return summarise(whole) | {"tables": reading.counts}


def _local_copy(store: Store, key: str, local_copies: ExitStack) -> Path:
    path = local_copies.enter_context(scratch_file())
    with store.artifacts.open(key) as file, path.open("wb") as copy:
        shutil.copyfileobj(file, copy, _COPY_BYTES)
    return path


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
