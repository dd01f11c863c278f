"""What a ranker is trained on. A group is one source's candidates, with its hidden links among them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.evaluation.link_splits import TrainingSplit
from stencil_core.linalg.sparse import Sparse, row_lengths, row_of, values_at
from stencil_core.links.candidates import Candidates
from stencil_core.links.interactions import NO_NODE, Queries, Rows
from stencil_core.links.lists import NO_ITEM, ItemSets, best_first, padded
from stencil_core.tuning import links as tuned

Mask: TypeAlias = NDArray[np.bool_]
Weights: TypeAlias = NDArray[np.float64]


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
    """A group for each source: weighted samples of its proposed items and then of the rest, for a sampled softmax."""
    rng = np.random.default_rng(seed)
    wanted = split.wanted[sources]
    source_count, item_count = split.known.matrix.shape
    asked_as = np.where(split.is_basket[sources], NO_NODE, sources)
    queries = Queries(asked_as, split.known.of_sources(sources), source_count)
    barred = [_barred_items(split, source, is_within_type=is_within_type) for source in sources]
    proposed = candidates.propose(queries, barred, never=split.barred_items)

    is_ranked = np.ones(item_count, dtype=bool)
    is_ranked[split.barred_items] = False
    tail, tail_weights = _sample_tail(proposed, wanted, barred, is_ranked, rng)
    items = np.concatenate([proposed, tail], axis=1)
    is_wanted = values_at(wanted, items.clip(min=0))
    inputs = candidates.inputs(queries, items)  # of all that are proposed, since each is measured against the others

    places, weights = _sample_proposed(proposed, is_wanted[:, : tuned.CANDIDATES] > 0, rng)
    tail_places = np.broadcast_to(tuned.CANDIDATES + np.arange(tail.shape[1]), tail.shape)
    kept = np.arange(len(sources))[:, None], np.concatenate([places, tail_places], axis=1)
    sampling_weights = np.concatenate([weights, tuned.TAIL_WEIGHT * tail_weights], axis=1).astype(np.float32)
    targets = (
        is_wanted[kept] * sampling_weights / row_lengths(wanted)[:, None]
    )  # every source weighs alike, as in recall
    return RankingGroups(sources, inputs[kept].astype(np.float16), targets.astype(np.float32), sampling_weights)


def _barred_items(split: TrainingSplit, source: int, *, is_within_type: bool) -> Rows:
    known_items, _ = row_of(split.known.matrix, source)
    ignored_items, _ = row_of(split.ignored, source)
    itself = [source] if is_within_type else []
    return np.concatenate([known_items, ignored_items, itself]).astype(np.intp)


def _sample_proposed(proposed: Rows, is_wanted: Mask, rng: np.random.Generator) -> tuple[Rows, Weights]:
    """The places of the first candidates, and of some later hits and misses. Most candidates are easy misses."""
    places = np.broadcast_to(np.arange(proposed.shape[1]), proposed.shape)
    is_first = places < tuned.FIRST_TRAINED
    is_item = proposed != NO_ITEM
    strata = [
        _sample(places, is_item & is_first, tuned.FIRST_TRAINED, rng),
        _sample(places, is_item & ~is_first & is_wanted, tuned.HITS_TRAINED, rng),
        _sample(places, is_item & ~is_first & ~is_wanted, tuned.MISSES_TRAINED, rng),
    ]
    drawn, weights = zip(*strata, strict=True)
    return np.concatenate(drawn, axis=1), np.concatenate(weights, axis=1)


def _sample_tail(
    proposed: Rows, wanted: Sparse, barred: Sequence[Rows], is_ranked: Mask, rng: np.random.Generator
) -> tuple[Rows, Weights]:
    """Some wanted items that were not proposed, and then some negatives."""
    size = tuned.TAIL_SAMPLES
    wanted_items, _ = padded(wanted, size)
    is_missed = (wanted_items != NO_ITEM) & ~ItemSets(list(proposed)).contain(wanted_items)
    missed, missed_weights = _sample(wanted_items, is_missed, size, rng)

    negatives = rng.integers(len(is_ranked), size=missed.shape)
    is_taken = (negatives[..., None] == np.concatenate([proposed, wanted_items], axis=1)[:, None]).any(axis=2)
    is_negative = is_ranked[negatives] & ~is_taken & ~ItemSets(barred).contain(negatives)
    negative_weights = is_negative * len(is_ranked) / size
    return np.concatenate([missed, negatives], axis=1), np.concatenate([missed_weights, negative_weights], axis=1)


def _sample(lists: Rows, is_eligible: Mask, size: int, rng: np.random.Generator) -> tuple[Rows, Weights]:
    """Up to `size` of each list's eligible entries, and how many of those each stands for."""
    priorities = is_eligible * (1 + rng.random(lists.shape, dtype=np.float32))
    drawn = best_first(lists, priorities, size)
    weights = np.maximum(1, is_eligible.sum(axis=1, keepdims=True) / size)
    return drawn, weights * (drawn != NO_ITEM)
