"""Scores metapaths without labels, by homophily: are a view's neighbours alike in what is known from elsewhere?

For a sketch `S` of `[nodes, columns]` and a view's walk `P` without its diagonal, on a sample of the nodes,

    agreement(P, S) = corr(S, P S),    corr(A, B) = ⟨A - mean A, B - mean B⟩ / (‖A - mean A‖ ‖B - mean B‖).

This is the correlation between a variable and its spatial lag, of which Moran's I is the regression slope. `S` is the
sketch of the features, and then the sketch of the positions in each other view.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.extent import Extent, measure_view
from stencil_core.graph.feature_paths import feature_paths
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, Metapath
from stencil_core.graph.ranking.sketches import Sketch, Walks, feature_sketch, position_sketch, sample_walks
from stencil_core.graph.views import ViewCache
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import row_lengths
from stencil_core.propagation.products import propagate
from stencil_core.tuning.ranking import (
    CHANCE_AGREEMENT,
    NESTED_TWIN_LIKENESS,
    SAMPLED_NODES,
    SKETCH_COLUMNS,
    TWIN_LIKENESS,
    UNIFORM_REACH,
)


@dataclass(frozen=True, eq=False)
class MetapathScores:
    """For one metapath. An agreement is a correlation between nodes and the mean of their neighbours."""

    name: str
    extent: Extent
    linked: NDArray[np.bool_]
    is_uniform: bool
    """Whether it joins all nodes alike, and so tells none apart."""
    twins: frozenset[str]
    """The metapaths that place the nodes much as it does."""
    by_features: float | None
    """None where there are no features, they bear out no metapath, or they would agree by construction."""
    by_views: float | None
    """None where no other metapath can judge it."""

    @property
    def agreement(self) -> float:
        known = [value for value in (self.by_features, self.by_views) if value is not None]
        mean = sum(known) / len(known) if known else 0.0
        return mean if mean > CHANCE_AGREEMENT else 0.0


def score_metapaths(graph: Graph, metapaths: Sequence[Metapath], cache: ViewCache) -> list[MetapathScores]:
    """In the order of `metapaths`, which all start and end at one type."""
    rng = np.random.default_rng(0)
    # Two passes, since each view's sketch meets the walks of all, and only one whole sketch is held at a time.
    extents = []
    linked = []
    walks = []
    for view in map(cache.view, metapaths):
        extents.append(measure_view(view))
        linked.append(view.linked)
        walks.append(sample_walks(view, rng))
    by_features = _score_by_features(graph, metapaths, walks, cache, rng)

    count = len(linked[0])
    noise = rng.standard_normal((count, SKETCH_COLUMNS), dtype=np.float32)
    sampled_rows = sample_rows(count, SAMPLED_NODES, rng)
    agreements = []
    positions = []
    for view in map(cache.view, metapaths):
        sketch = position_sketch(view, noise)
        agreements.append([_agreement(view_walks, sketch) for view_walks in walks])
        positions.append(sketch[sampled_rows])
    are_twins, are_variants = _compare(metapaths, positions)
    coverages = np.array([extent.coverage for extent in extents])
    by_views = _score_by_views(np.array(agreements), are_twins | are_variants, coverages)

    scores = []
    for index, metapath in enumerate(metapaths):
        reaches_all = extents[index].neighbours > UNIFORM_REACH * (count - 1)
        twins = [metapaths[other].name for other in np.flatnonzero(are_twins[index]).tolist() if other != index]
        scores.append(
            MetapathScores(
                name=metapath.name,
                extent=extents[index],
                linked=linked[index],
                is_uniform=reaches_all and not positions[index].any(),
                twins=frozenset(twins),
                by_features=by_features[index],
                by_views=by_views[index],
            )
        )
    return scores


def _score_by_features(
    graph: Graph, metapaths: Sequence[Metapath], walks: list[Walks], cache: ViewCache, rng: np.random.Generator
) -> Sequence[float | None]:
    """By the nearest type whose features bear out any of the views."""
    for node_type, path in feature_paths(graph, metapaths[-1:]).items():
        nodes = graph.nodes[node_type]
        if nodes.features is None:
            continue
        sketch = propagate(cache.transitions(path), feature_sketch(nodes, rng), np.float32)
        agreements = [
            None if _agrees_by_construction(metapath, path) else _agreement(view_walks, sketch)
            for metapath, view_walks in zip(metapaths, walks, strict=True)
        ]
        if any(agreement is not None and agreement > CHANCE_AGREEMENT for agreement in agreements):
            return agreements
    return [None] * len(walks)


def _agrees_by_construction(metapath: Metapath, path: tuple[Hop, ...]) -> bool:
    """Customers who each have one employee share that employee's features, whether or not they are alike."""
    is_round_trip = metapath.hops == (*path, *(hop.reverse for hop in reversed(path)))
    return is_round_trip and all(row_lengths(hop.matrix()).max() <= 1 for hop in path)


def _compare(metapaths: Sequence[Metapath], positions: list[Sketch]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each pair: whether they are twins, and whether they walk the same relations."""
    relations = [{hop.relation for hop in metapath.hops} for metapath in metapaths]
    is_within = np.array([[first <= second for second in relations] for first in relations])
    likeness = np.array([[_correlation(first, second) for second in positions] for first in positions])
    needed = np.where(is_within | is_within.T, NESTED_TWIN_LIKENESS, TWIN_LIKENESS)
    return likeness > needed, is_within & is_within.T


def _score_by_views(
    agreements: NDArray[np.float64], are_related: NDArray[np.bool_], coverages: NDArray[np.float64]
) -> list[float | None]:
    """Each view's mean agreement with the others. Twins and variants cannot vouch for each other, and share a vote."""
    # Both ways, since a fine view's neighbours share a coarse group, but not the reverse.
    mutual = (agreements + agreements.T) / 2
    # Only views that some other agrees with may vote, so that many random ones do not dilute the mean.
    is_supported = ((mutual > CHANCE_AGREEMENT) & ~are_related).any(axis=1)
    vote_weights = coverages / np.count_nonzero(are_related, axis=1)
    votes = np.where(~are_related & is_supported, vote_weights, 0)
    return [float(row @ vote / vote.sum()) if vote.any() else None for row, vote in zip(mutual, votes, strict=True)]


def _agreement(walks: Walks, sketch: Sketch) -> float:
    if not len(walks.starts):
        return 0.0
    return _correlation(sketch[walks.starts], propagate([walks.ends], sketch, np.float32))


def _correlation(first: NDArray[Any], second: NDArray[Any]) -> float:
    first = first - first.mean(axis=0)
    second = second - second.mean(axis=0)
    size = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.vdot(first, second) / size) if size > 1e-6 else 0.0
