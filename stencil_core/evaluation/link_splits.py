"""Splits the links that a recommender predicts: once to test it, and then what is left again, to train its ranker."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import quote
from stencil_core.evaluation.hiding import moment_before_latest, without_links
from stencil_core.evaluation.links import Links, same_hop_in
from stencil_core.evaluation.restatements import find_restatements
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.graph.moments import duration_text
from stencil_core.graph.relations import Relation
from stencil_core.graph.times import Times
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import Sparse, column_lengths, entry_keys, entry_rows, kept_entries, row_lengths
from stencil_core.tuning import links as tuned

_FIRST_DATE = 10**7  # in seconds since 1970


@dataclass(frozen=True)
class LinkSplit:
    graph: Graph
    """All that a model may see. Every node has the row that it had."""
    known: Links
    """That graph's links."""
    sources: NDArray[np.intp]
    """Those that are asked about."""
    wanted: Sparse
    """The hidden links that are to be found."""
    barred_items: NDArray[np.intp]
    """Those that are no one's candidates."""


@dataclass(frozen=True)
class EvaluationSplit(LinkSplit):
    held_out: str
    """In words, for the report."""

    @property
    def is_large_enough(self) -> bool:
        return len(self.sources) >= tuned.FEWEST_SOURCES and self.wanted.nnz >= tuned.FEWEST_HELD_OUT


@dataclass(frozen=True)
class TrainingSplit(LinkSplit):
    ignored: Sparse
    """Hidden links that count neither for nor against a ranking."""
    is_basket: NDArray[np.bool_]
    """By source: whether it is asked about by its links alone, as a visitor is."""


def last_tenth(times: Times) -> float | None:
    """The moment at which the last tenth of their span starts. None if it holds none of them, or most."""
    if not len(times):
        return None
    first = float(np.quantile(times, tuned.STRAY_SHARE, method="lower"))
    last = float(np.quantile(times, 1 - tuned.STRAY_SHARE, method="higher"))
    moment = last - (last - first) / 10
    return moment if 0 < np.count_nonzero(times > moment) < len(times) / 2 else None


def period_text(length: float, times: Times) -> str:
    """Times that only count steps, and are no dates, have no unit."""
    are_dates = np.abs(times).max(initial=0) > _FIRST_DATE
    return f"the last {duration_text(length)}" if are_dates else f"the last tenth of the times ({length:,.4g})"


