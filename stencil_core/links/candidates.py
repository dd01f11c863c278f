"""Each source's candidates, and what the ranker sees of them."""

from collections.abc import Sequence

import numpy as np

from stencil_core.evaluation.links import Links
from stencil_core.links.interactions import Queries, Rows
from stencil_core.links.lists import NO_ITEM, ItemSets, Precedence, best_allowed, best_first, by_item
from stencil_core.links.signals import SharedAttributes, Signal, Values
from stencil_core.tuning import links as tuned


class Candidates:
    def __init__(self, signals: Sequence[Signal], links: Links) -> None:
        self.signals = signals
        self.links = links
        self.item_degrees = links.item_degrees
        self.popular = np.argsort(-links.item_degrees, kind="stable")
        self._by_popularity = Precedence(self.popular, len(self.popular))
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

        Popular items win ties. They also fill what is left, and then `NO_ITEM` does. `barred` has items for each
        query, and `never` for all.
        """
        every_proposal = [signal.proposals(queries) for signal in self.signals]
        proposals = [scores for scores in every_proposal if scores is not None]
        precedence = self._by_popularity
        if never is not None and len(never):
            precedence = Precedence(self.popular[~np.isin(self.popular, never)], len(self.popular))
        left_out = ItemSets(barred)
        depth = count * tuned.PROPOSED // tuned.CANDIDATES
        rankings = [best_allowed(scores, left_out, precedence, depth) for scores in proposals]

        popular = np.tile(precedence.ordered[: count + left_out.sizes.max()], (len(queries), 1))
        rankings.append(best_first(popular, ~left_out.contain(popular), count))
        return _fused(rankings, count)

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
        # A source's values of one input lie together, which is several times faster to work on.
        values = np.empty((len(items), len(self.owners), items.shape[1]), dtype=np.float32)
        asked = items.clip(min=0)
        parts = [signal.values(queries, asked).transpose(0, 2, 1) for signal in self.signals]
        np.concatenate(parts, axis=1, out=values[:, : -len(self._shown)])
        inputs = values.transpose(0, 2, 1)
        inputs[items == NO_ITEM] = 0
        relative = values.compress(self.is_relative, axis=1)
        best = np.partition(relative[..., : tuned.CANDIDATES], -tuned.SCALE_TOP)[..., -tuned.SCALE_TOP :]
        scales = np.maximum(np.abs(best).mean(axis=2, keepdims=True), 1e-12)
        relative /= scales
        # No candidate can exceed `n` times the mean of the best `n`, so only an item beyond them is clipped.
        np.minimum(relative, tuned.SCALE_TOP, out=relative)
        relative *= tuned.SCALE_GAIN
        values[:, self.is_relative] = np.arcsinh(relative, out=relative)
        # The ranker also sees some of the scales, as logarithms that are shrunk to the range of its other inputs.
        values[:, -len(self._shown) :] = np.log(scales[:, self._shown] + 1e-7) / 3
        return inputs


def _largest(scores: Values, count: int) -> Rows:
    """Their places, in no order."""
    if len(scores) <= count:
        return np.arange(len(scores))
    return scores.argpartition(-count)[-count:]


def _fused(rankings: list[Rows], count: int) -> Rows:
    """Each ranking is `[queries, any length]`, and gives its items votes by their ranks."""
    items = np.concatenate(rankings, axis=1)
    width = items.shape[1]
    votes = np.concatenate([1 / (tuned.FUSION_OFFSET + np.arange(ranking.shape[1])) for ranking in rankings])
    # Sorted, an item's votes stand together, and their sum goes to the first of them.
    ordered, places = by_item(items)
    firsts = np.flatnonzero(np.diff(ordered, axis=1, prepend=NO_ITEM - 1))
    totals = np.zeros(items.size, dtype=np.float32)
    totals[firsts] = np.add.reduceat(votes[places].ravel(), firsts)
    best = best_first(ordered, totals.reshape(items.shape) * (ordered != NO_ITEM), count)
    return np.pad(best, ((0, 0), (0, max(0, count - width))), constant_values=NO_ITEM)
