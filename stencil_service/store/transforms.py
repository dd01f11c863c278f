"""A graph's fitted transforms. They are apart from `graphs`, so that a worker's own process loads no PyArrow."""

from stencil_service.store.artifacts import TRANSFORMS_FILE, attempt_key
from stencil_service.store.graphs import from_layers
from stencil_service.store.models import StoredGraph
from stencil_service.store.store import Store
from stencil_tables import Transforms


def load_transforms(store: Store, graph_id: str) -> Transforms:
    """What made the graph's features, if it came as tables; otherwise they are empty."""

    def read(layers: list[StoredGraph]) -> Transforms:
        whole = layers[0]
        if whole.mapping is None:
            return Transforms()
        with store.artifacts.open(attempt_key("graph", whole.id, whole.attempt, TRANSFORMS_FILE)) as file:
            return Transforms.load(file)

    return from_layers(store, graph_id, read)