class LinkSplitter:
    """Splits the links along one hop of a graph, by whole events."""

    def __init__(self, graph: Graph, hop: Hop) -> None:
        self.graph = graph
        self.hop = same_hop_in(graph, hop)
        self.links = Links.of(self.hop)
        self.restatements = find_restatements(graph, self.hop, self.links)

    def evaluation_split(self, rng: np.random.Generator) -> EvaluationSplit:
        """At one moment, if enough sources have links on both sides of it; otherwise a share of each source's links."""
        for moment, period in self._moments():
            split = self._at_one_moment(moment, period, rng)
            if split.is_large_enough:
                return self._with_a_fair_catalogue(split)
        split = self._by_source(rng)
        return self._with_a_fair_catalogue(split)

    def training_splits(self, rng: np.random.Generator, *, with_new_items: bool) -> Iterator[TrainingSplit]:
        """Splits by source, until enough sources have been asked about. A graph with few is split several times.

        Args:
            rng: Draws the sources and their links.
            with_new_items: Whether some items lose all their links, to stand for new ones.
        """
        asked = 0
        for number in range(tuned.MOST_ROUNDS):
            due = tuned.TRAINING_GROUPS - asked
            split = self._training_split(due, rng, with_new_items=with_new_items, ends_earlier=number > 0)
            yield split
            asked += len(split.sources)
            is_enough = number + 1 >= tuned.FRESH_ROUNDS and asked >= tuned.FEWEST_GROUPS
            if is_enough or asked > 0.8 * tuned.TRAINING_GROUPS:
                return

    def _moments(self) -> Iterator[tuple[float, str | None]]:
        """Before the last tenth of the time, with its length in words; and failing that, before the latest links."""
        times = self.links.times
        if times is None:
            return
        times = times[~np.isnan(times)]
        if (moment := last_tenth(times)) is not None:
            yield moment, period_text(float(np.quantile(times, 1 - tuned.STRAY_SHARE, method="higher")) - moment, times)
        if (moment := moment_before_latest(times, tuned.HELD_OUT_SHARE)) is not None:
            yield moment, None

    def _at_one_moment(self, moment: float, period: str | None, rng: np.random.Generator) -> EvaluationSplit:
        """Every event after the moment is hidden, in every relation. A link that was known before it is not wanted."""
        links = self.links
        past = self.graph.as_of(moment, keep_nodes=True)
        is_later = ~links.are_among(self._links_in(past))
        graph = without_links(past, self.hop, links, is_later, self.restatements)
        known = self._links_in(graph)
        wanted = kept_entries(links.binary, is_later)
        able = np.flatnonzero((row_lengths(wanted) > 0) & (known.source_degrees > 0))
        sources = able[sample_rows(len(able), tuned.TEST_SOURCES, rng)]
        held_out = f"{period or f'the latest {is_later.mean():.0%} of all links'}, cut at one moment, for"
        return EvaluationSplit(graph, known, sources, wanted, np.empty(0, dtype=np.intp), held_out)

    def _by_source(self, rng: np.random.Generator) -> EvaluationSplit:
        """Some sources hide their latest links, or with no times random ones."""
        links = self.links
        counts = self._counts_to_hide(tuned.TEST_SOURCES, rng)
        is_drawn = self._recency_ranks(rng) < counts[entry_rows(links.matrix)]
        graph = without_links(self.graph, self.hop, links, self._at_both_ends(is_drawn), self.restatements)
        known = self._links_in(graph)
        wanted = kept_entries(links.binary, ~links.are_among(known))
        sources = np.flatnonzero((counts > 0) & (row_lengths(wanted) > 0))
        which = "a random" if links.times is None else "the latest"
        held_out = f"{which} {tuned.HELD_OUT_SHARE:.0%} of the links of"
        return EvaluationSplit(graph, known, sources, wanted, np.empty(0, dtype=np.intp), held_out)

    def _with_a_fair_catalogue(self, split: EvaluationSplit) -> EvaluationSplit:
        """Where the items were listed from the links themselves, one with no known link is sure to have a hidden one.

        Items with and without known links then do not compete: only the kind with more of the hidden links is ranked.
        """
        is_cold = split.known.item_degrees == 0
        hidden_counts = column_lengths(split.wanted)
        if np.count_nonzero(hidden_counts[is_cold]) > np.count_nonzero(is_cold) / 2:
            are_most_cold = hidden_counts[is_cold].sum() > hidden_counts[~is_cold].sum()
            is_ranked = is_cold if are_most_cold else ~is_cold
            wanted = kept_entries(split.wanted, is_ranked[split.wanted.indices])
            sources = split.sources[row_lengths(wanted)[split.sources] > 0]
            fair = replace(split, sources=sources, wanted=wanted, barred_items=np.flatnonzero(~is_ranked))
            if fair.is_large_enough:
                split = fair
        asked = f"{len(split.sources):,} {quote(self.hop.step.source_type)} nodes"
        return replace(split, held_out=f"{split.held_out} {asked}")

    def _training_split(
        self, size: int, rng: np.random.Generator, *, with_new_items: bool, ends_earlier: bool
    ) -> TrainingSplit:
        """Counting back from its latest link, each of up to `size` sources skips some links, and is asked for some.

        Skipped links are hidden too. They end a history earlier, or cut a source down to a newcomer or a basket.
        """
        links = self.links
        degrees = links.source_degrees
        source_count, item_count = links.matrix.shape
        ranks = self._recency_ranks(rng)
        counts = self._counts_to_hide(size, rng)
        is_asked = counts > 0
        skipped = np.zeros_like(counts)
        if ends_earlier and links.times is not None:
            offsets = rng.uniform(0, tuned.LATEST_OFFSET, source_count) * (degrees - counts)
            skipped[is_asked] = offsets[is_asked]

        short_share = tuned.SHORT_SHARE * np.count_nonzero(is_asked) / max(1, int(np.count_nonzero(degrees)))
        is_short = (degrees > 0) & (rng.random(source_count) < short_share)
        kept_if_short = np.minimum(rng.integers(tuned.LONGEST_SHORT + 1, size=source_count), degrees - 1)
        counts[is_short] = np.maximum(1, tuned.HELD_OUT_SHARE * degrees[is_short])
        skipped[is_short] = (degrees - kept_if_short - counts)[is_short].clip(min=0)

        rows = entry_rows(links.matrix)
        is_past_the_end = ranks < (skipped + counts)[rows]
        is_wanted = self._at_both_ends(is_past_the_end & (ranks >= skipped[rows]))
        is_hidden = is_past_the_end
        if with_new_items:
            is_new_item = rng.random(item_count) < tuned.COLD_ITEM_SHARE
            is_hidden = is_hidden | is_new_item[links.matrix.indices]
        graph = without_links(self.graph, self.hop, links, self._at_both_ends(is_hidden), self.restatements)
        if links.times is not None:
            graph = self._without_later_side_edges(graph, self._ends_of_histories(is_past_the_end))

        known = self._links_in(graph)
        wanted = kept_entries(links.binary, is_wanted)
        return TrainingSplit(
            graph=graph,
            known=known,
            sources=np.flatnonzero((is_asked | is_short) & (row_lengths(wanted) > 0)),
            wanted=wanted,
            # With no link to hide they could never be found, so a ranker must not learn that they are bad.
            barred_items=np.flatnonzero(links.item_degrees == 0),
            ignored=kept_entries(links.binary, ~links.are_among(known) & ~is_wanted),
            is_basket=is_short & (kept_if_short > 0) & (rng.random(source_count) < 0.5),
        )

    def _ends_of_histories(self, is_past_the_end: NDArray[np.bool_]) -> Times:
        """For each source, the moment halfway from its last known link to its first hidden one."""
        rows = entry_rows(self.links.matrix)
        times = self.links.known_times
        first_hidden = np.full(self.links.matrix.shape[0], np.inf)
        np.minimum.at(first_hidden, rows[is_past_the_end], times[is_past_the_end])
        last_known = np.full(len(first_hidden), -np.inf)
        np.maximum.at(last_known, rows[~is_past_the_end], times[~is_past_the_end])
        ends = first_hidden - 1e-3  # for a source that has no known link
        has_both = np.isfinite(first_hidden) & np.isfinite(last_known)
        ends[has_both] = first_hidden[has_both] / 2 + last_known[has_both] / 2
        return ends

    def _without_later_side_edges(self, graph: Graph, ends: Times) -> Graph:
        """Or the ranker would learn from what a source did later, such as a view just before a hidden purchase."""
        source_type = self.hop.step.source_type

        def until_the_ends(relation: Relation) -> Relation:
            if relation.times is None or relation.edge_type == self.hop.relation.edge_type:
                return relation
            is_later = np.zeros(relation.matrix.nnz, dtype=bool)
            if relation.source_type == source_type:
                is_later |= relation.times > ends[entry_rows(relation.matrix)]
            if relation.target_type == source_type:
                is_later |= relation.times > ends[relation.matrix.indices]
            return relation.without_entries(np.flatnonzero(is_later)) if is_later.any() else relation

        return Graph(graph.nodes, [until_the_ends(relation) for relation in graph.relations])

    def _counts_to_hide(self, size: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """For up to `size` sources, each of which keeps a link. Rounding is at random, so those with few take part."""
        degrees = self.links.source_degrees
        share = tuned.HELD_OUT_SHARE
        if self.hop.direction == "both":  # a source also loses what its partners hide
            share /= 1 + min(1, size / max(1, int(np.count_nonzero(degrees > 1))))
        drawn = np.minimum(share * degrees + rng.random(len(degrees)), degrees - 1).astype(np.int64)
        able = np.flatnonzero(drawn > 0)
        chosen = able[sample_rows(len(able), size, rng)]
        counts = np.zeros(len(degrees), dtype=np.int64)
        counts[chosen] = drawn[chosen]
        return counts

    def _recency_ranks(self, rng: np.random.Generator) -> NDArray[np.intp]:
        """Each link's rank among its source's, from 0 for the latest. Ties come in a random order."""
        links = self.links
        rows = entry_rows(links.matrix)
        shuffled = rows + rng.random(len(rows))
        order = np.argsort(shuffled) if links.times is None else np.lexsort((shuffled, -links.known_times, rows))
        ranks = np.empty(len(rows), dtype=np.intp)
        ranks[order] = np.arange(len(rows)) - links.matrix.indptr[rows]
        return ranks

    def _at_both_ends(self, is_marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """A link that holds both ways has two entries, and a mark on one is a mark on both."""
        if self.hop.direction != "both":
            return is_marked
        matrix = self.links.matrix
        mirrored_keys: NDArray[Any] = matrix.indices.astype(np.int64) * matrix.shape[1] + entry_rows(matrix)
        return np.asarray(is_marked | is_marked[np.searchsorted(entry_keys(matrix), mirrored_keys)])

    def _links_in(self, part: Graph) -> Links:
        return Links.of(same_hop_in(part, self.hop))
