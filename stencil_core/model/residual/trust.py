"""How far a graph's links are to be trusted beside its features, judged without labels.

At a trust of 1, the head leads the vector. At 0, the vector is the features' principal components, with a trace of the
links that a classifier can find and a search hardly notices.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stencil_core.graph.metapaths import Hop
from stencil_core.graph.relations import Relation
from stencil_core.graph.views import View, build_views
from stencil_core.linalg.tensors.decompositions import principal_axes
from stencil_core.linalg.tensors.group import broadcast, broadcast_number
from stencil_core.linalg.tensors.memory import product
from stencil_core.linalg.tensors.sampling import normal_rows
from stencil_core.linalg.tensors.scaling import sum_in_place
from stencil_core.model.agreement.evidence import Agreement, leading_axes, likeness
from stencil_core.model.agreement.network import operators_of
from stencil_core.model.feature_store import FeatureStore
from stencil_core.model.residual.diffusion import Block
from stencil_core.propagation.random_walk import RandomWalkOperator
from stencil_core.tuning import model as tuning


def link_trust(
    x: FeatureStore[Tensor],
    agreement: Agreement,
    views: list[View],
    walk: RandomWalkOperator,
    generator: torch.Generator,
) -> float:
    """From 0 to 1, given the features `X` and the head's `agreement`.

    Links earn trust as the features bear them out, and as they form communities, which random links do not. A few
    dozen nodes can show neither, so their links are trusted, as are those of a graph with no features.
    """
    node_count = walk.shard.count
    least_trust = 1 - _ramp(node_count, *tuning.NODES_TO_JUDGE_LINKS)
    if x.width == 0 or least_trust == 1:
        return 1.0

    # Features that may be noise cannot be expected to prove the links, so a hint is enough.
    has_hint = agreement.lead > tuning.HINT_OF_LEAD and agreement.likeness > tuning.HINT_OF_LIKENESS
    if agreement.are_features_shapeless and has_hint:
        least_trust = max(least_trust, tuning.TRUST_OF_COMMUNITIES)

    trust = _trust_by_agreement(agreement, x.width, node_count)
    if trust > 0 and all(map(_stays_within_type, views)):
        # The views that go out and back agree even where the links themselves join unlike nodes.
        direct_likeness = _direct_likeness(x, walk, generator)
        if direct_likeness < tuning.CLEAR_LIKENESS:
            trust = min(trust, tuning.TRUST_OF_UNLIKE)
        if direct_likeness < 0:
            return max(trust, least_trust)
    elif agreement.likeness < tuning.CLEAR_LIKENESS:  # a few large groups of random members fool the CCA
        trust = 0.0

    if trust < 1:
        strength = _community_strength(views, x.device, generator)
        trust += tuning.TRUST_OF_COMMUNITIES * _ramp(strength, *tuning.TRUSTED_COMMUNITY_STRENGTH)
    return min(1.0, max(trust, least_trust))


def _stays_within_type(view: View) -> bool:
    return all(hop.step.source_type == hop.step.target_type for hop in view.metapath.hops)


def _trust_by_agreement(agreement: Agreement, width: int, node_count: int) -> float:
    """Agreement must be past chance, and also large enough to matter."""
    # With about as many columns as nodes, the CCA can fit any links at all, so it takes a greater lead.
    freedom = min(1.0, 2 * min(width, tuning.FEWEST_COMPONENTS) / node_count)
    lead = agreement.lead / (1 + tuning.OVERFITTING_LEAD * freedom)
    return min(_ramp(lead, *tuning.TRUSTED_LEAD), _ramp(agreement.correlation, *tuning.TRUSTED_CORRELATION))


def _direct_likeness(x: FeatureStore[Tensor], walk: RandomWalkOperator, generator: torch.Generator) -> float:
    components = leading_axes(walk.shard.sample(x.values).to(x.device))
    sample = _sample_with_neighbours(x @ components, walk, generator)
    return likeness(sample.own, sample.others)


def _ramp(value: float, low: float, high: float) -> float:
    """0 up to `low`, 1 from `high` on, and linear between."""
    return min(1.0, max(0.0, (value - low) / (high - low)))


def _community_strength(views: list[View], device: torch.device, generator: torch.Generator) -> float:
    """How many times more of some noise outlasts a walk in the views than outlasts one over shuffled links.

    Noise is averaged away within a community, but the communities' means remain. The mean and the median must
    both show it: a few loose ends can raise the one, and the faintest of groupings the other.
    """
    rng = np.random.default_rng(0)
    relations = dict.fromkeys(hop.relation for view in views for hop in view.metapath.hops)
    shuffled = {relation: _shuffled(relation, rng) for relation in relations}
    metapaths = []
    for view in views:
        hops = tuple(Hop(shuffled[hop.relation], hop.direction) for hop in view.metapath.hops)
        metapaths.append(replace(view.metapath, hops=hops))
    by_chance = _lasting_variance(build_views(metapaths), device, generator)
    ratios = _lasting_variance(views, device, generator) / by_chance.clamp(min=1e-12)
    return broadcast_number(float(ratios.min()))


def _shuffled(relation: Relation, rng: np.random.Generator) -> Relation:
    """The configuration model: the same degrees, with the edges' ends dealt out at random."""
    matrix = relation.matrix
    parts = matrix.data.copy(), rng.permutation(matrix.indices), matrix.indptr.copy()
    shuffled = sparse.csr_array(parts, shape=matrix.shape)
    shuffled.sum_duplicates()
    return replace(relation, matrix=shuffled, times=None)


