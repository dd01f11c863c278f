"""Real services on loopback, and what tests do with them."""

import os
import socket
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil
from sqlalchemy import func, select

from app.settings import Settings
from app.store.models import Base
from app.store.store import Store
from stencil_core.graph.example import example_job

STENCIL = Path(sys.executable).with_name("stencil")
ENDLESS = {"steps": 100_000}


def wait_for(condition, seconds=120):
    """The condition's first true value. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def small_job(papers=60, name=None, **config):
    return {**example_job(papers), "name": name, "config": {"steps": 3, "hardness": "none", **config}}


def environment(settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("STENCIL_")}
    return inherited | {f"STENCIL_{name.upper()}": str(value) for name, value in settings.items()}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Process:
    """A command in a process group of its own, with its output in a file."""

    def __init__(self, command, log, **options):
        self.log = log
        with log.open("ab") as output:
            self.popen = psutil.Popen(
                list(map(str, command)), stdout=output, stderr=output, start_new_session=True, **options
            )

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, condition):
        def holds():
            assert self.popen.poll() is None, self.output()
            return condition()

        return wait_for(holds)

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [self.popen, *self.popen.children(recursive=True)]
        return []

    def signal_family(self, number):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self):
        self.signal_family(9)
        self.popen.wait()


class Service:
    """An API to talk to, and a look at what it has stored."""

    def __init__(self, folder, settings):
        self.folder, self.settings, self.port = folder, settings, free_port()
        self.client = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", timeout=120, trust_env=False)
        self.get, self.post, self.put, self.delete = (
            getattr(self.client, method) for method in ("get", "post", "put", "delete")
        )

    def is_up(self):
        with suppress(httpx.TransportError):
            return self.get("/health").is_success
        return False

    def submit(self, body):
        reply = self.post("/jobs", json=body)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def job(self, job_id):
        return self.get(f"/jobs/{job_id}").raise_for_status().json()

    def until(self, job_id, condition):
        return wait_for(lambda: condition(job := self.job(job_id)) and job)

    def until_training(self, job_id):
        return self.until(job_id, lambda job: job["status"] == "running" and job["progress"]["step"] > 0)

    def until_ended(self, job_id):
        return self.until(job_id, lambda job: job["status"] not in ("queued", "running"))

    def train(self, body):
        job = self.until_ended(self.submit(body))
        assert job["status"] == "succeeded", job["error"]
        return job["id"]

    def export(self, job_id, **params):
        return self.get(f"/jobs/{job_id}/embeddings", params=params).raise_for_status().content

    def store(self):
        return closing(Store(Settings(**self.settings)))

    def contents(self):
        """How many rows and files there are, of each kind that there is any of."""
        with self.store() as store, store.database.read() as session:
            counts = {
                table.name: session.scalar(select(func.count()).select_from(table))
                for table in Base.metadata.sorted_tables
            }
            counts["artifacts"] = len(store.artifacts.keys("graphs") + store.artifacts.keys("jobs"))
            counts["vectors"] = self.stored_vectors(session)
        return {kind: count for kind, count in counts.items() if count}

    def settled_contents(self):
        wait_for(lambda: "cleanups" not in self.contents())
        return self.contents()


class LocalService(Service):
    """`stencil serve`."""

    def __init__(self, folder, command=STENCIL, **settings):
        super().__init__(folder, {"data_dir": folder / "data", **settings})
        self.command = command

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.process.kill()
        self.client.close()

    def start(self):
        command = [self.command, "serve", "--port", self.port]
        self.process = Process(command, self.folder / "serve.log", env=environment(self.settings), cwd=self.folder)
        self.process.wait_until(self.is_up)
        return self

    def stored_vectors(self, _session):
        return len(list(self.settings["data_dir"].glob("vectors/*[0-9].npy")))
