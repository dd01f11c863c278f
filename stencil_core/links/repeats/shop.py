"""A shop's signals, from its purchases: habits, demand, and what like items and like customers say lately."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.evaluation.links import Links
from stencil_core.evaluation.purchases import Purchases
from stencil_core.features.tfidf import unit_rows
from stencil_core.features.windows import ratio
from stencil_core.graph.events import pair_codes
from stencil_core.graph.metapaths import Hop
from stencil_core.linalg.sparse import (
    Sparse,
    column_lengths,
    compact,
    kept_entries,
    largest_in_rows,
    row_lengths,
    scaled,
    with_values,
)
from stencil_core.links.collaborative import POPULARITY
from stencil_core.links.interactions import inverse_power
from stencil_core.links.repeats.signals import HABIT, Demand, Habit, TasteRegression
from stencil_core.links.side_features import SideFeatures, relation_name, to_best_nodes
from stencil_core.links.signals import ItemValues, SharedAttributes, Signal, Walk, WalkStep
from stencil_core.tuning import links as tuned

_SMALLEST_WEIGHT = 1e-6


class Shop:
    """Purchases up to a moment. `horizon` is the length of time that recommendations are for, and the unit of all."""

    def __init__(self, purchases: Purchases, hop: Hop, horizon: float) -> None:
        self._purchases = purchases
        self._hop = hop
        self._credit: dict[str, Any] = {"relations": (relation_name(hop),)}
        self._ages = (_now(purchases.times, horizon) - purchases.times).clip(min=0) / horizon
        taste = purchases.matrix(self._decay(tuned.TASTE_HALF_LIFE).clip(min=_SMALLEST_WEIGHT))
        self.links = Links(with_values(taste, np.sqrt(taste.data)))
        """Weighted by how much each counts now. The root keeps daily milk from drowning all else."""
        self._lately = np.bincount(purchases.items, self._decay(1), purchases.shape[1])

    def signals(self, side_features: SideFeatures) -> Iterator[Signal]:
        """In the order of the ranker's inputs, which a stored recommender relies on."""
        yield self._habit()
        yield self._demand()
        recent = self._purchases.matrix(self._decay(tuned.DEMAND_HALF_LIFE))
        to_items = WalkStep(with_values(recent, np.sqrt(recent.data)), tuned.SOURCE_NEIGHBOURS, power=2)
        yield from self._neighbours(to_items)
        yield self._regression()
        yield from self._of_product_lines(side_features)
        for side in side_features.inputs:
            first, *others = side.matrices
            steps = (WalkStep(first), *(WalkStep(matrix, tuned.FRONTIER) for matrix in others))
            walk = partial(Walk, name=side.name, relations=side.relations, hops=side.hops)
            if side.role == "item_shares":
                shared: Any = {"name": side.name, "relations": side.relations, "hops": side.hops, "start": "weighted"}
                best_items = self._to_best_sellers(first)
                yield SharedAttributes(attributes=steps[0], best_items=best_items, **shared)
                yield Walk(steps=(steps[0], best_items), **shared)
            elif side.role == "item_joins":
                yield walk(start="weighted", steps=steps)
            elif side.role == "source_shares":
                to_like_sources = to_best_nodes(first, self.links.source_degrees, tuned.FRONTIER)
                yield walk(start="source", steps=(*steps, to_like_sources, to_items))
            else:
                yield walk(start="source", steps=steps if side.role == "direct" else (*steps, to_items))

    def to_new_items(self, side_features: SideFeatures) -> list[tuple[WalkStep, WalkStep]]:
        """For each kind of attribute, a walk from a source's items to the like ones that nobody has bought."""
        is_new = self.links.item_degrees == 0
        walks = []
        attributes = [side.matrices[0] for side in side_features.inputs if side.role == "item_shares"]
        for matrix in [*attributes, *_joint_attributes(side_features)] if is_new.any() else ():
            by_attribute = compact(matrix.T)
            # A purchase says more of each item of a small group than of a large one.
            weighted = scaled(by_attribute, inverse_power(row_lengths(by_attribute), 0.5))
            of_new_items = kept_entries(weighted, is_new[weighted.indices])
            onward = largest_in_rows(of_new_items, tuned.PROPOSED_BY_ATTRIBUTE, of_new_items.indices)
            walks.append((WalkStep(matrix), WalkStep(onward)))
        return walks

    def _decay(self, half_life: float) -> NDArray[np.float64]:
        return np.asarray(0.5 ** (self._ages / half_life))

    def _habit(self) -> Habit:
        purchases, ages = self._purchases, self._ages
        firsts = purchases.firsts
        lasts = np.append(firsts[1:], len(purchases))[: len(firsts)] - 1
        counts = lasts - firsts + 1
        gaps = ratio(ages[firsts] - ages[lasts], counts - 1)
        last_gaps = np.where(counts > 1, ages[lasts - 1] - ages[lasts], np.nan)
        decayed = [purchases.by_pair(self._decay(half_life)) for half_life in tuned.HABIT_HALF_LIVES]

        baskets = _Baskets(purchases, ages)
        pair_sources = purchases.sources[firsts]
        of_pairs = [
            counts,
            ages[lasts],
            gaps,
            ages[firsts],
            last_gaps,
            ratio(ages[lasts], gaps),
            baskets.later_ones[lasts],
            counts / (1 + baskets.later_ones[firsts]),
            # As in TIFU-KNN (Hu et al., 2020), time is also counted in the source's own baskets.
            *(purchases.by_pair(0.5 ** (baskets.later_ones / half_life)) for half_life in tuned.BASKET_HALF_LIVES),
            *decayed,
        ]
        in_basket = [1, 0, np.nan, 0, np.nan, np.nan, 0, 1, *[1] * (len(of_pairs) - 8)]
        never = [0, *[np.nan] * 6, *[0] * (len(of_pairs) - 7)]

        source_count = purchases.shape[0]
        basket_counts = np.bincount(baskets.sources, minlength=source_count)
        of_sources = [
            basket_counts,
            np.bincount(baskets.sources, 0.5**baskets.ages, source_count),
            np.bincount(purchases.sources, self._decay(1), source_count) / basket_counts.clip(min=1) ** 0.5,
            baskets.latest_ages,
            ratio(np.bincount(pair_sources, counts - 1, source_count), np.bincount(pair_sources, counts, source_count)),
        ]
        return Habit(
            name=HABIT,
            pairs=pair_codes(pair_sources, purchases.items[firsts]),
            of_pairs=np.vstack([np.column_stack(of_pairs), in_basket, never]).astype(np.float32),
            of_sources=np.vstack([np.column_stack(of_sources), [1, 1, np.nan, 0, 0]]).astype(np.float32),
            width=len(of_pairs) + len(of_sources) + 1,
            **self._credit,
        )

    def _demand(self) -> Demand:
        """An item's share of all sales over several spans, and how often and how soon it is bought again."""
        purchases, ages = self._purchases, self._ages
        item_count = purchases.shape[1]

        def by_item(weights: NDArray[Any]) -> NDArray[np.float64]:
            return np.asarray(np.bincount(purchases.items, weights, item_count))

        def share(weights: NDArray[Any]) -> NDArray[np.float64]:
            return by_item(weights) * item_count / max(weights.sum(), 1e-12)

        is_again = ~purchases.is_first
        gaps = np.where(is_again, np.append(0, -np.diff(ages))[: len(ages)], 0)
        sales = by_item(np.ones(len(purchases)))
        usual_repeats = is_again.mean() if len(purchases) else 0
        latest = np.full(item_count, np.nan)
        np.fmin.at(latest, purchases.items, ages)
        earliest = np.full(item_count, np.nan)
        np.fmax.at(earliest, purchases.items, ages)
        shares = [share(self._decay(half_life)) for half_life in tuned.SALES_HALF_LIVES]
        first_times = share(self._decay(1) * purchases.is_first)
        columns = [
            *shares,
            first_times,
            (shares[0] + 1) / (shares[-1] + 1),
            (by_item(is_again) + 2 * usual_repeats) / (sales + 2),
            ratio(by_item(gaps), by_item(is_again)),
            latest,
            earliest / max(ages.max(initial=0), 1e-12),
        ]
        best_sellers = largest_in_rows(compact(sparse.csr_array(self._lately[None])), tuned.BEST_SELLERS)
        table = np.column_stack(columns).astype(np.float32)
        return Demand(name=POPULARITY, table=table, width=len(columns), best_sellers=best_sellers, **self._credit)

    def _neighbours(self, to_items: WalkStep) -> Iterator[Signal]:
        """What the sources with the most alike purchases have bought lately."""
        matrix = self.links.matrix
        hops = self._hop.reverse, self._hop
        for exponent in tuned.NEIGHBOUR_EXPONENTS:
            weights = inverse_power(self.links.item_degrees, exponent)
            by_item = compact(scaled(unit_rows(scaled(matrix, columns=weights)), columns=weights).T)
            steps = WalkStep(largest_in_rows(by_item, tuned.WIDEST_STEP)), to_items
            yield Walk(
                name="source_neighbors", start="weighted", steps=steps, hops=hops, shows_scale=True, **self._credit
            )

    def _regression(self) -> Signal:
        links = self.links
        weights = inverse_power(links.item_degrees, tuned.NEIGHBOUR_EXPONENTS[0])
        sources = np.argsort(-links.matrix.sum(axis=1), kind="stable")[: tuned.REGRESSED_SOURCES]
        items = np.argsort(-self._lately, kind="stable")[: tuned.REGRESSED_ITEMS]
        tastes = unit_rows(scaled(links.matrix[sources], columns=weights))
        kernel = (tastes @ tastes.T).toarray() + tuned.TASTE_PENALTY * np.eye(len(sources))
        return TasteRegression(
            name="taste",
            hops=(self._hop.reverse, self._hop),
            to_sources=WalkStep(compact(scaled(tastes, columns=weights).T)),
            inverse_kernel=np.linalg.inv(kernel).astype(np.float32),
            purchases=compact(links.matrix[sources][:, items].T),
            best_sellers=items,
            item_count=len(weights),
            **self._credit,
        )

    def _of_product_lines(self, side_features: SideFeatures) -> Iterator[Signal]:
        """Items that share several attributes at once, such as a brand and a category, stand in for one another."""
        credit: dict[str, Any] = {"name": "product_line", "relations": ()}
        for members in _joint_attributes(side_features):
            sizes = column_lengths(members).clip(min=1)
            to_members = scaled(compact(members.T), 1 / sizes.astype(np.float32))
            steps = WalkStep(members), WalkStep(largest_in_rows(to_members, tuned.WIDEST_STEP))
            yield Walk(start="weighted", steps=steps, **credit)
            mean_sales = members @ (members.T @ self._lately / sizes) / max(self._lately.mean(), 1e-12)
            yield ItemValues(table=mean_sales.astype(np.float32)[:, None], **credit)

    def _to_best_sellers(self, attributes: Sparse) -> WalkStep:
        """From an attribute to its items, by their share of its recent sales."""
        sales = scaled(compact(attributes.T), columns=self._lately.astype(np.float32))
        shares = scaled(sales, 1 / sales.sum(axis=1).clip(min=1e-6))
        return WalkStep(largest_in_rows(shares, tuned.PROPOSED_BY_ATTRIBUTE), tuned.SECOND_STEP)


