"""The signals that come from the links alone."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from stencil_core.graph.features import dense
from stencil_core.graph.metapaths import Hop
from stencil_core.linalg.rows import row_norms
from stencil_core.linalg.sparse import Sparse, compact, largest_in_rows, scaled
from stencil_core.links.interactions import Links, Start, inverse_power, is_within_type, scattered
from stencil_core.links.item_models import ItemModels, item_weights
from stencil_core.links.signals import Activity, ItemValues, LowRank, Signal, Walk, WalkStep
from stencil_core.tuning import links as tuned

POPULARITY = "popularity"


class Collaborative:
    """`starts` are the weightings of a history that the links have use for, and `relation` is the hop's name."""

    def __init__(self, hop: Hop, relation: str, links: Links, models: ItemModels, starts: list[Start]) -> None:
        self._hop, self._links, self._models, self._starts = hop, links, models, starts
        self._credit: dict[str, Any] = {"relations": (relation,)}
        self._by_item = _narrowed(compact(links.binary.T))

    @cached_property
    def to_items(self) -> WalkStep:
        """`D_u^−½ R D_i^−¼`: from some sources to their items."""
        return WalkStep(self._weighted(self._by_source, 0.5, 0.25), tuned.FRONTIER)

    @cached_property
    def to_neighbours(self) -> WalkStep:
        """From a signal's best items to their neighbours."""
        return WalkStep(self._models.neighbours, tuned.SECOND_STEP)

    def signals(self) -> Iterator[Signal]:
        yield self._popularity()
        yield Activity(name="activity", relations=())
        yield self._audience()
        yield from self._neighbourhoods()
        yield from self._walks()
        yield from self._low_rank()
        if self._models.sequence is not None:
            steps = (WalkStep(self._models.sequence),)
            yield Walk(name="sequence", start="latest", steps=steps, **self._through_sources)
            yield self._trend()
        if is_within_type(self._hop):
            yield from self._within_type()

    def _popularity(self) -> Signal:
        degrees = self._links.item_degrees
        table = np.column_stack([np.log((degrees + 1) / (degrees.mean() + 1)), degrees == 0]).astype(np.float32)
        return ItemValues(name=POPULARITY, table=table, width=2, **self._credit)

    def _audience(self) -> Signal:
        """How active an item's sources are, how mainstream it is, and how close its best neighbour."""
        links, models, degrees = self._links, self._models, self._links.item_degrees.clip(min=1)
        activity, scales = np.log1p(links.source_degrees), 1 / item_weights(links) / np.sqrt(degrees)
        columns = [
            links.binary.T @ (activity - activity.mean()) / degrees,
            np.log(row_norms(models.vectors[:, : tuned.LOW_PASS_RANKS[0]]) * scales + 1e-4),
            np.log(row_norms(models.vectors) * scales + 1e-4),
            np.log(dense(models.neighbours.max(axis=1)).ravel() + 1e-3),
        ]
        table = np.column_stack(columns)
        table = (table - table.mean(axis=0)) / table.std(axis=0).clip(min=0.1)
        return ItemValues(name="audience", table=table.astype(np.float32), width=len(columns), **self._credit)

    def _neighbourhoods(self) -> Iterator[Signal]:
        """Item-based and user-based nearest neighbours."""
        neighbours, votes = (
            WalkStep(self._models.neighbours),
            WalkStep(self._by_source, tuned.SOURCE_NEIGHBOURS, power=2),
        )
        cosines = self._to_sources(0)
        for start in self._starts:
            shared = {"start": start, "shows_scale": start == "links", **self._through_sources}
            yield Walk(name=_named("item_neighbors", start), steps=(neighbours,), **shared)
            if start != "latest":
                yield Walk(name=_named("source_neighbors", start), steps=(cosines, votes), **shared)
        yield Walk(name="item_neighbors", steps=(neighbours, self.to_neighbours), **self._through_sources)

    def _walks(self) -> Iterator[Signal]:
        """`x NᵀN` and `x (NᵀN)²`. The first comes in several settings, which the ranker weighs for each graph."""
        outs = {exponent: self._to_sources(exponent) for exponent, _, _ in tuned.WALKS}
        for number, (exponent, keep, power) in enumerate(tuned.WALKS):
            steps = outs[exponent], WalkStep(self.to_items.matrix, keep, power) if number else self.to_items
            yield Walk(name="random_walk", steps=steps, shows_scale=not number, **self._through_sources)
        out = outs[tuned.WALKS[0][0]]
        twice = out, self.to_items, WalkStep(out.matrix, tuned.SOURCE_NEIGHBOURS), self.to_items
        yield Walk(name="random_walk", steps=twice, **self._through_sources)

    def _low_rank(self) -> Iterator[Signal]:
        """GF-CF's ideal low-pass filter (Shen et al., 2021), `x W V Vᵀ W⁻¹`; and the cosine between rows of `V Σ`."""
        vectors, weights, ranks = self._models.vectors, item_weights(self._links), tuned.LOW_PASS_RANKS
        is_within = (np.arange(vectors.shape[1])[:, None] < np.array(ranks)).astype(np.float32)
        shared = {"vectors": vectors, **self._through_sources}
        for start in self._starts:
            parts: dict[str, Any] = {"filters": is_within, "inner": weights, "outer": 1 / weights, "width": len(ranks)}
            yield LowRank(name=_named("low_pass", start), start=start, shows_scale=start == "links", **parts | shared)
        for filters in is_within.T[1:, :, None] * self._models.singular_values[:, None] ** 2:
            scales = np.einsum("nr,nr,r->n", vectors, vectors, filters[:, 0]).clip(min=1e-12) ** -0.5
            yield LowRank(name="latent_cosine", filters=filters, inner=scales, outer=scales, **shared)

    def _trend(self) -> Signal:
        """How much more an item has been linked lately than over all time."""
        links, weights = self._links, np.empty(self._links.matrix.nnz)
        later_share = np.linspace(1, 0, len(weights))
        weights[np.argsort(links.known_times, kind="stable")] = 0.5 ** (later_share / tuned.TREND_HALF_LIFE)
        lately = np.bincount(links.matrix.indices, weights / weights.mean(), links.matrix.shape[1])
        table = np.log((lately + 1) / (links.item_degrees + 1)).astype(np.float32)[:, None]
        return ItemValues(name="trend", table=table, **self._credit)

    def _within_type(self) -> Iterator[Signal]:
        """Common neighbours, each weighted as in resource allocation (Zhou et al., 2009); and links back."""
        for name, exponent in ("resource_allocation", 1), ("common_neighbors", 0):
            steps = (WalkStep(self._weighted(self._by_source, exponent, 0)),)
            yield Walk(name=name, steps=steps, hops=(self._hop,), **self._credit)
        if self._hop.direction != "both":
            steps, hops = (WalkStep(self._by_item),), (self._hop.reverse,)
            yield Walk(name="reciprocity", start="source", steps=steps, hops=hops, **self._credit)

    def _to_sources(self, exponent: float) -> WalkStep:
        """`D_i^−exponent Rᵀ D_u^−½`"""
        of_items, of_sources = self._links.item_degrees, self._links.source_degrees
        return WalkStep(scaled(self._by_item, inverse_power(of_items, exponent), inverse_power(of_sources, 0.5)))

    @cached_property
    def _by_source(self) -> Sparse:
        return _narrowed(self._links.binary)

    @property
    def _through_sources(self) -> dict[str, Any]:
        return {"hops": (self._hop.reverse, self._hop), **self._credit}

    def _weighted(self, matrix: Sparse, of_sources: float, of_items: float) -> Sparse:
        links = self._links
        return scaled(
            matrix, inverse_power(links.source_degrees, of_sources), inverse_power(links.item_degrees, of_items)
        )


def starts_for(links: Links) -> list[Start]:
    weights, starts = links.matrix.data, list[Start](["links"])
    starts += ["recent", "latest"] if links.times is not None else []
    return starts + (["weighted"] if (weights != weights[:1]).any() else [])


def _named(name: str, start: Start) -> str:
    return name if start == "links" else f"{name} ({'weighted' if start == 'weighted' else 'recent'})"


def _narrowed(matrix: Sparse) -> Sparse:
    return largest_in_rows(matrix, tuned.WIDEST_STEP, scattered(matrix.indices))
