"""The attributes and the content of the nodes that queries have asked about lately, kept in the API's memory."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from stencil_core.analysis.content import Content
from stencil_core.graph.attributes import Attributes
from stencil_core.graph.labels import Label
from stencil_service.isolation import isolated
from stencil_service.store.graphs import get_graph, load_graph
from stencil_service.store.jobs import get_job
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms
from stencil_tables import Transforms

_VALUE_BYTES, _DISTINCT_BYTES = 16, 200  # with what filters derive from them


@dataclass(frozen=True)
class ContentIndex:
    content: Content
    labels: Sequence[Label] | None
    transforms: Transforms


def attributes_of(store: Store, session: Session, job_id: str, node_type: str) -> Attributes:
    def load() -> tuple[Attributes, int]:
        graph = get_graph(session, get_job(session, job_id).graph_id)
        if not graph.summary["nodes"][node_type].get("attributes"):
            return {}, _DISTINCT_BYTES
        graph_id = graph.id
        session.close()
        return isolated(store.settings, _load_attributes, graph_id, node_type)

    return store.cache.get(("attributes", job_id, node_type), load)


def content_index_of(store: Store, session: Session, job_id: str, node_type: str) -> ContentIndex:
    session.close()
    key = "content_index", job_id, node_type
    return store.cache.get(key, lambda: isolated(store.settings, _load_content_index, job_id, node_type))


def _load_attributes(store: Store, graph_id: str, node_type: str) -> tuple[Attributes, int]:
    nodes = load_graph(store, graph_id, features=False, access="lazy").nodes[node_type]
    distinct = sum(len(one.values.distinct) for one in nodes.attributes.values() if one.kind != "number")
    return nodes.attributes, _VALUE_BYTES * len(nodes) * len(nodes.attributes) + _DISTINCT_BYTES * distinct


def _load_content_index(store: Store, job_id: str, node_type: str) -> tuple[ContentIndex, int]:
    with store.database.read() as session:
        graph_id = get_job(session, job_id).graph_id
    nodes, transforms = load_graph(store, graph_id).nodes[node_type], load_transforms(store, graph_id)
    content = Content(nodes, has_text=transforms.has_text(node_type))
    return ContentIndex(content, nodes.labels, transforms), content.nbytes
