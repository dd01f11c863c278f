"""A predictor's inputs that come from no label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.graph.graph import Graph
from stencil_core.graph.views import transitions_along
from stencil_core.labels.operators import Operator, Operators
from stencil_core.linalg.tensors.decompositions import principal_axes
from stencil_core.linalg.tensors.memory import contiguous, copy_of, empty, product, row_blocks, side_by_side
from stencil_core.linalg.tensors.sampling import sample
from stencil_core.linalg.tensors.scaling import total_variance
from stencil_core.linalg.tensors.sparse import SparseChain
from stencil_core.model.agreement.features import FeatureTransform
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.feature_store import FeatureStore
from stencil_core.model.residual.ranks import quantiles_of, with_normal_scores
from stencil_core.tuning import labels as tuned


class _Scaling(NamedTuple):
    mean: Tensor
    factor: float


class NodeInputs(NamedTuple):
    blocks: list[Tensor]
    """Each is `[nodes, columns]` on the host, in half precision, with centred columns. Joining would copy them."""
    for_trees: NDArray[np.intp]
    """The columns that trees are given."""
    own: NDArray[np.intp]
    """Those of them that are the node's own features."""
    scalings: list[_Scaling]
    """Of each block."""

    def at(self, rows: NDArray[np.intp]) -> Tensor:
        """`[rows, all columns]`"""
        index = torch.tensor(rows)
        joined = empty(len(rows), sum(block.shape[1] for block in self.blocks), device=CPU, dtype=torch.float16)
        for part in row_blocks(len(rows), joined.shape[1], CPU):
            torch.cat([block.index_select(0, index[part]) for block in self.blocks], dim=1, out=joined[part])
        return joined


class _Block(NamedTuple):
    """Some columns of the inputs, the most telling first."""

    values: Tensor
    tree_columns: int
    """How many of them trees are given."""
    is_own: bool = False
    """Whether they are the node's own features."""


def node_inputs(
    graph: Graph,
    node_type: str,
    vectors: NDArray[np.float32],
    operators: Operators,
    device: torch.device,
    scaled_like: NodeInputs | None = None,
) -> NodeInputs:
    parts: list[Tensor] = []
    scalings = []
    for_trees = []
    own = np.empty(0, dtype=np.intp)
    start = 0
    for block in _blocks(graph, node_type, vectors, operators, device):
        width = block.values.shape[1]
        tree_columns = start + np.arange(min(block.tree_columns, width))
        scaling = scaled_like.scalings[len(parts)] if scaled_like else _scaling_of(block.values)
        scalings.append(scaling)
        parts.append(_standardised(block.values, scaling))
        for_trees.append(tree_columns)
        if block.is_own:
            own = tree_columns
        start += width
        del block  # before the next is computed
    return NodeInputs(parts, np.concatenate(for_trees), own, scalings)


def _scaling_of(block: Tensor) -> _Scaling:
    """It centres each column, and scales the block as a whole."""
    width = block.shape[1]
    variance = total_variance(sample(block)) / width
    # A wide block's columns are made smaller, or it would drown a narrow one.
    factor = min(1, tuned.OWN_TREE_COLUMNS / width) ** 0.5 / max(variance, 1e-12) ** 0.5
    return _Scaling(block.mean(dim=0), factor)


def _standardised(block: Tensor, scaling: _Scaling) -> Tensor:
    """In half precision, on the host."""
    standardised = empty(*block.shape, device=CPU, dtype=torch.float16)
    for rows in row_blocks(len(block), block.shape[1], block.device):
        standardised[rows] = (block[rows] - scaling.mean).mul_(scaling.factor).clamp_(-100, 100)
    return standardised


def _blocks(
    graph: Graph, node_type: str, vectors: NDArray[np.float32], operators: Operators, device: torch.device
) -> Iterator[_Block]:
    """One at a time, so that few are ever held in full precision."""
    yield _Block(torch.as_tensor(np.require(vectors, requirements="W"), device=device), tuned.TREE_COLUMNS)

    degrees = operators.joint.log_degrees
    yield _Block(degrees, tuned.OWN_TREE_COLUMNS)
    yield _Block(operators.joint(degrees), tuned.TREE_COLUMNS)

    yield from _own_feature_blocks(graph, node_type, operators, device)

    # The mean features of neighbours of other types.
    to_other_types = [hop for hop in operators.hops if hop.direction != "both"]
    to_features = [hop for hop in to_other_types if graph.nodes[hop.step.target_type].features is not None]
    for hop in to_features[: tuned.MOST_RELATIONS]:
        theirs = _features(graph, hop.step.target_type, tuned.ROUND_COLUMNS[-1], device)
        if theirs is not None:
            yield _Block(SparseChain(transitions_along([hop]), device) @ theirs[0], tuned.TREE_COLUMNS)


def _own_feature_blocks(graph: Graph, node_type: str, operators: Operators, device: torch.device) -> Iterator[_Block]:
    """The features, the normal scores of the numbers among them, and their means over the node's surroundings."""
    own = _features(graph, node_type, tuned.OWN_COLUMNS, device)
    if own is None:
        return
    x, number_count = own
    del own
    yield _Block(x, number_count + tuned.OWN_TREE_COLUMNS, is_own=True)

    if 0 < number_count <= tuned.OWN_TREE_COLUMNS:
        numbers = FeatureStore(x[:, :number_count], device)
        with_scores = with_normal_scores(numbers, quantiles_of(sample(numbers.values)))
        yield _Block(with_scores.values[:, number_count:], tree_columns=0)  # trees go by rank anyway

    leading = copy_of(x[:, : tuned.OPERATOR_COLUMNS])
    for width in tuned.ROUND_COLUMNS:
        x = contiguous(x[:, :width])
        operators.joint.lazy_step(x, laziness=0)  # in place, since fresh memory costs more than the product
        yield _Block(x, min(number_count, tuned.OWN_TREE_COLUMNS) + tuned.TREE_COLUMNS)
    del x
    apart: list[Operator] = [*operators.relations, *operators.paths]
    for operator in apart:
        yield _Block(operator(leading), tuned.TREE_COLUMNS)


def _features(graph: Graph, node_type: str, rank: int, device: torch.device) -> tuple[Tensor, int] | None:
    """The scaled numbers and then the words' principal components, largest first; and how many are numbers."""
    features = graph.nodes[node_type].features
    if features is None:
        return None
    kinds = graph.nodes[node_type].column_kinds
    transform = FeatureTransform.fit(features, rank, seeded(CPU, 0, Use.SVD), device, kinds)
    if not transform.is_informative:
        return None
    x = transform(features, device)
    number_count = transform.output_width - transform.word_components.shape[1]
    words = x[:, number_count:]
    if words.shape[1]:
        components = product(words, principal_axes(sample(words), rank))
        x = side_by_side([x[:, :number_count], components])
    return x, number_count
