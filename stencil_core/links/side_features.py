"""The signals that come from side relations and from features. Their matrices do not depend on the links."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from operator import matmul
from typing import Any, NamedTuple

import numpy as np

from stencil_core.evaluation.links import Links, is_within_type
from stencil_core.features.tfidf import sqrt_tfidf
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, name_of
from stencil_core.graph.relations import EdgeType
from stencil_core.linalg.sparse import (
    Sparse,
    column_lengths,
    compact,
    largest_in_rows,
    row_lengths,
    scaled,
    with_values,
)
from stencil_core.links.collaborative import Collaborative
from stencil_core.links.features import FeatureCoding, NumberGaps
from stencil_core.links.interactions import inverse_power, scattered
from stencil_core.links.side_paths import Role, SidePath
from stencil_core.links.signals import LowRank, SharedAttributes, Signal, Walk, WalkStep
from stencil_core.tuning import links as tuned

_ABOUT_ITEMS = "item_shares", "item_joins"
_ABOUT_SOURCES = "source_shares", "source_joins"
_SHARING = "item_shares", "source_shares"


class SideInput(NamedTuple):
    """A side path or a type's features, ready to be made into signals."""

    role: Role
    matrices: list[Sparse]
    """One of nodes by attributes, where they share something; otherwise one for each hop."""
    name: str
    relations: tuple[str, ...]
    hops: tuple[Hop, ...] = ()
    """From where its signals start to the item."""


class SideFeatures:
    """`reused` is of the same paths and nodes in another graph. What does not differ there is not worked out again."""

    def __init__(
        self,
        graph: Graph,
        hop: Hop,
        paths: Sequence[SidePath],
        codings: Mapping[str, FeatureCoding],
        reused: "SideFeatures | None" = None,
    ) -> None:
        self.paths = paths
        self.codings = codings
        """By node type."""
        self._graph = graph
        self._hop = hop
        at_hand = reused._path_matrices if reused else {}
        self._path_matrices: dict[SidePath, list[Sparse]] = {
            path: at_hand.get(path) or _matrices_of(path) for path in paths
        }
        self._of_features: list[SideInput] = reused._of_features if reused else list(self._feature_inputs())
        self._of_numbers: list[Signal] = reused._of_numbers if reused else list(self._number_signals())
        self.inputs = [*map(self._path_input, paths), *self._of_features]

    @property
    def describe_items(self) -> bool:
        """Whether they can reach an item that has no links."""
        return any(side.role not in _ABOUT_SOURCES for side in self.inputs)

    def signals(self, links: Links, collaborative: Collaborative) -> Iterator[Signal]:
        """In the order of the ranker's inputs, which a stored recommender relies on."""
        yield from self._of_numbers
        followed = 0
        for side in self.inputs:
            walk = partial(Walk, name=side.name, relations=side.relations, hops=side.hops)
            first, *others = side.matrices
            steps = (WalkStep(first), *(WalkStep(matrix, tuned.FRONTIER) for matrix in others))
            # The same walk, and then on to the neighbours of the items that it reaches.
            onward_hops = (*side.hops, self._hop.reverse, self._hop) if side.hops else ()
            match side.role:
                case "item_shares":
                    to_best_items = to_best_nodes(first, links.item_degrees + 1, tuned.PROPOSED_BY_ATTRIBUTE)
                    steps = (steps[0], to_best_items)
                    yield SharedAttributes(
                        name=side.name,
                        relations=side.relations,
                        hops=side.hops,
                        attributes=steps[0],
                        best_items=to_best_items,
                    )
                case "item_joins":
                    yield walk(steps=steps)
                case "source_shares":
                    to_like_sources = to_best_nodes(first, links.source_degrees, tuned.FRONTIER)
                    yield walk(start="source", steps=(*steps, to_like_sources, collaborative.to_items))
                case "source_joins":
                    yield walk(start="source", steps=(*steps, collaborative.to_items))
                case "direct":
                    yield walk(start="source", steps=steps)
                    if len(steps) == 1:
                        yield walk(start="source", steps=(*steps, collaborative.to_neighbours), hops=onward_hops)
            if side.role in _ABOUT_ITEMS and followed < tuned.MOST_FOLLOWED:
                followed += 1
                yield walk(steps=(*steps, collaborative.to_neighbours), hops=onward_hops)

    def _path_input(self, path: SidePath) -> SideInput:
        hops = path.hops
        if path.role in _SHARING:
            hops = (*hops, *(hop.reverse for hop in reversed(hops)))
        if path.role in _ABOUT_SOURCES:
            hops = (*hops, self._hop)
        from_the_source = (self._hop, *hops) if path.role in _ABOUT_ITEMS else hops
        name = name_of(self._graph, from_the_source)
        return SideInput(path.role, self._path_matrices[path], name, tuple(map(relation_name, path.hops)), hops)

    def _feature_inputs(self) -> Iterator[SideInput]:
        """Words, categories and binned numbers are attributes that two items, or two sources, may share."""
        roles: dict[Role, str] = {
            "item_shares": self._hop.step.target_type,
            "source_shares": self._hop.step.source_type,
        }
        for role, node_type in roles.items():
            coding = self.codings.get(node_type)
            features = self._graph.nodes[node_type].features
            if coding is not None and features is not None:
                name = f"{node_type} features"
                yield SideInput(role, [sqrt_tfidf(coding.attributes(features, with_bins=True))], name, (name,))

    def _number_signals(self) -> Iterator[Signal]:
        """The items' numbers: many as an embedding, and a few one by one."""
        item_type = self._hop.step.target_type
        coding = self.codings.get(item_type)
        features = self._graph.nodes[item_type].features
        if coding is None or features is None:
            return
        name = f"{item_type} features"
        if coding.is_embedding:
            vectors = coding.embedding(features)
            ones = np.ones(len(vectors), dtype=np.float32)
            pass_all = np.ones((vectors.shape[1], 1), dtype=np.float32)
            yield LowRank(name=name, relations=(name,), vectors=vectors, filters=pass_all, inner=ones, outer=ones)
        elif len(coding.numeric_columns):
            within_type = is_within_type(self._hop)
            gaps_per_number = 4 if within_type else 3
            yield NumberGaps(
                name=name,
                relations=(name,),
                ranks=coding.ranks(features),
                is_within_type=within_type,
                width=gaps_per_number * len(coding.numeric_columns),
            )


