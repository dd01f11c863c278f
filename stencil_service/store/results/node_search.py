"""Finds a segment's nodes by part of an id or a name, whatever its case, accents, apostrophes and hyphens."""

import heapq
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_service.store.models import NodeBlock, Segment
from stencil_service.store.results.nodes import BLOCK_NODES, EDGE, SEPARATOR, block_count, fold

Rank = tuple[int, int]

_WHOLE, _AT_START, _WITHIN, _NO_MATCH = range(4)
_BLOCKS_AT_ONCE = 10_000
_GAP = rf"(?:[^\w{EDGE}]|_)*"
_ARTICLES = "", "the ", "a ", "an "


def search_nodes(
    session: Session, segment: Segment, text: str, most: int, is_served: NDArray[np.bool_] | None = None
) -> tuple[list[tuple[Rank, int]], int]:
    """The ranks and positions of the best nodes that hold the text; and how many do.

    Whole matches come first, and then those that start so, be it after an article. Among equals, the shortest leads.
    """
    part = fold(text)
    total = 0
    if text and not part:
        return [], 0
    words = list(filter(None, re.split(r"(?<=\w)[ -]+(?=\w)", part)))
    pattern = re.compile(_GAP.join(map(re.escape, words)))

    def ranked() -> Iterator[tuple[Rank, int]]:
        nonlocal total
        for block, texts in _holding(session, segment, max(words, key=len, default="")):
            for position, one in enumerate(texts.split(SEPARATOR), block * BLOCK_NODES):
                if (not part or pattern.search(one)) and (is_served is None or is_served[position]):
                    total += 1
                    yield _rank(pattern, one) if part else (0, 0), position

    best = heapq.nsmallest(most, ranked())
    return best, total


def _rank(pattern: re.Pattern[str], texts: str) -> Rank:
    """The better of the id's and the name's."""
    ranks = [(_NO_MATCH, 0)]
    for text in texts.split(EDGE):
        found = pattern.search(text)
        if found is None:
            continue
        if text[: found.start()] not in _ARTICLES:
            ranks.append((_WITHIN, len(text)))
        elif found.end() < len(text):
            ranks.append((_AT_START, len(text)))
        else:
            ranks.append((_WHOLE, len(text)))
    return min(ranks)


def _holding(session: Session, segment: Segment, part: str) -> Iterator[Any]:
    blocks = NodeBlock.__table__.c
    holds = blocks.segment_id == segment.id, blocks.search_text.contains(part, autoescape=True)
    query = select(blocks.block, blocks.search_text).where(*holds).order_by(blocks.block)
    for first in range(0, block_count(segment), _BLOCKS_AT_ONCE):
        yield from session.execute(query.where(blocks.block.between(first, first + _BLOCKS_AT_ONCE - 1)))
