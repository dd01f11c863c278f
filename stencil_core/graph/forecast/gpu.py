"""What a fit holds on a GPU. It has no scratch file there, so all of this must fit at once."""

from typing import NamedTuple

from stencil_core.config import Config
from stencil_core.graph.forecast.sizes import GraphSize
from stencil_core.graph.graph import Graph
from stencil_core.tuning import costs
from stencil_core.tuning.labels import LABEL_COLUMNS, OWN_COLUMNS
from stencil_core.tuning.model import (
    DIFFUSED_COLUMNS,
    FEWEST_COMPONENTS,
    GPU_BLOCK_VALUES,
    STRUCTURE_COLUMNS,
    WIDEST_UNREDUCED,
)


class GpuMemory(NamedTuple):
    """In bytes."""

    whole: int
    streamed: int
    """With the features left on the host."""


def vectors_gpu_memory(graph: Graph, size: GraphSize, config: Config, step_bytes: float) -> GpuMemory:
    """`step_bytes` is what one training step holds."""
    if config.method == "paper":
        own = size.own
        entries = own.entries if own else size.nodes * STRUCTURE_COLUMNS
        is_sparse = own is not None and not own.is_dense
        streamable_floats = 2 * entries if is_sparse else entries
        kept_columns = 0
    else:
        width = sum(_prepared_width(source.width, is_dense=source.is_dense) for source in size.sources)
        # The components that are diffused stay on the device. Narrow features are their own.
        kept_columns = min(width, DIFFUSED_COLUMNS)
        streamable_floats = size.nodes * width if width > DIFFUSED_COLUMNS else 0
    columns = kept_columns + (size.views + costs.GPU_SPARE_VECTORS) * config.dimensions
    streamed = _held_bytes(size.nodes, columns, size.edges + 2 * graph.edge_count) + step_bytes
    return GpuMemory(whole=round(streamed + streamable_floats * costs.FLOAT_BYTES), streamed=round(streamed))


def predictor_gpu_memory(graph: Graph, node_type: str, dimensions: int) -> GpuMemory:
    """A predictor makes its inputs a block at a time, and keeps them on the host."""
    nodes = graph.nodes[node_type]
    features = 0 if nodes.features is None else min(nodes.features.shape[1], 2 * OWN_COLUMNS)
    columns = max(dimensions + 3 * features, LABEL_COLUMNS)
    # It walks all relations together, each by itself, and the metapaths, and each walk goes both ways.
    size = round(_held_bytes(len(nodes), columns, 6 * graph.edge_count))
    return GpuMemory(whole=size, streamed=size)


def _prepared_width(width: int, *, is_dense: bool) -> int:
    return width if is_dense and width <= WIDEST_UNREDUCED else min(width, FEWEST_COMPONENTS)


def _held_bytes(nodes: int, columns: float, edges: int) -> float:
    floats = nodes * columns
    temporaries = costs.GPU_TEMPORARIES * min(floats, GPU_BLOCK_VALUES)
    return costs.GPU_LEAST_BYTES + (floats + temporaries) * costs.FLOAT_BYTES + edges * costs.GPU_EDGE_BYTES