def _lasting_variance(views: list[View], device: torch.device, generator: torch.Generator) -> Tensor:
    """The mean and the median, over the nodes, of the squares that are left."""
    operators = operators_of(views, seed=0, device=device, remove_self_loops=False)
    shard = operators[0].shard
    noise = normal_rows(shard.count, tuning.TRUST_NOISE_COLUMNS, generator, device, shard.rows)
    view_counts = torch.stack([operator.connected for operator in operators]).sum(dim=0)
    noise.mul_(view_counts > 0)  # a node with no neighbour would keep all its own
    for _ in range(tuning.COMMUNITY_ROUNDS):
        total = sum_in_place(operator(noise).mul_(operator.connected) for operator in operators)
        noise.lerp_(total.div_(view_counts.clamp(min=1)), 1 - tuning.LAZINESS)

    sample = shard.sample(noise)[shard.sample(view_counts)[:, 0] > 0]
    if len(sample) == 0:
        return sample.new_zeros(2)
    squares = (sample - sample.quantile(0.5, dim=0)).square().sum(dim=1)
    return torch.stack([squares.mean(), squares.median()])


def telling_blocks(own: Block, walk: RandomWalkOperator, weight: float, generator: torch.Generator) -> list[Block]:
    """The directions of the neighbours' mean features that tell of a node's own, be the two alike or opposed.

    They are the canonical variates of `Q Z` against `Z`, the leading components of the features in `own`, whose
    correlations pass chance. Each has the spread of the direction of `Z` that it tells of, times that excess.
    They come as one block of `F`, or as none.
    """
    if not any(hop.direction == "both" for hop in walk.hops):  # nodes that only share far ends are never opposed
        return []
    count = len(own.sample)
    components = leading_axes(own.sample)
    values = product(own.values, components)
    z, diffused, neighbours = _sample_with_neighbours(values, walk, generator)

    own_whitener = _whitener(z)
    neighbour_whitener = _whitener(neighbours)
    cross = (z @ own_whitener).T @ (neighbours @ neighbour_whitener) / count
    own_directions, correlations, neighbour_directions = map(broadcast, torch.linalg.svd(cross))
    chance = tuning.LEAD_OVER_CHANCE * 2 * (len(cross) / count) ** 0.5  # a margin over a random matrix's norm
    excess = (correlations.square() - chance**2).clamp(min=0).sqrt()
    kept = int(excess.count_nonzero())
    if kept == 0:
        return []

    spreads = (z.T @ (z @ own_whitener @ own_directions) / count).norm(dim=0)
    variates = (neighbour_whitener @ neighbour_directions.T * excess * spreads)[:, :kept]
    scale = weight * own.scale
    block = Block(
        source=own.source,
        round=1,
        scale=scale,
        sample=diffused @ variates * scale,
        values=product(values, variates),
        axes=components @ variates,
    )
    return [block]


class _Sample(NamedTuple):
    own: Tensor
    """Some rows of `Z`."""
    diffused: Tensor
    """Those of `Q Z`."""
    others: Tensor
    """Likewise, less the share of a node's own row that walks bring back to it, which tells nothing."""


def _sample_with_neighbours(z: Tensor, walk: RandomWalkOperator, generator: torch.Generator) -> _Sample:
    shard = walk.shard
    noise = normal_rows(shard.count, tuning.TRUST_NOISE_COLUMNS, generator, shard.device, shard.rows)
    return_probability = (walk.at(shard.sample, noise) * shard.sample(noise)).mean()
    own = shard.sample(z)
    diffused = walk.at(shard.sample, z)
    return _Sample(own, diffused, others=diffused - return_probability * own)


def _whitener(rows: Tensor) -> Tensor:
    """`W`, so that `rows W` has uncorrelated columns with a variance of 1, or less where the rows hardly vary."""
    axes = principal_axes(rows, rows.shape[1])
    variances = (rows @ axes).var(dim=0)
    return axes * (variances + tuning.HEAD_RIDGE * variances.max() + 1e-12).rsqrt()
