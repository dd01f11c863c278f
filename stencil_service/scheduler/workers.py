"""Which workers are at hand."""

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from stencil_service.store.models import Worker
from stencil_service.store.store import Store


def record_heartbeat(
    store: Store,
    worker_id: str,
    device: str,
    memory_bytes: int,
    device_memory_bytes: int | None = None,
    gpu_fault: str | None = None,
) -> None:
    worker = Worker(
        id=worker_id,
        device=device,
        memory_bytes=memory_bytes,
        device_memory_bytes=device_memory_bytes,
        gpu_fault=gpu_fault,
        seen=store.database.now,
    )
    with store.database.write() as session:
        session.merge(worker)
    with store.database.write() as session:
        session.execute(delete(Worker).where(~is_online(store)))


def record_leaving(store: Store, worker_id: str) -> None:
    with store.database.write() as session:
        session.execute(delete(Worker).where(Worker.id == worker_id))


def is_online(store: Store) -> ColumnElement[bool]:
    return Worker.seen >= store.database.now - store.settings.lease_seconds


def online_workers(store: Store, session: Session) -> list[Worker]:
    return list(session.scalars(select(Worker).where(is_online(store))))
