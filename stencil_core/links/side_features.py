"""The signals that come from side relations and from features. Their matrices do not depend on the links."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import matmul
from typing import Any, NamedTuple

import numpy as np

from stencil_core.features.tfidf import sqrt_tfidf
from stencil_core.graph.features import Features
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
from stencil_core.links.interactions import Links, inverse_power, is_within_type, scattered
from stencil_core.links.side_paths import Role, SidePath
from stencil_core.links.signals import LowRank, SharedAttributes, Signal, Walk, WalkStep
from stencil_core.tuning import links as tuned


class _Prepared(NamedTuple):
    role: Role
    matrices: list[Sparse]
    described: dict[str, Any]
    """The signal's `name`, `relations` and `hops`."""


class SideFeatures:
    def __init__(self, graph: Graph, hop: Hop, paths: Sequence[SidePath], codings: Mapping[str, FeatureCoding]) -> None:
        self._graph, self._hop = graph, hop
        source_type, item_type = hop.step[:2]
        self._prepared, self._numeric = [self._of_path(path) for path in paths], list[Signal]()
        for kind, role in (item_type, "item_shares"), (source_type, "source_shares"):
            if (coding := codings.get(kind)) and (features := graph.nodes[kind].features) is not None:
                described = {"name": f"{kind} features", "relations": (f"{kind} features",)}
                attributes = sqrt_tfidf(coding.attributes(features, with_bins=True))
                self._prepared.append(_Prepared(role, [attributes], described))  # type: ignore[arg-type]
                self._numeric += self._of_numbers(coding, features, described) if role == "item_shares" else []

    @property
    def describes_items(self) -> bool:
        return any(not part.role.startswith("source") for part in self._prepared)

    def signals(self, links: Links, collaborative: Collaborative) -> Iterator[Signal]:
        yield from self._numeric
        followed = 0
        for role, matrices, described in self._prepared:
            steps = tuple(
                WalkStep(matrix, tuned.FRONTIER if number else None) for number, matrix in enumerate(matrices)
            )
            if role == "item_shares":
                steps = steps[0], _back(matrices[0], links.item_degrees + 1, tuned.PROPOSED_BY_ATTRIBUTE)
                yield SharedAttributes(attributes=steps[0], best_items=steps[1], **described)
            elif role == "item_joins":
                yield Walk(steps=steps, **described)
            elif role == "direct":
                yield Walk(start="source", steps=steps, **described)
                if len(steps) == 1:
                    yield Walk(start="source", steps=(*steps, collaborative.to_neighbours), **self._onward(described))
            else:
                back = [_back(matrices[0], links.source_degrees, tuned.FRONTIER)] if role == "source_shares" else []
                yield Walk(start="source", steps=(*steps, *back, collaborative.to_items), **described)
            if role.startswith("item") and (followed := followed + 1) <= tuned.MOST_FOLLOWED:
                yield Walk(steps=(*steps, collaborative.to_neighbours), **self._onward(described))

    def _of_path(self, path: SidePath) -> _Prepared:
        hops, matrices = path.hops, [_damped(hop) for hop in path.hops]
        if path.role.endswith("shares"):
            hops, matrices = (*hops, *(hop.reverse for hop in reversed(hops))), [sqrt_tfidf(reduce(matmul, matrices))]
        else:
            matrices = list(map(_normalised, matrices))
        hops = (*hops, self._hop) if path.role.startswith("source") else hops
        name = name_of(self._graph, (self._hop, *hops) if path.role.startswith("item") else hops)
        return _Prepared(
            path.role, matrices, {"name": name, "relations": tuple(map(relation_name, path.hops)), "hops": hops}
        )

    def _of_numbers(self, coding: FeatureCoding, features: Features, described: dict[str, Any]) -> Iterator[Signal]:
        if coding.is_embedding:
            vectors, ones = coding.embedding(features), np.ones(features.shape[0], dtype=np.float32)
            filters = np.ones((vectors.shape[1], 1), dtype=np.float32)
            yield LowRank(vectors=vectors, filters=filters, inner=ones, outer=ones, **described)
        elif count := len(coding.numeric_columns):
            within = is_within_type(self._hop)
            yield NumberGaps(
                ranks=coding.ranks(features), is_within_type=within, width=count * (3 + within), **described
            )

    def _onward(self, described: dict[str, Any]) -> dict[str, Any]:
        """For the same signal, followed by the item neighbours."""
        return described | {"hops": (*hops, self._hop.reverse, self._hop) if (hops := described.get("hops")) else ()}


def relation_name(hop: Hop) -> str:
    return str(EdgeType(hop.relation.source_type, hop.relation.name, hop.relation.target_type))


def _damped(hop: Hop) -> Sparse:
    matrix = hop.matrix()
    return compact(with_values(matrix, np.log1p(matrix.data / np.median(matrix.data)).clip(min=1e-6)))


def _normalised(matrix: Sparse) -> Sparse:
    """`D^−½ A D^−½`"""
    weighted = scaled(matrix, inverse_power(row_lengths(matrix), 0.5), inverse_power(column_lengths(matrix), 0.5))
    return largest_in_rows(weighted, tuned.WIDEST_STEP, weighted.data * (1 + scattered(weighted.indices) / 100))


def _back(attributes: Sparse, degrees: Any, count: int) -> WalkStep:
    """`Aᵀ`, with each attribute's `count` best nodes. Among equals those are the ones with most links."""
    back = compact(attributes.T)
    return WalkStep(largest_in_rows(back, count, back.data * (degrees**0.25)[back.indices]), tuned.SECOND_STEP)
