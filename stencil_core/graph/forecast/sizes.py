"""The sizes of a job that its costs follow from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from stencil_core.config import Config
from stencil_core.graph.feature_paths import feature_paths
from stencil_core.graph.features import Features
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.graph.views import View
from stencil_core.linalg.sampling import sample_rows
from stencil_core.tuning.analysis import SCORED_NODES
from stencil_core.tuning.costs import PROBED_ROWS, USUAL_STEPS
from stencil_core.tuning.links import FEWEST_GROUPS, FRESH_ROUNDS, MOST_ROUNDS, TRAINING_GROUPS
from stencil_core.tuning.model import DENSE_SHARE, SAMPLE_ROWS


class FeatureSize(NamedTuple):
    """One node type's features."""

    rows: int
    width: int
    entries: float
    """Those that are not zero. They decide the work, whatever form the features came in."""

    @classmethod
    def of(cls, features: Features) -> Self:
        rows, width = features.shape
        if not isinstance(features, np.ndarray):
            return cls(rows, width, features.nnz)
        probed = features[sample_rows(rows, PROBED_ROWS)]
        return cls(rows, width, rows * int(np.count_nonzero(probed)) / len(probed))

    @property
    def is_dense(self) -> bool:
        return self.entries > DENSE_SHARE * self.rows * self.width

    @property
    def sampled_entries(self) -> float:
        return self.entries * min(1, SAMPLE_ROWS / self.rows)


@dataclass(frozen=True)
class GraphSize:
    all_nodes: int
    nodes: int
    """Of the target type."""
    scored_nodes: int
    views: int
    edges: int
    """Summed over the hops of all views."""
    own: FeatureSize | None
    sources: list[FeatureSize]
    """The target's own features, or else those of every type that it reaches."""

    @classmethod
    def of(cls, graph: Graph, views: Sequence[View]) -> Self:
        target = graph.nodes[views[0].metapath.target_type]
        if target.features is None:
            own = None
            reached = [graph.nodes[name].features for name in feature_paths(graph, [view.metapath for view in views])]
            sources = [FeatureSize.of(features) for features in reached if features is not None]
        else:
            own = FeatureSize.of(target.features)
            sources = [own]
        return cls(
            all_nodes=graph.node_count,
            nodes=len(target),
            scored_nodes=0 if target.labels is None else min(len(target), SCORED_NODES),
            views=len(views),
            edges=sum(hop.nnz for view in views for hop in view.transitions),
            own=own,
            sources=sources,
        )

    @property
    def sampled_nodes(self) -> int:
        """Scales and principal axes are fitted on a sample, whose cost stops growing with the graph."""
        return min(self.nodes, SAMPLE_ROWS)

    @property
    def feature_entries(self) -> float:
        return sum(source.entries for source in self.sources)

    @property
    def sampled_entries(self) -> float:
        return sum(source.sampled_entries for source in self.sources)

    @property
    def feature_columns(self) -> int:
        return sum(source.width for source in self.sources)


class TrainingSize(NamedTuple):
    """The number of steps, and what one step holds in one view."""

    steps: int = 0
    pairs: int = 0
    """Of the nodes in a batch."""
    walk_values: int = 0
    """In the vectors at the ends of the batch's walks."""
    negative_values: int = 0
    """In the vectors of the mixed negatives."""

    @classmethod
    def of(cls, config: Config, nodes: int) -> Self:
        if config.steps == 0:
            return cls()
        batch = min(config.batch_size, nodes)
        negatives = 0 if config.hardness == "none" else config.mixed_negatives
        return cls(
            steps=min(config.steps, USUAL_STEPS) if config.early_stopping else config.steps,
            pairs=batch**2,
            walk_values=batch * config.walks * config.dimensions,
            negative_values=batch * negatives * config.dimensions,
        )


class RecommenderSize(NamedTuple):
    nodes: int
    """The sources and the items."""
    links: int
    ranking_groups: int

    @classmethod
    def of(cls, graph: Graph, hop: Hop) -> Self:
        sources, items = (len(graph.nodes[name]) for name in hop.step[:2])
        groups = min(TRAINING_GROUPS, MOST_ROUNDS * sources, max(FEWEST_GROUPS, FRESH_ROUNDS * sources))
        return cls(sources + items, hop.relation.matrix.nnz, groups)
