"""Real services on loopback, and what tests do with them."""

import os
import re
import subprocess
import sys
from contextlib import closing, suppress
from functools import cached_property, partial
from pathlib import Path

import httpx
import psutil
from sqlalchemy import func, select, text

from stencil_core.graph.example import example_job
from stencil_service.settings import Settings
from stencil_service.store.models import Base, Job
from stencil_service.store.store import Store
from tests.processes import Process, free_port, wait_for

STENCIL = Path(sys.executable).with_name("stencil")
WORKER_READY = "The worker is ready"
_UNCOUNTED = "workers", "helpers", "installation", "indexes"  # indexes come later, and go with segments
# Every service then starts its jobs as a GPU worker does, which costs each job the imports.
EVERYWHERE_FRESH = bool(os.environ.get("STENCIL_TEST_FRESH_PROCESSES"))
# Every service then runs under the emulation of macOS.
AS_ON_MACOS = bool(os.environ.get("STENCIL_TEST_MACOS"))
# Looking for a GPU costs each worker one more import of torch, so where there is none only the shared service does.
DEVICE = "auto" if any(Path("/dev").glob("nvidia[0-9]*")) else "cpu"
ENDLESS = {"steps": 100_000}

# Three kinds of film, each with its own directors, actors and words. The first row is there twice.
FILMS = "\n".join(
    ["id,title,director,actors,plot,genres"]
    + [
        f"{n:03},Film {n},D{n % 6},A{n % 9}|A{n % 12},{['joke', 'tank', 'tear'][n % 3]} w{n % 15},"
        + ["Comedy", "Drama|War", "Drama"][n % 3]
        for n in [0, *range(48)]
    ]
    + [""]
).encode()
FILMS_MAPPING = """
target: film
tables:
  - file: films.csv
    type: film
    id: id
    name: title
    links: {director: director, actor: actors}
    features: [{plot: text}]
    label: genres
    split: {actors: "|", genres: "|"}
"""


def small_job(papers=60, name=None, **config):
    return {**example_job(papers), "name": name, "config": {"steps": 3, "hardness": "none", **config}}


def few_labels(body):
    """Too few for a predictor, whose fit would take the cores from other tests."""
    labels = body["graph"]["nodes"]["paper"]["labels"]
    labels[20:] = [None] * (len(labels) - 20)
    return body


def environment(settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("STENCIL_")}
    if AS_ON_MACOS:
        emulation = Path(__file__).parent / "systems" / "macos"
        inherited["PYTHONPATH"] = os.pathsep.join(filter(None, [str(emulation), inherited.get("PYTHONPATH")]))
    settings = {"device": DEVICE} | settings
    if EVERYWHERE_FRESH:
        settings = {"fresh_processes": True} | settings
    # One thread each, since many of these processes run at once.
    return (
        inherited
        | {"OMP_NUM_THREADS": "1"}
        | {f"STENCIL_{name.upper()}": str(value) for name, value in settings.items()}
    )


def add_users_modules(folder, as_packages=False):
    """A user's own, with the names of ours and of others that we import. None may be imported."""
    for name in "app", "worker", "numpy", "torch", "queue":
        path = folder / name / "__init__.py" if as_packages else folder / f"{name}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"raise SystemExit('The wrong {name} was imported.')")


