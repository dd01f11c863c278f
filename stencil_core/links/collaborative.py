"""The signals that come from the links alone."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from stencil_core.evaluation.links import Links, is_within_type
from stencil_core.graph.features import dense
from stencil_core.graph.metapaths import Hop
from stencil_core.linalg.rows import row_norms
from stencil_core.linalg.sparse import Sparse, compact, largest_in_rows, scaled
from stencil_core.links.interactions import Start, inverse_power, scattered
from stencil_core.links.item_models import ItemModels, item_weights
from stencil_core.links.signals import Activity, ItemValues, LowRank, Signal, Walk, WalkStep
from stencil_core.tuning import links as tuned

POPULARITY = "popularity"


class Collaborative:
    """`starts` are the weightings of a history that the links have use for, and `relation` is the hop's name."""

    def __init__(self, hop: Hop, relation: str, links: Links, models: ItemModels, starts: list[Start]) -> None:
        self._hop = hop
        self._links = links
        self._models = models
        self._starts = starts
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

    def signals(self, *, with_all_walks: bool) -> Iterator[Signal]:
        yield self._popularity()
        yield Activity(name="activity", relations=())
        yield self._audience()
        yield from self._neighbourhoods()
        yield from self._walks(with_all=with_all_walks)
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
        links = self._links
        models = self._models
        degrees = links.item_degrees.clip(min=1)
        activity = np.log1p(links.source_degrees)
        # This takes popularity out of a vector's length, which leaves how well the leading components explain the item.
        scales = 1 / item_weights(links) / np.sqrt(degrees)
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
        neighbours = WalkStep(self._models.neighbours)
        votes = WalkStep(self._by_source, tuned.SOURCE_NEIGHBOURS, power=2)
        cosines = self._to_sources(0)
        for start in self._starts:
            shared = {"start": start, "shows_scale": start == "links", **self._through_sources}
            yield Walk(name=_named("item_neighbors", start), steps=(neighbours,), **shared)
            if start != "latest":
                yield Walk(name=_named("source_neighbors", start), steps=(cosines, votes), **shared)
        yield Walk(name="item_neighbors", steps=(neighbours, self.to_neighbours), **self._through_sources)

    def _walks(self, *, with_all: bool) -> Iterator[Signal]:
        """`x NᵀN`. With all, it comes in several settings, which the ranker weighs, and so does `x (NᵀN)²`."""
        first_exponent, _, _ = tuned.WALKS[0]
        there_and_back = self._to_sources(first_exponent), self.to_items
        yield Walk(name="random_walk", steps=there_and_back, shows_scale=True, **self._through_sources)
        if not with_all:
            return
        to_sources = {first_exponent: there_and_back[0]}
        for exponent, keep, power in tuned.WALKS[1:]:
            if exponent not in to_sources:
                to_sources[exponent] = self._to_sources(exponent)
            steps = to_sources[exponent], WalkStep(self.to_items.matrix, keep, power)
            yield Walk(name="random_walk", steps=steps, **self._through_sources)
        out_again = WalkStep(to_sources[first_exponent].matrix, tuned.SOURCE_NEIGHBOURS)
        yield Walk(name="random_walk", steps=(*there_and_back, out_again, self.to_items), **self._through_sources)

    def _low_rank(self) -> Iterator[Signal]:
        """GF-CF's ideal low-pass filter (Shen et al., 2021), `x W V Vᵀ W⁻¹`; and the cosine between rows of `V Σ`."""
        vectors = self._models.vectors
        weights = item_weights(self._links)
        # `[directions, filters]`: each filter passes the directions up to its rank.
        is_passed = np.arange(vectors.shape[1])[:, None] < np.array(tuned.LOW_PASS_RANKS)
        low_passes = is_passed.astype(np.float32)
        for start in self._starts:
            yield LowRank(
                name=_named("low_pass", start),
                start=start,
                shows_scale=start == "links",
                vectors=vectors,
                filters=low_passes,
                inner=weights,
                outer=np.reciprocal(weights),
                width=len(tuned.LOW_PASS_RANKS),
                **self._through_sources,
            )
        for low_pass in low_passes.T[1:]:
            gains = low_pass * self._models.singular_values**2
            inverse_lengths = np.einsum("nr,nr,r->n", vectors, vectors, gains).clip(min=1e-12) ** -0.5
            yield LowRank(
                name="latent_cosine",
                vectors=vectors,
                filters=gains[:, None],
                inner=inverse_lengths,
                outer=inverse_lengths,
                **self._through_sources,
            )

    def _trend(self) -> Signal:
        """How much more an item has been linked lately than over all time."""
        links = self._links
        weights = np.empty(links.matrix.nnz)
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
            steps = (WalkStep(self._by_item),)
            hops = (self._hop.reverse,)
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
    """The weightings of a history that these links can tell apart."""
    starts: list[Start] = ["links"]
    if links.times is not None:
        starts += ["recent", "latest"]
    weights = links.matrix.data
    if (weights != weights[:1]).any():
        starts.append("weighted")
    return starts


def _named(name: str, start: Start) -> str:
    return name if start == "links" else f"{name} ({'weighted' if start == 'weighted' else 'recent'})"


def _narrowed(matrix: Sparse) -> Sparse:
    return largest_in_rows(matrix, tuned.WIDEST_STEP, scattered(matrix.indices))