def _joint_attributes(side_features: SideFeatures) -> Iterator[Sparse]:
    """`[items, groups]` for each two of the first few kinds of attribute, and for all. An item's first counts."""
    kinds = [side.matrices[0] for side in side_features.inputs if side.role == "item_shares" and side.hops]
    firsts = []
    for matrix in kinds[: tuned.MOST_JOINED]:
        firsts.append(np.where(row_lengths(matrix) > 0, np.append(matrix.indices, 0)[matrix.indptr[:-1]], -1))
    for size in sorted({2, len(firsts)} - {0, 1}):
        for joined in combinations(firsts, size):
            keys = np.column_stack(joined)
            items = np.flatnonzero((keys >= 0).all(axis=1))
            distinct, groups = np.unique(keys[items], axis=0, return_inverse=True)
            entries = np.ones(len(items)), (items, groups.ravel())
            yield compact(sparse.coo_array(entries, shape=(len(keys), max(1, len(distinct)))))


class _Baskets:
    def __init__(self, purchases: Purchases, ages: NDArray[np.float64]) -> None:
        order = np.lexsort((ages, purchases.sources))  # each source's, the latest first
        sources = purchases.sources[order]
        starts_basket = np.ones(len(order), dtype=bool)
        starts_basket[1:] = (np.diff(sources) != 0) | (np.diff(ages[order]) != 0)
        self.sources = sources[starts_basket]
        self.ages = ages[order][starts_basket]
        self.latest_ages = np.full(purchases.shape[0], np.nan)
        np.fmin.at(self.latest_ages, self.sources, self.ages)
        self.later_ones = np.empty(len(order))
        """For each purchase, how many baskets its source has had since."""
        self.later_ones[order] = np.cumsum(starts_basket) - 1 - np.searchsorted(self.sources, sources)


def _now(times: NDArray[np.float64], horizon: float) -> float:
    """The latest time, unless a few absurd dates lie far beyond all others."""
    if not len(times):
        return 0
    return float(times[times <= np.quantile(times, 1 - tuned.STRAY_SHARE, method="higher") + horizon].max())
