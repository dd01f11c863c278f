"""Checks each part of an installation, and then all of them together by a tiny job."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import select, text

from stencil_core.graph.example import example_job
from stencil_service.errors import DatabaseDownError, NotFoundError, ServiceError, UnavailableError
from stencil_service.explanations.pairs import explain
from stencil_service.idempotency import Fingerprint
from stencil_service.jobs.ending import delete_job
from stencil_service.jobs.specs import Request, make_spec
from stencil_service.jobs.submission import queue_job
from stencil_service.scheduler.workers import online_workers
from stencil_service.search.type_index import open_job
from stencil_service.store.jobs import TRIAL_NAME, get_job
from stencil_service.store.migrate import require_migrated
from stencil_service.store.models import UNFINISHED, Job, Status
from stencil_service.store.store import Store

_OLDEST_PGVECTOR = [0, 8]
_POLL_SECONDS = 0.2


class Finding(NamedTuple):
    part: str
    status: str
    """`ok`, `failed`, or `skipped` where a part that it needs has failed."""
    detail: str


def examine(store: Store, patience_seconds: float) -> Iterator[Finding]:
    store.database.limit_waits(store.settings.database_timeout_seconds)
    checks: dict[str, tuple[Callable[[Store], str], set[str]]] = {
        "database": (_database, set()),
        "pgvector": (_pgvector, {"database"}),
        "schema": (_schema, {"database"}),
        "broker": (_broker, set()),
        "artifacts": (_artifacts, set()),
        "workers": (_workers, {"schema"}),
        "job": (lambda _: _job(store, patience_seconds), {"pgvector", "artifacts", "workers"}),
    }
    passed: set[str] = set()
    for part, (check, needs) in checks.items():
        if needs - passed:
            yield Finding(part, "skipped", f"It needs: {', '.join(sorted(needs - passed))}.")
            continue
        try:
            yield Finding(part, "ok", check(store))
            passed.add(part)
        except ServiceError as error:
            yield Finding(part, "failed", str(error))


def _database(store: Store) -> str:
    try:
        with store.database.read() as session:
            dialect = session.connection().dialect
    except DatabaseDownError as error:
        cause = " ".join(str(error.__cause__).split())
        raise UnavailableError(f"Start it, or mend STENCIL_DATABASE_URL. {cause}") from None
    return f"{dialect.name} {'.'.join(map(str, dialect.server_version_info or ()))}"


def _pgvector(store: Store) -> str:
    if not store.database.is_postgres:
        return "Not needed with SQLite."
    query = "SELECT coalesce(installed_version, default_version) FROM pg_available_extensions WHERE name = 'vector'"
    with store.database.read() as session:
        version: str | None = session.scalar(text(query))
    if version is None or list(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise UnavailableError(
            f"The server has {f'version {version}' if version else 'none'}. Install pgvector 0.8 or later on it; "
            "over an earlier one, then run ALTER EXTENSION vector UPDATE."
        )
    return version


def _schema(store: Store) -> str:
    require_migrated(store.database)
    return "Up to date."


def _broker(store: Store) -> str:
    if store.broker is None:
        return "None is set, so workers poll the database."
    store.broker.check()
    return "It answers."


def _artifacts(store: Store) -> str:
    store.artifacts.check()
    return "A file was written and removed."


def _workers(store: Store) -> str:
    store.require_marked_artifacts()
    with store.database.read() as session:
        workers = online_workers(store, session)
    if not workers:
        raise UnavailableError("None is online. Start `stencil worker` or `stencil serve`; if one runs, read its log.")
    devices = Counter(worker.device for worker in workers)
    counts = ", ".join(f"{count} on {device}" for device, count in sorted(devices.items()))
    faults = sorted({worker.gpu_fault for worker in workers if worker.gpu_fault})
    return f"{counts}. A GPU cannot be used. {' '.join(faults)}" if faults else counts


def _job(store: Store, patience_seconds: float) -> str:
    with store.database.read() as session:  # left by a check that was killed
        left = session.scalars(select(Job.id).where(Job.name == TRIAL_NAME, Job.request_digest == TRIAL_NAME)).all()
    for job_id in left:
        with suppress(NotFoundError):
            delete_job(store, job_id)
    request = replace(Request(**example_job(60)), name=TRIAL_NAME, config={"steps": 3}, align=False)
    started = time.monotonic()
    job_id = queue_job(store, make_spec(store, request), Fingerprint(None, TRIAL_NAME))
    try:
        job = _succeeded(store, job_id, patience_seconds)
        with open_job(store, job_id, None) as index:
            (nearest,) = index.collection.nearest(index.session, index.node("p0").vectors, 1)
            if nearest[0].position != 0:
                raise UnavailableError("A node is not nearest to its own vector. Check the worker's device.")
            explain(index, "p0", index, "p4", 1)  # which reads back files that the worker wrote
    finally:
        delete_job(store, job_id)
    return f"Trained on {job.device}, queried and deleted in {time.monotonic() - started:.1f} s."


def _succeeded(store: Store, job_id: str, patience_seconds: float) -> Job:
    deadline = time.monotonic() + patience_seconds
    while True:
        with store.database.read() as session:
            job = get_job(session, job_id)
        if job.status == Status.SUCCEEDED:
            return job
        if job.status not in UNFINISHED:
            raise UnavailableError(job.error or "It was cancelled. Try again.")
        if time.monotonic() > deadline:
            raise UnavailableError(
                f"It is still {job.status} after {patience_seconds:g} s. If the workers are busy, which `stencil jobs` "
                "shows, raise --timeout or add one. Otherwise read their logs."
            )
        time.sleep(_POLL_SECONDS)
