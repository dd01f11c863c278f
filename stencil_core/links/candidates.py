"""Each source's candidates, and what the ranker sees of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.evaluation.links import Links
from stencil_core.linalg.sparse import Sparse, row_of
from stencil_core.links.interactions import Queries, Rows
from stencil_core.links.lists import NO_ITEM, are_listed, best_first, padded
from stencil_core.links.signals import SharedAttributes, Signal, Values
from stencil_core.tuning import links as tuned


class Candidates:
    def __init__(self, signals: Sequence[Signal], links: Links) -> None:
        self.signals = signals
        self.links = links
        self.item_degrees = links.item_degrees
        self.popular = np.argsort(-links.item_degrees, kind="stable")
        # The ranker's inputs are the signals' values, and then the scales of those that show theirs.
        of_values = [signal for signal in signals for _ in range(signal.width)]
        of_scales = [signal for signal in of_values if signal.shows_scale]
        self.owners = [*of_values, *of_scales]
        """For each of the ranker's inputs, its signal."""
        self.is_relative = np.array([signal.is_relative for signal in of_values] + [False for _ in of_scales])
        self._shown = np.flatnonzero([signal.shows_scale for signal in of_values if signal.is_relative])

    def propose(
        self, queries: Queries, barred: Sequence[Rows], count: int = tuned.CANDIDATES, never: Rows | None = None
    ) -> Rows:
        """`[queries, count]`, best first, by reciprocal rank fusion (Cormack et al., 2009) of the signals' best items.

        Popular items fill what is left, and then `NO_ITEM`. `barred` has items for each query, and `never` for all.
        """
        every_proposal = [signal.proposals(queries) for signal in self.signals]
        proposals = [scores for scores in every_proposal if scores is not None]
        is_allowed = np.ones(len(self.popular), dtype=bool)
        if never is not None:
            is_allowed[never] = False
        by_signal = _best_allowed(proposals, is_allowed, barred, count * tuned.PROPOSED // tuned.CANDIDATES)
        return _fused([*by_signal, self._most_popular(is_allowed, barred, count)], len(is_allowed), count)

    def _most_popular(self, is_allowed: NDArray[np.bool_], barred: Sequence[Rows], count: int) -> Rows:
        depth = count + max(map(len, barred)) + len(is_allowed) - np.count_nonzero(is_allowed)
        popular = np.tile(self.popular[:depth], (len(barred), 1))
        is_open = is_allowed[popular] & ~are_listed(popular, barred)
        return best_first(popular, is_open.astype(np.float32))[:, :count]

    def most_alike(self, queries: Queries, barred: Sequence[Rows]) -> list[Rows]:
        """For each query, the linked and the unlinked items whose attributes are most like those of its own items.

        An attribute proposes only its most linked items, and a filter may bar them all.
        """
        signals = [signal for signal in self.signals if isinstance(signal, SharedAttributes)]
        items = np.arange(len(self.popular))
        is_linked = self.item_degrees > 0
        found = []
        for row, left_out in enumerate(barred):
            likeness = np.zeros(len(items), dtype=np.float32)
            for signal in signals:
                cosines = signal.of_all_items(queries, row)
                cosines[left_out] = 0
                likeness += cosines / max(cosines.max(), 1e-12)
            groups = items[(likeness > 0) & is_linked], items[(likeness > 0) & ~is_linked]
            found.append(np.concatenate([group[_largest(likeness[group], tuned.MOST_ALIKE)] for group in groups]))
        return found

    def inputs(self, queries: Queries, items: Rows) -> Values:
        """`[queries, items, inputs]`. `items` begins with those of `propose`, against which the others are measured:

        a relative signal `v` becomes `asinh(gain · v / the mean of its best values among those)`.
        """
        parts = [signal.values(queries, items.clip(min=0)) for signal in self.signals]
        values = np.concatenate([*parts, np.empty((*items.shape, len(self._shown)), dtype=np.float32)], axis=2)
        values[items == NO_ITEM] = 0
        relative = values[..., self.is_relative]
        proposed = np.ascontiguousarray(relative[:, : tuned.CANDIDATES].transpose(0, 2, 1))
        best = np.partition(proposed, -tuned.SCALE_TOP, axis=2)[..., -tuned.SCALE_TOP :]
        scales = np.maximum(np.abs(best).mean(axis=2), 1e-12)[:, None]
        # No candidate can exceed `n` times the mean of the best `n`, so only an item beyond them is clipped.
        values[..., self.is_relative] = np.arcsinh(tuned.SCALE_GAIN * (relative / scales).clip(None, tuned.SCALE_TOP))
        # The ranker also sees some of the scales, as logarithms that are shrunk to the range of its other inputs.
        values[..., -len(self._shown) :] = np.log(scales[..., self._shown] + 1e-7) / 3
        return values


def _best_allowed(proposals: list[Sparse], is_allowed: NDArray[np.bool_], barred: Sequence[Rows], count: int) -> Rows:
    """`[signals, queries, count]`, best first."""
    best_items = np.full((len(proposals), len(barred), count), NO_ITEM)
    best_scores = np.zeros(best_items.shape, dtype=np.float32)
    is_open = is_allowed.copy()
    for row, left_out in enumerate(barred):
        is_open[left_out] = False
        for signal, proposal in enumerate(proposals):
            items, scores = row_of(proposal, row)
            scores = scores * is_open.take(items)
            kept = _largest(scores, count)
            best_items[signal, row, : len(kept)] = items[kept]
            best_scores[signal, row, : len(kept)] = scores[kept]
        is_open[left_out] = is_allowed[left_out]
    return best_first(best_items, best_scores)


def _largest(scores: Values, count: int) -> Rows:
    """Their places, in no order."""
    if len(scores) <= count:
        return np.arange(len(scores))
    return scores.argpartition(-count)[-count:]


def _fused(rankings: list[Rows], item_count: int, count: int) -> Rows:
    """Each ranking is `[queries, any length]`, and gives its items votes by their ranks."""
    items = np.concatenate(rankings, axis=1)
    ranks = np.concatenate([np.arange(ranking.shape[1]) for ranking in rankings])
    rows, places = np.nonzero(items != NO_ITEM)
    votes = 1 / (tuned.FUSION_OFFSET + ranks[places])
    totals = sparse.csr_array((votes, (rows, items[rows, places])), shape=(len(items), item_count))
    return best_first(*padded(totals, count))[:, :count]
