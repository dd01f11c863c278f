"""Where each node of a job is stored, among segments that never change.

A training or an extension appends a segment. An update's segment is a patch: it drops some nodes of the segments
before it, after which the rest close up, and then says which node each of its own entries stands for.

So a node has three numbers. Its *row* is its index in the job's graph. Its *offset* is its index in the segment that
holds it. Its *slot* is its index in all the segments laid end to end, where dropped and replaced entries count too.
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
_BYTES_A_SLOT = 12

NO_ROW = -1


class Patch(NamedTuple):
    dropped: Rows
    """The rows that it removes, counted as before the patch."""
    rows: Rows
    """The row of each of its own entries, counted as after the patch."""

    def columns(self) -> dict[str, Any]:
        """What its segment stores."""
        return {"is_patch": True, "dropped": packed(self.dropped), "positions": packed(self.rows)}


def packed(rows: Rows) -> bytes | None:
    """For a column of the database, which is NULL where there are none."""
    return rows.astype(_STORED).tobytes() or None


def unpacked(content: bytes | None) -> Rows:
    return np.frombuffer(content or b"", _STORED).astype(np.intp)


class SegmentLayout:
    """Turns rows into offsets in segments, and back. A segment's number is its place in the list, oldest first."""

    def __init__(self, counts: Sequence[int], patches: Sequence[Patch | None]) -> None:
        self._counts = counts
        self._patches = patches
        self._first_slots = np.cumsum([0, *counts])
        self._slot_count = int(self._first_slots[-1])
        # With no patch, each node's slot is its row, and no table between the two is made.
        self._is_patched = any(patch is not None for patch in patches)
        self.count = len(self._slot_of_row) if self._is_patched else self._slot_count

    @classmethod
    def of(cls, store: Store, session: Session, segments: Sequence[Segment]) -> Self:
        counts = [segment.count for segment in segments]
        if not any(segment.is_patch for segment in segments):
            return cls(counts, [None] * len(segments))

        def load() -> tuple[Self, int]:
            patches = [_read_patch(session, segment) for segment in segments]
            return cls(counts, patches), _BYTES_A_SLOT * sum(counts)

        segment_ids = tuple(segment.id for segment in segments)
        return store.cache.get(("layout", segment_ids), load)

    def locate(self, rows: Rows) -> tuple[Rows, Rows]:
        """For each row, the number of its segment and its offset there."""
        slots = self._slot_of_row[rows] if self._is_patched else rows
        segment_numbers = np.searchsorted(self._first_slots, slots, side="right") - 1
        offsets = slots - self._first_slots[segment_numbers]
        return segment_numbers, offsets

    def rows_at(self, segment_number: int, offsets: Sequence[int]) -> Rows:
        """For each offset in a segment, its row; or `NO_ROW` if a later patch has dropped or replaced it."""
        slots = np.asarray(offsets, dtype=np.intp) + self._first_slots[segment_number]
        rows = self._row_of_slot[slots] if self._is_patched else slots
        return np.asarray(rows, dtype=np.intp)

    def served(self, segment_number: int, allowed: NDArray[np.bool_] | None = None) -> NDArray[np.bool_] | None:
        """For each offset in a segment, whether it has a row, and one that is `allowed`. None stands for all."""
        slots = slice(self._first_slots[segment_number], self._first_slots[segment_number + 1])
        if not self._is_patched:
            return None if allowed is None else allowed[slots]
        if allowed is None:
            return self._has_row[slots]
        is_allowed = allowed.take(self._row_of_slot[slots])
        return self._has_row[slots] & is_allowed

    def count_after(self, segment_count: int) -> int:
        """How many nodes there were when the job had only so many segments."""
        return SegmentLayout(self._counts[:segment_count], self._patches[:segment_count]).count

    def kept_since(self, segment_count: int) -> Rows:
        """Of the nodes of that time, those that no later patch has dropped, by the rows that they had then."""
        kept = np.arange(self.count_after(segment_count))
        for patch in self._patches[segment_count:]:
            if patch is not None:
                dropped = patch.dropped[patch.dropped < len(kept)]  # the others came later
                kept = np.delete(kept, dropped)
        return kept

    @cached_property
    def _slot_of_row(self) -> NDArray[np.int32]:
        """Found by applying each segment in turn."""
        slots = np.empty(0, dtype=np.int32)
        for number, patch in enumerate(self._patches):
            own_slots = np.arange(self._first_slots[number], self._first_slots[number + 1], dtype=np.int32)
            if patch is None:
                slots = np.append(slots, own_slots)
            else:
                slots = np.delete(slots, patch.dropped)
                new_nodes = int(np.count_nonzero(patch.rows >= len(slots)))
                slots = np.pad(slots, (0, new_nodes))
                slots[patch.rows] = own_slots
        return slots

    @cached_property
    def _row_of_slot(self) -> NDArray[np.int32]:
        rows = np.full(self._slot_count, NO_ROW, dtype=np.int32)
        rows[self._slot_of_row] = np.arange(self.count, dtype=np.int32)
        return rows

    @cached_property
    def _has_row(self) -> NDArray[np.bool_]:
        return self._row_of_slot >= 0


def _read_patch(session: Session, segment: Segment) -> Patch | None:
    if not segment.is_patch:
        return None
    stored = session.execute(select(Segment.dropped, Segment.positions).where(Segment.id == segment.id)).first()
    if stored is None:
        raise deleted(segment)
    return Patch(dropped=unpacked(stored.dropped), rows=unpacked(stored.positions))
