"""What speaks for each metapath, without labels: whether its neighbours are alike by evidence from elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.extent import Extent, measure_view
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, Metapath
from stencil_core.graph.routes import feature_routes
from stencil_core.graph.traits import COLUMNS, Traits, feature_traits, position_traits, spread
from stencil_core.graph.views import View, build_view, transitions_along
from stencil_core.graph.walks import Walks, sample_walks

_SAMPLE = 2000


@dataclass(frozen=True)
class Evidence:
    extents: list[Extent]
    by_features: NDArray[np.float64]
    by_views: NDArray[np.float64]
    likeness: NDArray[np.float64]


def gather_evidence(graph: Graph, metapaths: list[Metapath]) -> Evidence:
    rng = np.random.default_rng(0)
    extents, walks = [], []
    for metapath in metapaths:
        view = build_view(metapath)
        extents.append(measure_view(view))
        walks.append(sample_walks(view, rng))
    count = len(view.linked)
    by_features = [[_agreement(w, traits) for w in walks] for _, traits in _features(graph, view, rng)]
    noise = rng.standard_normal((count, COLUMNS), dtype=np.float32)
    rows = rng.permutation(count)[:_SAMPLE]
    by_views, heard = [], []
    for metapath in metapaths:
        view = build_view(metapath)
        traits = position_traits(view, noise) if view.linked.any() else np.zeros_like(noise)
        by_views.append([_agreement(w, traits) for w in walks])
        heard.append(traits[rows])
    likeness = np.array([[_correlation(a, b) for a in heard] for b in heard])
    return Evidence(extents, np.array(by_features).reshape(-1, len(walks)), np.array(by_views), likeness)


def _features(graph: Graph, view: View, rng: np.random.Generator) -> Iterator[tuple[Sequence[Hop], Traits]]:
    for kind, route in feature_routes(graph, [view]).items():
        if (features := graph.nodes[kind].features) is not None:
            yield route, spread(transitions_along(route), feature_traits(features, rng))
            return


def _agreement(walks: Walks, traits: Traits) -> float:
    if not len(walks.starts):
        return 0.0
    return _correlation(traits[walks.starts], spread([walks.ends], traits))


def _correlation(first: NDArray[Any], second: NDArray[Any]) -> float:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    size = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.vdot(first, second) / size) if size > 1e-6 else 0.0
