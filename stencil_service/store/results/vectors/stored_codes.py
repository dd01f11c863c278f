"""Keeps a segment's `IvfIndex` in the database, from where each process that searches reads it once."""

import io
from contextlib import suppress
from typing import TYPE_CHECKING

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from stencil_service.cache import Cache
from stencil_service.store.models import IndexBlock, Segment

if TYPE_CHECKING:  # and imported only for a large segment, since every process would pay for Faiss
    from stencil_service.store.results.vectors.ivf import IvfIndex

_BLOCK_BYTES = 2**22


class _NotBuiltError(Exception):
    """Raised so that the cache keeps nothing."""


def write_codes(session: Session, segment: Segment, index: "IvfIndex") -> None:
    delete_codes(session, segment)
    file = io.BytesIO()
    index.save(file)
    file.seek(0)
    for block, content in enumerate(iter(lambda: file.read(_BLOCK_BYTES), b"")):
        session.execute(insert(IndexBlock).values(segment_id=segment.id, block=block, content=content))


def find_codes(cache: Cache, session: Session, segment: Segment) -> "IvfIndex | None":
    def load() -> tuple["IvfIndex", int]:
        blocks = select(IndexBlock.content).where(IndexBlock.segment_id == segment.id).order_by(IndexBlock.block)
        content = b"".join(session.scalars(blocks))
        if not content:
            raise _NotBuiltError
        from stencil_service.store.results.vectors.ivf import IvfIndex

        return IvfIndex.load(io.BytesIO(content)), len(content)

    with suppress(_NotBuiltError):
        return cache.get(("index", segment.id), load)
    return None


def delete_codes(session: Session, segment: Segment) -> None:
    session.execute(delete(IndexBlock).where(IndexBlock.segment_id == segment.id))
