"""What speaks for each metapath, without labels: whether its neighbours are alike by evidence from elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.extent import Extent, measure_view
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Metapath
from stencil_core.graph.routes import feature_routes
from stencil_core.graph.traits import COLUMNS, Traits, feature_traits, position_traits, spread
from stencil_core.graph.views import View, build_view, transitions_along
from stencil_core.graph.walks import Walks, sample_walks

_CHANCE = 0.03  # what random links may reach by luck, among a few thousand nodes
_SAMPLE = 2000
_TWIN_LIKENESS = 0.75
_NESTED_TWIN_LIKENESS = 0.6  # where one metapath walks all the relations of the other
_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Evidence:
    """For one metapath. An agreement is a correlation between nodes and the mean of their neighbours."""

    name: str
    extent: Extent
    linked: NDArray[np.bool_]
    is_uniform: bool
    """Whether it joins all nodes alike, and so tells none apart."""
    twins: frozenset[str]
    """The metapaths that place the nodes much as it does."""
    by_features: float | None
    """None where there are no features, or they bear out no metapath."""
    by_views: float | None
    """None where no other metapath can judge it."""

    @property
    def agreement(self) -> float:
        known = [value for value in (self.by_features, self.by_views) if value is not None]
        mean = sum(known) / max(len(known), 1)
        return mean if mean > _CHANCE else 0.0


def gather_evidence(graph: Graph, metapaths: Sequence[Metapath]) -> list[Evidence]:
    rng = np.random.default_rng(0)
    extents, linked, walks = [], [], []
    # Each view is built twice, so that only one is held at a time.
    for view in map(build_view, metapaths):
        extents.append(measure_view(view))
        linked.append(view.linked)
        walks.append(sample_walks(view, rng))
    by_features = _judge_by_features(graph, view, walks, rng)

    count = len(view.linked)
    noise, rows = rng.standard_normal((count, COLUMNS), dtype=np.float32), rng.permutation(count)[:_SAMPLE]
    agreements, positions = [], []
    for view in map(build_view, metapaths):
        traits = position_traits(view, noise)
        agreements.append([_agreement(some, traits) for some in walks])
        positions.append(traits[rows])
    twins, are_variants = _compare(metapaths, positions)
    by_views = _judge_by_views(np.array(agreements), twins, are_variants, np.array([e.coverage for e in extents]))
    return [
        Evidence(
            metapath.name,
            extents[number],
            linked[number],
            is_uniform=not positions[number].any() and extents[number].neighbours > _NEARLY_ALL * (count - 1),
            twins=frozenset(
                metapaths[other].name for other in np.flatnonzero(twins[number]).tolist() if other != number
            ),
            by_features=by_features[number],
            by_views=by_views[number],
        )
        for number, metapath in enumerate(metapaths)
    ]


def _judge_by_features(
    graph: Graph, view: View, walks: list[Walks], rng: np.random.Generator
) -> Sequence[float | None]:
    """By the nearest type whose features bear out any of the views."""
    for kind, route in feature_routes(graph, [view.metapath]).items():
        if (features := graph.nodes[kind].features) is not None:
            traits = spread(transitions_along(route), feature_traits(features, rng))
            agreements = [_agreement(some, traits) for some in walks]
            if max(agreements) > _CHANCE:
                return agreements
    return [None] * len(walks)


def _compare(metapaths: Sequence[Metapath], positions: list[Traits]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each pair: whether they are twins, and whether they walk the same relations."""
    relations = [{hop.relation for hop in metapath.hops} for metapath in metapaths]
    is_within = np.array([[first <= second for second in relations] for first in relations])
    likeness = np.array([[_correlation(first, second) for second in positions] for first in positions])
    return likeness > np.where(is_within | is_within.T, _NESTED_TWIN_LIKENESS, _TWIN_LIKENESS), is_within & is_within.T


def _judge_by_views(
    agreements: NDArray[np.float64],
    twins: NDArray[np.bool_],
    are_variants: NDArray[np.bool_],
    coverages: NDArray[np.float64],
) -> list[float | None]:
    """Each view's mean agreement with the others. Twins and variants cannot vouch for each other, and share a vote."""
    # Both ways, since a fine view's neighbours share a coarse group, but not the reverse.
    mutual = (agreements + agreements.T) / 2
    are_kin = twins | are_variants
    is_borne_out = ((mutual > _CHANCE) & ~are_kin).any(axis=1)  # so that many random views do not dilute the mean
    votes = ~are_kin * is_borne_out * coverages / are_kin.sum(axis=1)
    return [float(row @ vote / vote.sum()) if vote.any() else None for row, vote in zip(mutual, votes, strict=True)]


def _agreement(walks: Walks, traits: Traits) -> float:
    if not len(walks.starts):
        return 0.0
    return _correlation(traits[walks.starts], spread([walks.ends], traits))


def _correlation(first: NDArray[Any], second: NDArray[Any]) -> float:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    size = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.vdot(first, second) / size) if size > 1e-6 else 0.0
