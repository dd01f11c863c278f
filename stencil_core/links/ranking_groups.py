"""What a ranker is trained on. A group is one source's candidates, with its hidden links among them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.evaluation.link_splits import TrainingSplit
from stencil_core.linalg.sparse import row_lengths, row_of, values_at
from stencil_core.links.candidates import NO_ITEM, Candidates
from stencil_core.links.interactions import NO_NODE, Queries, Rows
from stencil_core.tuning import links as tuned


class RankingGroups(NamedTuple):
    sources: Rows
    """`[groups]`"""
    inputs: NDArray[np.float16]
    """`[groups, items, inputs]`"""
    targets: NDArray[np.float32]
    """`[groups, items]`: each hidden link's weight in the loss."""
    sampling_weights: NDArray[np.float32]
    """`[groups, items]`: how many items each counts for in the softmax's denominator."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self | None:
        """None if there are no parts."""
        if not parts:
            return None
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def take(self, groups: NDArray[Any]) -> Self:
        return type(self)(*(column[groups] for column in self))


def ranking_groups(
    candidates: Candidates, split: TrainingSplit, sources: Rows, *, is_within_type: bool, seed: int
) -> RankingGroups:
    """A group for each source: its proposed items, and then a weighted sample of the rest, for a sampled softmax."""
    rng = np.random.default_rng(seed)
    wanted = split.wanted[sources]
    source_count, item_count = split.known.matrix.shape
    asked_as = np.where(split.is_basket[sources], NO_NODE, sources)
    queries = Queries(asked_as, split.known.of_sources(sources), source_count)
    barred = [_barred_items(split, source, is_within_type=is_within_type) for source in sources]
    proposed = candidates.propose(queries, barred, never=split.barred_items)

    is_ranked = np.ones(item_count, dtype=bool)
    is_ranked[split.barred_items] = False
    tails = np.empty((len(sources), 2 * tuned.TAIL_SAMPLES), dtype=np.intp)
    tail_weights = np.empty(tails.shape)
    for group in range(len(sources)):
        wanted_items, _ = row_of(wanted, group)
        tails[group], tail_weights[group] = _sample_tail(proposed[group], wanted_items, barred[group], is_ranked, rng)

    items = np.concatenate([proposed, tails], axis=1)
    proposed_weights = np.where(proposed == NO_ITEM, 0, 1)
    sampling_weights = np.concatenate([proposed_weights, tuned.TAIL_WEIGHT * tail_weights], axis=1).astype(np.float32)
    targets = values_at(wanted, items.clip(min=0)) * sampling_weights
    targets = targets / row_lengths(wanted)[:, None]  # every source weighs alike, as in recall
    inputs = candidates.inputs(queries, items)
    return RankingGroups(sources, inputs.astype(np.float16), targets.astype(np.float32), sampling_weights)


def _barred_items(split: TrainingSplit, source: int, *, is_within_type: bool) -> Rows:
    known_items, _ = row_of(split.known.matrix, source)
    ignored_items, _ = row_of(split.ignored, source)
    itself = [source] if is_within_type else []
    return np.concatenate([known_items, ignored_items, itself]).astype(np.intp)


def _sample_tail(
    proposed: Rows, wanted: Rows, barred: Rows, is_ranked: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[Rows, NDArray[np.float64]]:
    """Some wanted items that were not proposed, then some negatives; and how many items each was drawn from."""
    size = tuned.TAIL_SAMPLES
    negatives = rng.integers(len(is_ranked), size=size)
    is_negative = is_ranked[negatives] & ~np.isin(negatives, np.concatenate([proposed, wanted, barred]))
    missed = np.setdiff1d(wanted, proposed, assume_unique=True)
    positives = rng.permutation(missed)[:size]

    items = np.full(2 * size, NO_ITEM)
    weights = np.zeros(2 * size)
    items[: len(positives)] = positives
    weights[: len(positives)] = len(missed) / max(1, len(positives))
    items[size:] = negatives
    weights[size:] = np.where(is_negative, len(is_ranked) / size, 0)
    return items, weights