def refusal(*arguments, **settings):
    """What a command says as it declines to start."""
    command = [STENCIL, *map(str, arguments)]
    ended = subprocess.run(command, env=environment(settings), capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert "Traceback" not in ended.stderr
    return ended.stderr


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

    def upload_tables(self, table=FILMS, mapping=FILMS_MAPPING, **options):
        return self.post("/graphs", data={"mapping": mapping}, files={"files": ("films.csv", table)}, **options).json()

    def until_read(self, graph_id):
        def ended():
            graph = self.get(f"/graphs/{graph_id}").raise_for_status().json()
            return graph["status"] not in ("queued", "running") and graph

        return wait_for(ended)

    def job(self, job_id):
        return self.get(f"/jobs/{job_id}").raise_for_status().json()

    def until(self, job_id, condition):
        job = wait_for(lambda: (condition(job := self.job(job_id)) or job["finished_at"]) and job)
        assert condition(job), f"the job ended first: {job}"
        return job

    def until_training(self, job_id):
        return self.until(job_id, lambda job: job["status"] == "running" and job["progress"]["step"] > 0)

    def until_ended(self, job_id):
        return self.until(job_id, lambda job: job["status"] not in ("queued", "running"))

    def until_ready(self, job_id):
        """Until none of its label sets is improving, after which their answers stay as they are."""
        wait_for(lambda: "improving" not in self.get(f"/jobs/{job_id}/labels").raise_for_status().text)

    def index_recall(self, job_id):
        return wait_for(lambda: self.get(f"/jobs/{job_id}/metrics").raise_for_status().json().get("index_recall"))

    def train(self, body):
        job = self.until_ended(self.submit(body))
        assert job["status"] == "succeeded", job["error"]
        return job["id"]

    def export(self, job_id, **params):
        return self.get(f"/jobs/{job_id}/embeddings", params=params).raise_for_status().content

    def store(self):
        return closing(self._store)

    @cached_property
    def _store(self):
        """One serves throughout: collecting a hundred S3 clients stalls a process for longer than a lease."""
        return Store(Settings(**self.settings))

    def submit_until_checkpoint(self, body):
        """The id of a job that is under way and has a checkpoint. One that succeeds between two looks is replaced."""
        with self.store() as store:  # first, since on a busy machine opening it can take as long as the job

            def checkpointed_or_ended(job_id):
                with store.database.read() as session:
                    return session.scalar(select(Job.checkpoint.is_not(None) | has_ended).where(Job.id == job_id))

            has_ended = Job.finished_at.is_not(None)
            for _ in range(3):
                wait_for(partial(checkpointed_or_ended, job_id := self.submit(body)))
                if not (job := self.job(job_id))["finished_at"]:
                    return job_id
                assert job["status"] == "succeeded", job["error"]
                self.delete(f"/jobs/{job_id}").raise_for_status()
        raise AssertionError("no job kept a checkpoint")

    def contents(self):
        """How many rows and files there are, of each kind that there is any of."""
        with self.store() as store, store.database.snapshot() as session:
            counts = {
                table.name: session.scalar(select(func.count()).select_from(table))
                for table in Base.metadata.sorted_tables
                if table.name not in _UNCOUNTED
            }
            counts["artifacts"] = len(store.artifacts.keys("graphs") + store.artifacts.keys("jobs"))
            counts["vectors"] = self.stored_vectors(session)
        return {kind: count for kind, count in counts.items() if count}

    def settled_contents(self):
        for job in self.get("/jobs", params={"status": "succeeded", "limit": 1000}).json()["jobs"]:
            self.until_ready(job["id"])
        counts = {}

        def is_settled():
            nonlocal counts
            counts = self.contents()  # read once, since an index that ends just after adds a cleanup
            return not {"cleanups", "compactions"} & set(counts)

        wait_for(is_settled)
        return counts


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
        log = self.folder / "serve.log"
        earlier = log.read_text(errors="replace").count(WORKER_READY) if log.exists() else 0
        self.process = Process(command, log, env=environment(self.settings), cwd=self.folder)
        self.process.wait_until(lambda: self.process.output().count(WORKER_READY) > earlier and self.is_up())
        return self

    def stored_vectors(self, _session):
        return len(list(self.settings["data_dir"].glob("vectors/*[0-9].npy")))


class Deployment(Service):
    """`stencil migrate`, `api` and `worker`, which share a new database, a broker and an artifact store."""

    def __init__(self, folder, postgres, redis, artifacts_url, workers=1, **settings):
        shared = {"database_url": postgres.new_database(), "broker_url": redis.new_database()}
        super().__init__(folder, {**shared, "artifacts_url": artifacts_url, **settings})
        self.processes, self.first_workers = [], workers

    def __enter__(self):
        assert self.run("migrate").popen.wait() == 0
        self.api = self.run("api", "--port", self.port)
        self.workers = self.add_workers(self.first_workers)
        self.api.wait_until(self.is_up)
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
        self.client.close()

    def run(self, *arguments, **settings):
        home = self.folder / f"{arguments[0]}-{len(self.processes)}"
        home.mkdir()
        add_users_modules(home, as_packages=True)
        variables = environment(self.settings | settings)
        self.processes.append(Process([STENCIL, *arguments], home / "log", env=variables, cwd=home))
        return self.processes[-1]

    def add_workers(self, count, **settings):
        workers = [self.run("worker", **settings) for _ in range(count)]
        for worker in workers:
            worker.wait_until(lambda worker=worker: WORKER_READY in worker.output())
        return workers

    def holder(self, job_id, attempt=1):
        claim = f"job={job_id} attempt={attempt} claimed"
        return wait_for(lambda: next((worker for worker in self.processes if claim in worker.output()), None))

    def process_of(self, job_id, attempt=1):
        worker, line = self.holder(job_id, attempt), rf"job={job_id} attempt={attempt} runs in process (\d+)"
        return psutil.Process(int(wait_for(lambda: re.search(line, worker.output()))[1]))

    def stored_vectors(self, session):
        return session.scalar(text("SELECT count(*) FROM pg_tables WHERE schemaname = 'vectors'"))
