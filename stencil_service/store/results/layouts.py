"""Where each node of a job is stored, among segments that never change.

A training or an extension appends rows. An update's segment is a patch: it drops some positions of the segments before
it, after which the rest close up, and then says which position each of its own rows takes.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_core.analysis.search import Rows
from stencil_service.store.models import Segment
from stencil_service.store.results.vectors.base import deleted
from stencil_service.store.store import Store

_STORED = np.dtype("<i8")
_BYTES_A_ROW = 12


class Patch(NamedTuple):
    dropped: Rows
    positions: Rows

    def columns(self) -> dict[str, Any]:
        return {"is_patch": True, "dropped": packed(self.dropped), "positions": packed(self.positions)}


def packed(rows: Rows) -> bytes | None:
    return rows.astype(_STORED).tobytes() or None


def unpacked(content: bytes | None) -> Rows:
    return np.frombuffer(content or b"", _STORED).astype(np.intp)


class SegmentLayout:
    """Segments are known by their place in the list."""

    def __init__(self, counts: Sequence[int], patches: Sequence[Patch | None]) -> None:
        self._counts, self._patches, self.is_plain = counts, patches, not any(patches)
        self._starts = np.cumsum([0, *counts])
        self.count = int(self._starts[-1]) if self.is_plain else len(self._places)

    @classmethod
    def of(cls, store: Store, session: Session, segments: Sequence[Segment]) -> Self:
        def patch(segment: Segment) -> Patch:
            query = select(Segment.dropped, Segment.positions).where(Segment.id == segment.id)
            if (stored := session.execute(query).first()) is None:
                raise deleted(segment)
            return Patch(*map(unpacked, stored))

        def load() -> tuple[Self, int]:
            counts = [segment.count for segment in segments]
            return cls(counts, [patch(one) if one.is_patch else None for one in segments]), _BYTES_A_ROW * sum(counts)

        is_patched = any(segment.is_patch for segment in segments)
        return store.cache.get(("layout", *(segment.id for segment in segments)), load) if is_patched else load()[0]

    def locate(self, positions: Rows) -> tuple[Rows, Rows]:
        """For each, its segment and its row there."""
        places = positions if self.is_plain else self._places[positions]
        numbers = np.searchsorted(self._starts, places, side="right") - 1
        return numbers, places - self._starts[numbers]

    def positions(self, number: int, rows: Any) -> Rows:
        """Of a segment's rows; -1 for one that is dropped or replaced."""
        places = np.asarray(rows, dtype=np.intp) + self._starts[number]
        return np.asarray(places if self.is_plain else self._positions[places], dtype=np.intp)

    def served(self, number: int, allowed: NDArray[np.bool_] | None = None) -> NDArray[np.bool_] | None:
        """For each of a segment's rows, whether it has a position, and one that is `allowed`. None if all do."""
        span = slice(self._starts[number], self._starts[number + 1])
        if self.is_plain:
            return None if allowed is None else allowed[span]
        return self._is_served[span] if allowed is None else self._is_served[span] & allowed.take(self._positions[span])

    def kept_from(self, segments: int) -> tuple[Rows, int]:
        """The positions that the staying nodes had in so many first segments; and how many nodes those had."""
        kept = np.arange(count := SegmentLayout(self._counts[:segments], self._patches[:segments]).count)
        for patch in filter(None, self._patches[segments:]):
            kept = np.delete(kept, patch.dropped[patch.dropped < len(kept)])
        return kept, count

    @cached_property
    def _places(self) -> NDArray[np.int32]:
        """By position, the row among those of all the segments."""
        places = np.empty(0, dtype=np.int32)
        for start, count, patch in zip(self._starts, self._counts, self._patches, strict=False):
            own = np.arange(start, start + count, dtype=np.int32)
            if patch is None:
                places = np.append(places, own)
            else:
                places = np.delete(places, patch.dropped)
                places = np.pad(places, (0, int(np.count_nonzero(patch.positions >= len(places)))))
                places[patch.positions] = own
        return places

    @cached_property
    def _positions(self) -> NDArray[np.int32]:
        positions = np.full(self._starts[-1], -1, dtype=np.int32)
        positions[self._places] = np.arange(self.count, dtype=np.int32)
        return positions

    @cached_property
    def _is_served(self) -> NDArray[np.bool_]:
        return self._positions >= 0
