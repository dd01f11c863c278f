"""A real service on loopback, for the benchmarks to drive."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from stencil_cli.throwaway import throwaway_service

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Service:
    client: httpx.Client
    pid: int
    folder: Path | None = None
    """Of a throwaway service: its data, and its `log`."""

    def upload(self, path: Path) -> str:
        with path.open("rb") as file:
            return str(self.client.post("/graphs", content=file).raise_for_status().json()["id"])

    def train(self, body: dict[str, Any], route: str = "/jobs") -> dict[str, Any]:
        job: dict[str, Any] = self.client.post(route, json=body).raise_for_status().json()
        start = time.monotonic()
        while job["status"] in ("queued", "running"):
            # Less often as it goes on, so that asking takes no time from a long job.
            time.sleep(min(1, _POLL_SECONDS + (time.monotonic() - start) / 100))
            job = self.client.get(f"/jobs/{job['id']}").raise_for_status().json()
        if job["status"] != "succeeded":
            raise RuntimeError(job["error"])
        return job

    def wait_for_predictors(self, job_id: str) -> None:
        """A worker fits them once the job has succeeded, which would take the cores from what is timed next."""
        while self.is_fitting(job_id):
            time.sleep(1)

    def is_fitting(self, job_id: str) -> bool:
        return "improving" in self.client.get(f"/jobs/{job_id}/labels").raise_for_status().text

    def wait_for_indexes(self, job_id: str, fewest_indexed: int) -> None:
        """Likewise, and searches are exact until then."""
        large = {kind for kind, count in self.node_counts(job_id).items() if count >= fewest_indexed}
        while large - set(self.metrics(job_id).get("index_recall") or ()):
            time.sleep(1)

    def node_counts(self, job_id: str) -> dict[str, int]:
        graph = self.client.get(f"/graphs/{self.client.get(f'/jobs/{job_id}').json()['graph_id']}").json()
        return {kind: nodes["count"] for kind, nodes in graph["nodes"].items()}

    def metrics(self, job_id: str) -> dict[str, Any]:
        return dict(self.client.get(f"/jobs/{job_id}/metrics").raise_for_status().json())


@contextmanager
def running_service(
    database_url: str | None = None,
    source: Path | None = None,
    most_body_bytes: int = 0,
    settings: Mapping[str, str] | None = None,
) -> Iterator[Service]:
    """On SQLite, or in an empty Postgres database. `source` is a checkout to run in place of this one."""
    other_code = {"PYTHONPATH": str(source)} if source else {}
    limit = {"STENCIL_MAX_BODY_BYTES": str(most_body_bytes)} if most_body_bytes > 2**31 else {}
    with (
        throwaway_service(
            STENCIL_DATABASE_URL=database_url or "", **other_code, **limit, **(settings or {})
        ) as service,
        httpx.Client(base_url=service.url, timeout=600, trust_env=False) as client,
    ):
        yield Service(client, service.pid, service.folder)
