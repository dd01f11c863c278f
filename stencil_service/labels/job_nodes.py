"""What fitting a label set needs of a job, be it stored or still in a worker's memory."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, Self

from stencil_core import Graph
from stencil_core.analysis.search import Rows, Vectors
from stencil_core.graph.columns import rows_of
from stencil_service.store.graphs import get_graph, latest_time, load_graph
from stencil_service.store.jobs import get_job
from stencil_service.store.results.collections import collections_of
from stencil_service.store.store import Store

_CACHED_BYTES = 200


class JobNodes(NamedTuple):
    rows_of: Callable[[str, Collection[str]], Mapping[str, int]]
    """Those of the ids that the job has vectors for."""
    read: Callable[[str, Rows], Vectors]
    now: float | None
    """The moment of its graph's latest row, if that has times."""

    @classmethod
    def of_graph(cls, graph: Graph, node_types: Collection[str], read: Callable[[str, Rows], Vectors]) -> Self:
        def find(node_type: str, ids: Collection[str]) -> Mapping[str, int]:
            return rows_of(graph.nodes[node_type].ids, ids) if node_type in node_types else {}

        return cls(find, read, latest_time(graph))

    @classmethod
    def of_stored(cls, store: Store, job_id: str) -> Self:
        with store.database.read() as session:
            job = get_job(session, job_id)
            collections = collections_of(store, session, job)

        def find(node_type: str, ids: Collection[str]) -> Mapping[str, int]:
            if node_type not in collections:
                return {}
            with store.database.read() as session:
                return {node: row.position for node, row in collections[node_type].by_id(session, ids).items()}

        def read(node_type: str, rows: Rows) -> Vectors:
            return collections[node_type].stream_vectors(rows)

        return cls(find, read, now_of(store, job.graph_id))


def now_of(store: Store, graph_id: str) -> float | None:
    with store.database.read() as session:
        summary = get_graph(session, graph_id).summary

    def read_from_graph() -> tuple[float | None, int]:
        return latest_time(load_graph(store, graph_id, features=False, access="lazy")), _CACHED_BYTES

    # An earlier release did not note it.
    now: float | None = summary["now"] if "now" in summary else store.cache.get(("now", graph_id), read_from_graph)
    return now
