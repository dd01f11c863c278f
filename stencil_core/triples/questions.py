"""Held-out triples, put as questions: which targets does this source lack along this hop?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.linalg.blocks import row_blocks
from stencil_core.triples.index import Integers, TripleIndex, Triples
from stencil_core.tuning import triples as tuned

_SOURCES_AT_ONCE = 512
_CANDIDATES_AT_ONCE = 2**15


class Question(NamedTuple):
    """For one batch of sources."""

    hop: int
    sources: Integers
    askers: Integers
    """For each held-out triple, its source's place in `sources`."""
    answers: Integers
    """And its target's row."""
    places: Integers
    """And its own place among the triples."""

    def answer_mask(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        are_answers = np.zeros(shape, dtype=bool)
        are_answers[self.askers, self.answers] = True
        return are_answers


def source_blocks(index: TripleIndex, hop: int, source_count: int, candidates: int = 1) -> list[slice]:
    """Batches of sources that take bounded memory, with scores for all targets and inputs for so many `candidates`."""
    targets = index.possible_targets(hop)
    size = min(_SOURCES_AT_ONCE, tuned.SCORES_AT_ONCE // max(1, targets.stop - targets.start))
    size = min(size, _CANDIDATES_AT_ONCE // candidates)
    return row_blocks(source_count, size) if source_count else []


def questions_of(index: TripleIndex, triples: Triples) -> Iterator[Question]:
    for hop in np.unique(triples.hops).tolist():
        own = np.flatnonzero(triples.hops == hop)
        sources, askers = np.unique(triples.sources[own], return_inverse=True)
        answers = triples.targets[own] - index.possible_targets(hop).start
        for block in source_blocks(index, hop, len(sources)):
            inside = (block.start <= askers) & (askers < block.stop)
            yield Question(hop, sources[block], askers[inside] - block.start, answers[inside], own[inside])
