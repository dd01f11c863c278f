"""The lists that a ranker is trained on: a source's candidates, with its held-out links among them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.linalg.sparse import row_of, values_at
from stencil_core.links.candidates import NO_ITEM, Candidates
from stencil_core.links.holdout import Split
from stencil_core.links.interactions import NO_NODE, Queries, Rows
from stencil_core.tuning import links as tuned


class RankingGroups(NamedTuple):
    sources: Rows
    inputs: NDArray[np.float16]
    """`[lists, items, inputs]`"""
    targets: NDArray[np.float32]
    """`[lists, items]`: each held-out link's weight in the loss."""
    sampling_weights: NDArray[np.float32]
    """`[lists, items]`: each item's weight in the softmax's denominator."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in self))


def training_lists(
    candidates: Candidates, split: Split, sources: Rows, is_within_type: bool, seed: int
) -> RankingGroups:
    """After its candidates, a list samples the other held-out links and all other items, for a sampled softmax."""
    rng, count, size = np.random.default_rng(seed), len(candidates.popular), tuned.TAIL_SAMPLES
    wanted, known = split.wanted[sources], split.known.of_sources(sources)
    queries = Queries(np.where(split.is_basket[sources], NO_NODE, sources), known, split.known.matrix.shape[0])
    barred = [
        np.concatenate([row_of(known.matrix, row)[0], row_of(split.ignored, source)[0], [source][:is_within_type]])
        for row, source in enumerate(sources)
    ]
    barred = [rows.astype(np.intp) for rows in barred]
    proposed = candidates.propose(queries, barred, never=split.unlinked)
    tail, tail_weights = np.full((len(sources), 2 * size), NO_ITEM), np.zeros((len(sources), 2 * size))
    is_linked = np.bincount(split.unlinked, minlength=count) == 0
    for row, items in enumerate(proposed):
        links = row_of(wanted, row)[0]
        missed, others = np.setdiff1d(links, items, assume_unique=True), rng.integers(count, size=size)
        drawn = rng.permutation(missed)[:size]
        tail[row, : len(drawn)], tail_weights[row, : len(drawn)] = drawn, len(missed) / max(1, len(drawn))
        is_other = ~np.isin(others, np.concatenate([items, links, barred[row]])) & is_linked[others]
        tail[row, size:], tail_weights[row, size:] = others, is_other * count / size
    items = np.concatenate([proposed, tail], axis=1)
    sampling_weights = np.concatenate([proposed != NO_ITEM, tuned.TAIL_WEIGHT * tail_weights], axis=1, dtype=np.float32)
    # Every source weighs alike, as in recall.
    targets = values_at(wanted, items.clip(min=0)) * sampling_weights / np.diff(wanted.indptr)[:, None]
    inputs = candidates.inputs(queries, items).astype(np.float16)
    return RankingGroups(sources, inputs, targets.astype(np.float32), sampling_weights)
