"""A request that is sent again under the same `Idempotency-Key` gets what it made the first time."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_service.errors import InvalidError
from stencil_service.store.models import Job, StoredGraph


class RepeatedRequestError(Exception):
    def __init__(self, first_id: str) -> None:
        self.first_id = first_id


@dataclass(frozen=True)
class Fingerprint:
    """Its fields are columns of jobs and of graphs."""

    idempotency_key: str | None
    request_digest: str

    def require_new(self, session: Session, table: type[Job] | type[StoredGraph]) -> None:
        if not self.idempotency_key:
            return
        same_key = select(table.id, table.request_digest).where(table.idempotency_key == self.idempotency_key)
        earlier = session.execute(same_key).first()
        if earlier is None:
            return
        if earlier.request_digest != self.request_digest:
            raise InvalidError(
                f"This Idempotency-Key made {table.noun} {earlier.id}, from another body. Use a new key."
            )
        raise RepeatedRequestError(earlier.id)
