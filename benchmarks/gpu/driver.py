"""Sends jobs to the service, and times them."""

import io
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from benchmarks.gpu.rows import Run
from benchmarks.service import Service
from benchmarks.timing.watching import wait_until_idle
from stencil_service.store.artifacts import CHECKPOINT_FILE, task_folder
from stencil_service.store.models import Job

_POLL_SECONDS = 0.03
_POLL_SHARE = 0.02  # of the time so far, since asking takes the cores from a long job
_PREDICTOR_POLL_SECONDS = 0.2
_UNFINISHED = ("queued", "running")


class Driver:
    def __init__(self, service: Service, *, has_card: bool) -> None:
        assert service.folder is not None
        self._service, self._folder = service, service.folder
        self.has_card = has_card
        self.faults: list[str] = []
        """Those that did not stop their step."""
        self.kept: set[str] = set()
        """The jobs that later steps build on."""

    def ask(self, method: str, path: str, **options: Any) -> Any:
        response = self._service.client.request(method, path, **options)
        if response.is_error:
            raise RuntimeError(f"{method} {path} got {response.status_code}: {response.text}")
        return response.json() if response.content else None

    def vectors(self, job_id: str) -> NDArray[np.float32]:
        """In the order of the graph's nodes."""
        response = self._service.client.get(f"/jobs/{job_id}/embeddings", params={"format": "npz"})
        with np.load(io.BytesIO(response.raise_for_status().content)) as arrays:
            return np.asarray(arrays["vectors"], dtype=np.float32)

    def metrics(self, job_id: str) -> dict[str, Any]:
        return self._service.metrics(job_id)

    def micro_f1(self, job_id: str) -> float:
        return float(self.metrics(job_id)["micro_f1"])

    def recall(self, job_id: str) -> float:
        return float(self.metrics(job_id)["evaluation"]["score"])

    def log(self) -> str:
        return (self._folder / "log").read_text(errors="replace")

    def start_clock(self) -> float:
        """The process that takes the next job may still be importing, which is no part of a job's time."""
        wait_until_idle(self._service.pid)
        return time.monotonic()

    def submit(self, graph: Path, body: dict[str, Any]) -> str:
        body = body | {"graph_id": self._service.upload(graph)}
        return str(self.ask("POST", "/jobs", json=body)["id"])

    def finish(self, job_id: str, start: float, score: Callable[[str], float]) -> Run:
        """`score` is given the job's id, once the clock has stopped."""
        job = self.ask("GET", f"/jobs/{job_id}")
        while job["status"] in _UNFINISHED:
            time.sleep(max(_POLL_SECONDS, _POLL_SHARE * (time.monotonic() - start)))
            job = self.ask("GET", f"/jobs/{job_id}")
        end = time.monotonic()
        if job["status"] != "succeeded":
            raise RuntimeError(f"The job with device {job['config']['device']!r} {job['status']}: {job['error']}")
        if job["kind"] == "training":
            self._check_device(job)
        metrics = self.metrics(job_id)
        device_bytes = metrics.get("peak_device_memory_bytes")
        return Run(start, end, score(job_id), job_id, job["device"], metrics["phase_seconds"], device_bytes)

    def finish_predictor(self, job_id: str, name: str, start: float) -> Run:
        path = f"/jobs/{job_id}/labels/{name}"
        while self.ask("GET", path)["status"] == "improving":
            time.sleep(_PREDICTOR_POLL_SECONDS)
        end = time.monotonic()
        label_set = self.ask("GET", path, params={"scores": True})
        if not label_set["blend"]:  # a set is also `ready` when its fit has failed
            raise RuntimeError(f"The predictor was not fitted: {label_set['warnings']}")
        return Run(start, end, label_set["evaluation"]["score"], job_id)

    def kill_after_checkpoint(self, job_id: str) -> None:
        # A checkpoint's file comes before its row. Progress that has reached its step is reported after both.
        first: int | None = None
        while True:
            job = self.ask("GET", f"/jobs/{job_id}")
            if job["status"] not in _UNFINISHED:
                raise RuntimeError(f"The job {job['status']} before it could be killed. {job['error'] or ''}")
            if first is None:
                first = min(self._checkpoint_steps(job_id), default=None)
            elif job["progress"]["step"] >= first:
                break
            time.sleep(_POLL_SECONDS)
        self._process_of(job_id).kill()

    def delete(self, job_id: str) -> None:
        """Its predictor and its index go with it, and so take nothing from what is timed next."""
        self.ask("DELETE", f"/jobs/{job_id}")

    def clear(self) -> None:
        """Deletes what earlier steps left, even if they failed."""
        for job in self.ask("GET", "/jobs")["jobs"]:
            if job["id"] not in self.kept:
                self.delete(job["id"])

    def _check_device(self, job: dict[str, Any]) -> None:
        asked = job["config"]["device"]
        if asked == "cpu" and job["device"] != "cpu":
            self.faults.append(f"A job that asked for the CPU ran on {job['device']}.")
        if asked != "cpu" and self.has_card and not job["device"].startswith("cuda"):
            self.faults.append(f"This machine has a card, but the job ran on {job['device']}. {job['warnings']}")

    def _checkpoint_steps(self, job_id: str) -> list[int]:
        name = re.compile("1-" + CHECKPOINT_FILE.format(step=r"(\d+)"))  # of the first attempt
        files = (self._folder / "artifacts" / task_folder(Job.noun, job_id)).glob("*")
        matches = [name.fullmatch(file.name) for file in files]
        return [int(match[1]) for match in matches if match]

    def _process_of(self, job_id: str) -> psutil.Process:
        logged = re.search(rf"job={job_id} attempt=1 runs in process (\d+)", self.log())
        if logged is None:
            raise RuntimeError("The log does not say which process runs the job.")
        for process in psutil.Process(self._service.pid).children(recursive=True):
            if process.pid == int(logged[1]):
                return process
        raise RuntimeError(f"The job's process, {logged[1]}, ended before it could be killed.")
