"""What the recordings of all releases share. A subclass says what its release stores, and what it is asked."""

import json
import shutil
import socket
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from tests.released.inputs import FILMS_MAPPING, as_files, film_tables, papers
from tests.released.serving import running, serving

PAPER_METAPATHS = ["paper-author-paper", "paper-venue-paper"]
PRESETS = {"fast": {}, "default": {"steps": 10}, "paper": {"steps": 10}}
INTERRUPTED_STEPS, CHECKPOINT_STEP = 60, 25


def config(preset="default", **overrides):
    return {"preset": preset, "dimensions": 16, **PRESETS[preset], **overrides}


class Recorder:
    """A subclass has `store`, `particular_questions` and `new_nodes`."""

    def __init__(self, checkout, folder):
        self.checkout, self.folder, self.api = checkout, folder, None
        self.jobs, self.graphs, self.repeatable = {}, {}, None
        self.variables = {"PYTHONPATH": str(checkout)}

    def record(self):
        # A long lease keeps the second worker from taking up the job that the first one left.
        crashing = self.variables | {"STENCIL_CHECKPOINT_SECONDS": "0.001", "STENCIL_LEASE_SECONDS": "3600"}
        with serving(self.folder, **crashing) as self.api:
            self.store()
            self.train_to_checkpoint("default")
        with serving(self.folder, "api", **crashing) as self.api:
            with running(self.folder, "worker", **crashing):
                self.train_to_checkpoint("paper")
            recorded = {"answers": self.answers(self.questions()), "queued": self.queue_tasks()}
        steps = {key: self.checkpoint_step(key) for key in ("interrupted-default", "interrupted-paper")}
        self.forget_machine()

        shutil.copytree(self.folder / "data", self.folder / "reopened/data")
        with serving(self.folder / "reopened", **self.variables) as self.api:
            recorded |= {"resumed": self.resumed(steps), "extensions": self.extensions()}
        return recorded | {"jobs": self.jobs, "graphs": self.graphs, "repeatable": self.repeatable}

    def submit(self, key, url="/jobs", **options):
        self.jobs[key] = self.api.ask("POST", url, **options)["id"]
        return f"/jobs/{self.jobs[key]}"

    def train(self, key, **body):
        return self.api.succeeded(self.submit(key, json={"name": key, **body}))

    def extend(self, key, parent, **options):
        return self.api.succeeded(self.submit(key, f"/jobs/{self.jobs[parent]}/extend", **options))

    def upload(self, key, **options):
        self.graphs[key] = self.api.ask("POST", "/graphs", **options)["id"]
        return self.graphs[key]

    def upload_tables(self, key, tables, mapping=FILMS_MAPPING):
        return self.upload(key, data={"mapping": mapping}, files=as_files(tables))

    def store_authors(self):
        # Authors have no features, so they take the papers'.
        body = {"name": "authors", "graph_id": self.graphs["papers"], "target": "author", "config": config()}
        self.repeatable = {"content": json.dumps(body), "headers": {"Idempotency-Key": "once"}}
        self.api.succeeded(self.submit("authors", **self.repeatable))

    def train_to_checkpoint(self, preset):
        key = f"interrupted-{preset}"
        body = {"graph_id": self.graphs["papers"], "metapaths": PAPER_METAPATHS}
        self.submit(key, json=body | {"name": key, "config": config(preset, steps=INTERRUPTED_STEPS)})
        deadline = time.monotonic() + 600
        while self.checkpoint_step(key) < CHECKPOINT_STEP:
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def checkpoint_step(self, key):
        with self.database() as database:
            (name,) = database.execute("SELECT checkpoint FROM jobs WHERE id = ?", [self.jobs[key]]).fetchone()
        return int(Path(name).stem.rpartition("-")[2]) if name else 0

    def queue_tasks(self):
        """With no worker running, one of each kind of task. Gives where to follow them."""
        graph_id = self.upload_tables("queued", film_tables(range(24)))
        extension = f"/jobs/{self.jobs['fast']}/extend"
        clusters = f"/jobs/{self.jobs['fast']}/clusters?k=3"
        self.api.ask("POST", clusters)
        return [
            f"/graphs/{graph_id}",
            self.submit("queued", json={"name": "queued", "graph_id": graph_id, "config": config()}),
            self.submit("queued-extension", extension, json={"name": "later", "graph": papers(range(60, 62))}),
            clusters,
        ]

    def questions(self):
        """`(kind, method, url, body)` for all that has ended, and so must always get the same answer."""
        yield from (("graphs", "GET", f"/graphs/{id_}", None) for id_ in self.graphs.values())
        for key, job_id in self.jobs.items():
            job = self.api.get(f"/jobs/{job_id}")
            if job["status"] != "running":
                yield "jobs", "GET", f"/jobs/{job_id}", None
                yield "graphs", "GET", f"/graphs/{job['graph_id']}", None
            if job["status"] == "succeeded":
                yield from self.questions_for(key, job_id, job["target"])
        yield from self.particular_questions()

    def questions_for(self, key, job_id, target):
        job, nodes = f"/jobs/{job_id}", list(self.api.vectors(job_id))
        first, last = quote(nodes[1]), quote(nodes[-1])
        other = "actor" if target == "film" else "venue"
        yield "metrics", "GET", f"{job}/metrics", None
        yield "vectors", "GET", f"{job}/embeddings?format=jsonl", None
        yield "vectors", "GET", f"{job}/embeddings?format=jsonl&type={other}", None
        yield "vectors", "POST", "/embeddings", {"job": job_id, "nodes": [nodes[-1], "nobody", nodes[0]]}
        yield "nodes", "GET", f"/nodes?job={job_id}&q=1&limit=5", None
        yield "neighbors", "GET", f"/neighbors/{last}?job={job_id}&k=3", None
        yield "neighbors", "GET", f"/neighbors/{first}?job={job_id}&k=2&among={other}", None
        yield "explanations", "GET", f"/neighbors/{first}?job={job_id}&k=2&explain=true", None
        yield "explanations", "GET", f"/explain?job={job_id}&source={first}&target={quote(nodes[4])}", None
        if key != "authors":
            yield "classes", "POST", "/classify", {"job": job_id, "nodes": [*nodes[:2], nodes[-1]]}
        yield "label sets", "GET", f"{job}/labels", None
        for one in self.api.get(f"{job}/labels")["label_sets"]:
            for view in "?scores=true", "/predictions?format=csv", "/uncertain?limit=3":
                yield "label sets", "GET", f"{job}/labels/{one['name']}{view}&type={one['type']}", None

    def answers(self, questions):
        return [
            {"kind": kind, "method": method, "url": url, "body": body, "answer": self.api.ask(method, url, json=body)}
            for kind, method, url, body in questions
        ]

    def extensions(self):
        """What each stored model makes of new nodes."""
        sent = self.new_nodes()
        for key, new in sent.items():
            options = {"files": as_files(new["tables"])} if "tables" in new else {"json": new}
            job_id = self.api.ask("POST", f"/jobs/{self.jobs[key]}/extend", **options)["id"]
            self.api.succeeded(f"/jobs/{job_id}")
            earlier = self.api.vectors(self.jobs[key])
            new["vectors"] = {node: row for node, row in self.api.vectors(job_id).items() if node not in earlier}
            new["answers"] = self.answers(self.questions_after_extending(key))
        return sent

    def questions_after_extending(self, key):
        """They ask by name, since the extension has another id each time."""
        return []

    def resumed(self, steps):
        outcomes = {}
        for key, step in steps.items():
            self.api.succeeded(url := f"/jobs/{self.jobs[key]}")
            metrics = self.api.get(f"{url}/metrics")
            assert metrics["resumed_from_step"] == step < INTERRUPTED_STEPS
            outcomes[key] = {"step": step, "loss": metrics["loss"], "vectors": self.api.vectors(self.jobs[key])}
        return outcomes

    def database(self):
        (path,) = (self.folder / "data").glob("*.db")
        return closing(sqlite3.connect(path, isolation_level=None, timeout=60))

    def forget_machine(self):
        """Workers are named for their host and folder. Deadlines are made past, whatever a later clock says."""
        with self.database() as database:
            for table in self.tables_of_tasks(database):
                database.execute(f"UPDATE {table} SET worker_id = 'worker' WHERE worker_id IS NOT NULL")
                database.execute(f"UPDATE {table} SET lease_ends = 1 WHERE lease_ends IS NOT NULL")
                database.execute(f"UPDATE {table} SET not_before = 0")
            database.executescript(
                "UPDATE workers SET id = 'worker-' || rowid, seen = 1; UPDATE cleanups SET due = 1; VACUUM"
            )
        traces = f"{socket.gethostname()}:", str(self.folder), str(self.checkout), sys.prefix
        for path in filter(Path.is_file, (self.folder / "data").rglob("*")):
            assert not any(text.encode() in path.read_bytes() for text in traces), path

    def tables_of_tasks(self, database):
        query = """SELECT tables.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
            WHERE tables.type = 'table' AND columns.name = 'lease_ends'"""
        return [name for (name,) in database.execute(query).fetchall()]
