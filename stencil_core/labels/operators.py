"""The ways in which features and labels reach a node from those around it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, Metapath
from stencil_core.graph.relations import UNNAMED, Relation
from stencil_core.graph.views import transitions_along
from stencil_core.linalg.sparse import row_lengths
from stencil_core.linalg.tensors.memory import empty_like
from stencil_core.linalg.tensors.sparse import SparseChain
from stencil_core.propagation.random_walk import RandomWalkOperator, hops_of
from stencil_core.tuning import labels as tuned

Operator: TypeAlias = Callable[[Tensor], Tensor]


class Operators:
    def __init__(
        self,
        graph: Graph,
        node_type: str,
        metapaths: Sequence[Metapath],
        device: torch.device,
        moment: float | None = None,
    ) -> None:
        """With a `moment`, they are the same operators, over only the edges that were there then."""
        then = graph if moment is None else graph.as_of(moment, keep_nodes=True)
        relations = {relation.edge_type: relation for relation in then.relations}

        def as_then(hops: Sequence[Hop]) -> list[Hop]:
            return [Hop(relations[hop.relation.edge_type], hop.direction) for hop in hops]

        present_hops = sorted(hops_of(graph, node_type), key=lambda hop: -hop.relation.matrix.nnz)
        self.hops = as_then(present_hops)
        self.joint = RandomWalkOperator(self.hops or [_staying(graph, node_type)], device)
        """The walk over all relations."""
        apart = self.hops[: tuned.MOST_RELATIONS] if len(self.hops) > 1 else []
        self.relations = [RandomWalkOperator([hop], device) for hop in apart]
        longer = [path.hops for path in metapaths if path.target_type == node_type and len(path.hops) > 2]
        paths = [as_then(hops) for hops in [*longer[: tuned.MOST_METAPATHS], *_directions(present_hops)]]
        self.paths: list[Operator] = [SparseChain(transitions_along(hops), device).__matmul__ for hops in paths]
        """The job's longer metapaths, and single hops with and against the arrows."""

    def diffusions(self, z: Tensor, label_count: int) -> Iterator[Tensor]:
        """What labels are spread by, the most useful first."""
        one_step = self.joint(z)
        yield one_step
        two_steps = self.joint(one_step)
        yield two_steps
        far_rounds = self.rounds(self.joint, label_count, tuned.FAR_ROUNDS)
        yield _summed_rounds(self.joint, two_steps, max(1, far_rounds - 2))
        for relation in self.relations:
            yield _summed_rounds(relation, z, self.rounds(relation, label_count, tuned.RELATION_ROUNDS))
        for operator in self.paths:
            yield operator(z)

    def rounds(self, walk: RandomWalkOperator, label_count: int, most: int) -> int:
        """A large set's labels are spread only until most nodes reach plenty. A sparse graph takes all rounds."""
        if label_count <= tuned.MOST_TRAINED:
            return most
        labelled_share = label_count / len(walk.is_linked)
        fan_out = min(self._fan_outs[hop] for hop in walk.hops)
        return next((k for k in range(1, most) if labelled_share * fan_out**k >= tuned.PLENTY_OF_LABELS), most)

    @cached_property
    def _fan_outs(self) -> dict[Hop, float]:
        return {hop: _fan_out(hop) for hop in self.joint.hops}

    @property
    def diffusion_count(self) -> int:
        return 3 + len(self.relations) + len(self.paths)


def _directions(hops: list[Hop]) -> Iterator[tuple[Hop]]:
    """Both ways along the largest relations within the type, where those differ."""
    within = [hop.relation for hop in hops if hop.direction == "both"][: tuned.MOST_DIRECTED]
    for relation in within:
        if (relation.matrix - relation.matrix.T).count_nonzero():
            yield (Hop(relation, "forward"),)
            yield (Hop(relation, "backward"),)


def _staying(graph: Graph, node_type: str) -> Hop:
    """For a type with no edges, on which a walk stays where it is."""
    loops = sparse.eye_array(len(graph.nodes[node_type]), format="csr")
    return Hop(Relation(node_type, UNNAMED, node_type, loops), "both")


def _fan_out(hop: Hop) -> float:
    """How many nodes one step reaches, by the lower quartile, so that no hub decides it."""
    degrees = row_lengths(hop.matrix())
    if hop.direction == "both":
        return float(np.quantile(degrees, 0.25))
    far_degrees = row_lengths(hop.reverse.matrix())
    of_an_edge = np.quantile(far_degrees, 0.25, weights=far_degrees + 1e-9, method="inverted_cdf")
    return float(np.quantile(degrees, 0.25) * (of_an_edge - 1))


def _summed_rounds(operator: Operator, z: Tensor, rounds: int) -> Tensor:
    """`Σ_k (1 − α) αᵏ Pᵏ⁺¹ z`, as in personalised PageRank."""
    total = empty_like(z).zero_()
    for k in range(rounds):
        z = operator(z)
        total.add_(z, alpha=(1 - tuned.ROUND_DECAY) * tuned.ROUND_DECAY**k)
    return total