def relation_name(hop: Hop) -> str:
    return str(EdgeType(hop.relation.source_type, hop.relation.name, hop.relation.target_type))


def _matrices_of(path: SidePath) -> list[Sparse]:
    matrices = [_damped(hop) for hop in path.hops]
    if path.role in _SHARING:
        return [sqrt_tfidf(reduce(matmul, matrices))]
    return [_normalised(matrix) for matrix in matrices]


def _damped(hop: Hop) -> Sparse:
    """`ln(1 + weight / the median weight)`, so that neither units nor a few heavy edges matter."""
    matrix = hop.matrix()
    median = np.median(matrix.data) if matrix.nnz else 1
    return compact(with_values(matrix, np.log1p(matrix.data / median).clip(min=1e-6)))


def _normalised(matrix: Sparse) -> Sparse:
    """`D^−½ A D^−½`, with only the heaviest edges of a hub."""
    weighted = scaled(matrix, inverse_power(row_lengths(matrix), 0.5), inverse_power(column_lengths(matrix), 0.5))
    with_ties_broken = weighted.data * (1 + scattered(weighted.indices) / 100)
    return largest_in_rows(weighted, tuned.WIDEST_STEP, with_ties_broken)


def to_best_nodes(attributes: Sparse, degrees: Any, count: int) -> WalkStep:
    """`Aᵀ`, with each attribute's `count` best nodes. Among equals those are the ones with most links."""
    by_attribute = compact(attributes.T)
    priority = by_attribute.data * (degrees**0.25)[by_attribute.indices]
    return WalkStep(largest_in_rows(by_attribute, count, priority), tuned.SECOND_STEP)
