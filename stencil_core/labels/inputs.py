"""A predictor's inputs that come from no label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.graph.graph import Graph
from stencil_core.graph.views import transitions_along
from stencil_core.labels.operators import Operators
from stencil_core.linalg.tensors.decompositions import principal_axes
from stencil_core.linalg.tensors.memory import empty, product, row_blocks, side_by_side
from stencil_core.linalg.tensors.sampling import sample
from stencil_core.linalg.tensors.scaling import total_variance
from stencil_core.linalg.tensors.sparse import SparseChain
from stencil_core.model.agreement.features import FeatureTransform
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.feature_store import FeatureStore
from stencil_core.model.residual.ranks import quantiles_of, with_normal_scores
from stencil_core.tuning import labels as tuned


class NodeInputs(NamedTuple):
    values: Tensor
    """`[nodes, width]` on the host, in half precision, with centred columns."""
    for_trees: NDArray[np.intp]
    """The columns that trees are given."""
    own: NDArray[np.intp]
    """Those of them that are the node's own features."""


def node_inputs(
    graph: Graph, node_type: str, vectors: NDArray[np.float32], operators: Operators, device: torch.device
) -> NodeInputs:
    blocks, for_trees, own, start = [], [], np.empty(0, dtype=np.intp), 0
    for block, kept, is_own in _blocks(graph, node_type, vectors, operators, device):
        variance = total_variance(sample(block)) / block.shape[1]
        # A wide block's columns are made smaller, or it would drown a narrow one.
        scale = min(1, tuned.OWN_TREE_COLUMNS / block.shape[1]) ** 0.5 / max(variance, 1e-12) ** 0.5
        blocks.append(empty(*block.shape, device=CPU, dtype=torch.float16))
        mean = block.mean(dim=0)
        for rows in row_blocks(len(block), block.shape[1], block.device):
            blocks[-1][rows] = (block[rows] - mean).mul_(scale).clamp_(-100, 100)
        for_trees.append(start + np.arange(min(kept, block.shape[1])))
        own, start = for_trees[-1] if is_own else own, start + block.shape[1]
    return NodeInputs(side_by_side(blocks), np.concatenate(for_trees), own)


def _blocks(
    graph: Graph, node_type: str, vectors: NDArray[np.float32], operators: Operators, device: torch.device
) -> Iterator[tuple[Tensor, int, bool]]:
    """Each block, how many of its first columns trees get, and whether it is the node's own features."""
    yield torch.as_tensor(np.require(vectors, requirements="W"), device=device), tuned.TREE_COLUMNS, False
    yield (degrees := operators.joint.log_degrees), tuned.OWN_TREE_COLUMNS, False
    yield operators.joint(degrees), tuned.TREE_COLUMNS, False
    if (own := _features(graph, node_type, tuned.OWN_COLUMNS, device)) is not None:
        x, numbers = own
        yield x, numbers + tuned.OWN_TREE_COLUMNS, True
        if 0 < numbers <= tuned.OWN_TREE_COLUMNS:
            table = FeatureStore(x[:, :numbers], device)
            yield with_normal_scores(table, quantiles_of(sample(table.values))).values[:, numbers:], 0, False
        near = x
        for width in tuned.ROUND_COLUMNS:
            yield (
                (near := operators.joint(near[:, :width])),
                min(numbers, tuned.OWN_TREE_COLUMNS) + tuned.TREE_COLUMNS,
                False,
            )
        for operator in *operators.relations, *operators.paths:
            yield operator(x[:, : tuned.OPERATOR_COLUMNS]), tuned.TREE_COLUMNS, False
    others = [hop for hop in operators.hops if hop.direction != "both"]
    for hop in [hop for hop in others if graph.nodes[hop.step.target_type].features is not None][
        : tuned.MOST_RELATIONS
    ]:
        if (theirs := _features(graph, hop.step.target_type, tuned.ROUND_COLUMNS[-1], device)) is not None:
            yield SparseChain(transitions_along([hop]), device) @ theirs[0], tuned.TREE_COLUMNS, False


def _features(graph: Graph, node_type: str, rank: int, device: torch.device) -> tuple[Tensor, int] | None:
    """The scaled numbers and then the words' principal components, largest first; and how many are numbers."""
    if (features := graph.nodes[node_type].features) is None:
        return None
    kinds = graph.nodes[node_type].column_kinds
    transform = FeatureTransform.fit(features, rank, seeded(CPU, 0, Use.SVD), device, kinds)
    if not transform.is_informative:
        return None
    x, numbers = transform(features, device), transform.output_width - transform.word_components.shape[1]
    if (words := x[:, numbers:]).shape[1]:
        x = side_by_side([x[:, :numbers], product(words, principal_axes(sample(words), rank))])
    return x, numbers
