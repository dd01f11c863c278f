"""One attempt at reading an uploaded graph: tables with a mapping, or a graph's own file."""

import shutil
from contextlib import ExitStack
from pathlib import Path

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
from stencil_tables import Transforms, parse_mapping, read_tables
from stencil_tables.sources.files import scratch_file
from worker.runner.outages import through_outages


def run(store: Store, lease: Lease[StoredGraph]) -> None:
    with leases.holding(store, lease) as stored:
        pass
    mapped = store.artifacts.size(graph_key(stored.id)) if stored.mapping is None else 0
    limit_growth(store.settings.max_parse_bytes + mapped)
    with ExitStack() as stack:

        def local_copy(key: str) -> Path:
            path = stack.enter_context(scratch_file())
            with store.artifacts.open(key) as file, path.open("wb") as copy:
                shutil.copyfileobj(file, copy, 2**22)
            return path

        if stored.mapping is None:
            key = graph_key(stored.id)
            graph, tables = Graph.load(store.artifacts.local_path(key) or local_copy(key), access="map"), []
            _require_usable(store, graph)
        else:
            mapping = parse_mapping(stored.mapping)
            files = {name: local_copy(upload_key(stored.id, number)) for number, name in enumerate(mapping.files)}
            transforms = load_transforms(store, stored.parent_id) if stored.parent_id else None
            earlier = load_graph(store, stored.parent_id, access="lazy") if stored.parent_id else None
            reading = read_tables(mapping, files, transforms=transforms, earlier=earlier, is_update=stored.is_update)
            graph, tables = reading.graph, reading.counts
            graph.warnings.extend(stored.summary["warnings"])
            layer: Graph | Update = graph
            if earlier and stored.is_update:
                with store.artifacts.open(upload_key(stored.id, len(files))) as file:
                    layer = reading.as_update(Update.load(file).removal)
                graph = checked_change(earlier, layer).graph
            elif earlier:
                graph.warnings.extend(warn_of_earlier(earlier, graph, reading.listed))
                graph = add_to(earlier, graph)
            _require_usable(store, graph)
            through_outages(store, lambda: _save(store, lease, layer, None if earlier else reading.transforms))
    through_outages(store, lambda: leases.succeed(store, lease, summary=summarise(graph) | {"tables": tables}))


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
