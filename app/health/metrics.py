"""Prometheus metrics: this process's requests, and the state of the whole service."""

import time
from collections import Counter
from collections.abc import Iterator
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stencil_service.errors import DatabaseDownError
from stencil_service.scheduler.workers import online_workers
from stencil_service.store.models import Job, Status, utc_now
from stencil_service.store.store import Store


def create_registry(store: Store) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_StateCollector(store))
    return registry


class RequestTimer:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self.app = app
        self._seconds = Histogram(
            "stencil_request_seconds", "Time until an answer starts.", ["method", "route", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_and_time(message: Message) -> None:
            if message["type"] == "http.response.start":
                # Patterns and known methods only, so that callers cannot multiply the series.
                route = getattr(scope.get("route"), "path_format", "other")
                method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
                self._seconds.labels(method, route, message["status"]).observe(time.perf_counter() - started)
            await send(message)

        await self.app(scope, receive, send_and_time)


class _StateCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            state = list(self._read_state())
        except DatabaseDownError:
            state = []
        yield GaugeMetricFamily("stencil_database_up", "Whether the database answers.", bool(state))
        yield from state

    def _read_state(self) -> Iterator[GaugeMetricFamily]:
        with self._store.database.read() as session:
            counts = dict(session.execute(select(Job.status, func.count()).group_by(Job.status)).all())
            oldest = session.scalar(select(func.min(Job.created_at)).where(Job.status == Status.QUEUED))
            devices = Counter(worker.device.partition(":")[0] for worker in online_workers(self._store, session))
        jobs = GaugeMetricFamily("stencil_jobs", "Stored jobs.", labels=["status"])
        for status in Status:
            jobs.add_metric([status], counts.get(status, 0))
        workers = GaugeMetricFamily("stencil_workers", "Workers that are online.", labels=["device"])
        for device in "cpu", "cuda":
            workers.add_metric([device], devices[device])
        age = (utc_now() - oldest).total_seconds() if oldest else 0
        yield from (
            jobs,
            workers,
            GaugeMetricFamily("stencil_oldest_queued_seconds", "The oldest queued job's age.", age),
        )
