"""Steady mixed traffic, from callers that check each answer and try again through an outage."""

import io
import time
from collections import Counter
from contextlib import suppress
from uuid import uuid4

import httpx
import numpy as np
import pytest

from tests.processes import wait_for
from tests.services import FILMS, FILMS_MAPPING, small_job
from tests.soak.ledger import NAME as LEDGER
from tests.soak.ledger import Ledger

NAMES = "red", "blue"
PAPERS, MOST_UNFINISHED, MOST_KEPT = 120, 3, 8
UNFINISHED = "queued", "running"


class Traffic:
    def __init__(self, stack):
        self.stack, self.statuses, self.checked = stack, Counter(), Counter()
        self.accepted, self.endings, self.deleted, self.vectors = set(), {}, set(), {}
        self.ledger, self.done = Ledger(self), Counter()

    def send(self, method, path, **options):
        def answered():
            with suppress(httpx.NetworkError, httpx.RemoteProtocolError):  # a timeout is a failure
                reply = self.stack.client.request(method, path, **options)
                self.statuses[reply.status_code] += 1
                return reply.status_code != 503 and [reply]
            return False

        (reply,) = wait_for(answered)
        assert reply.is_success or reply.status_code in (404, 409), f"{method} {path}: {reply.text}"
        return reply

    def submit(self, path, **options):
        """The job's id, or None if it is refused."""
        reply = self.send("POST", path, headers={"Idempotency-Key": uuid4().hex}, **options)
        if not reply.is_success:
            return None
        self.accepted.add(reply.json()["id"])
        return reply.json()["id"]

    def jobs(self):
        """Newest first. No job is lost, none is made twice, and none changes once it has ended."""
        jobs = self.send("GET", "/jobs?limit=1000").json()["jobs"]
        for job in jobs:
            if job["id"] not in self.accepted:
                history = self.send("GET", f"/names/{job['name']}/history?limit=1000").json()
                assert ("catch_up", job["id"]) in [(entry["kind"], entry["job"]) for entry in history["entries"]]
                self.accepted.add(job["id"])
                self.done["catch_up"] += 1
        assert {job["id"] for job in jobs} == self.accepted - self.deleted
        for job in jobs:
            ending = job["status"], job["finished_at"], job["attempts"], job["error"]
            if job["status"] not in UNFINISHED or job["id"] in self.endings:
                assert self.endings.setdefault(job["id"], ending) == ending
                assert bool(job["error"]) == (job["status"] == "failed")
                if job["status"] == "succeeded" and job["name"] != LEDGER:
                    assert len(self.vectors_of(job["id"])) >= (PAPERS if job["name"] in NAMES else 48)
        return jobs

    def vectors_of(self, job_id):
        if job_id not in self.vectors:
            if not (reply := self.send("GET", f"/jobs/{job_id}/embeddings?format=npz")).is_success:
                return None
            export = np.load(io.BytesIO(reply.content))
            self.vectors[job_id] = dict(zip(export["nodes"].tolist(), export["vectors"], strict=True))
        return self.vectors[job_id]

    def delete(self, job_id):
        self.send("DELETE", f"/jobs/{job_id}")
        self.deleted.add(job_id)

    def write(self, rng):
        """One caller alone makes and removes jobs, so it knows which there must be."""
        jobs = self.jobs()
        unfinished = [job for job in jobs if job["name"] == LEDGER and job["status"] in UNFINISHED]
        if len(unfinished) < MOST_UNFINISHED:
            self.ledger.step(rng, unfinished)
        self.write_at_random(rng, [job for job in jobs if job["name"] != LEDGER])
        time.sleep(1)

    def write_at_random(self, rng, jobs):
        unfinished = [job for job in jobs if job["status"] in UNFINISHED]
        served = [job for job in jobs if job["status"] == "succeeded" and job["name"] in NAMES]
        for job in jobs[MOST_KEPT:]:
            if job["status"] not in UNFINISHED:
                self.delete(job["id"])
        if unfinished and rng.random() < 0.01:
            self.send("POST", f"/jobs/{rng.choice(unfinished)['id']}/cancel")
        elif jobs and rng.random() < 0.01:
            self.delete(rng.choice(jobs)["id"])
        elif len(unfinished) < MOST_UNFINISHED:
            on_served = [self.extend, self.update, self.retrain, self.label, self.cluster] * bool(served)
            rng.choice([self.train, self.train, self.train_on_tables, *on_served])(rng, served and served[0]["id"])

    def train(self, rng, _served):
        """Every node's name is its graph's mark, so an answer that mixes two jobs has two."""
        body = small_job(PAPERS, rng.choice(NAMES), steps=rng.choice([5, 60]), seed=rng.randrange(1000))
        body["graph"]["nodes"]["paper"] |= {"names": [uuid4().hex] * PAPERS, "labels": [None] * PAPERS}
        self.submit("/jobs", json=body)

    def train_on_tables(self, _rng, _served):
        upload = {"data": {"mapping": FILMS_MAPPING}, "files": {"files": ("films.csv", FILMS)}}
        graph = self.send("POST", "/graphs", headers={"Idempotency-Key": uuid4().hex}, **upload).json()
        self.submit("/jobs", json={"name": "films", "graph_id": graph["id"], "config": {"preset": "fast"}})

    def retrain(self, _rng, job_id):
        self.submit("/jobs", json={"start_from": job_id})

    def update(self, rng, job_id):
        self.extend(rng, job_id, "update")

    def extend(self, rng, job_id, route="extend"):
        nodes = {"ids": [paper := uuid4().hex], "features": [[rng.random() for _ in range(32)]]}
        edges = {"source_type": "paper", "target_type": "author", "source": [paper], "target": ["Author 1"]}
        self.submit(f"/jobs/{job_id}/{route}", json={"graph": {"nodes": {"paper": nodes}, "edges": [edges]}})

    def label(self, _rng, job_id):
        self.send("PUT", f"/jobs/{job_id}/labels/topic", json={"labels": {f"p{n}": n % 4 for n in range(60)}})

    def cluster(self, rng, job_id):
        self.send("POST", f"/jobs/{job_id}/clusters?k={rng.randrange(2, 9)}")

    def read(self, rng):
        """By name, so that the job may be swapped or deleted under the query."""
        name, nodes = rng.choice(NAMES), [f"p{number}" for number in rng.sample(range(PAPERS), 30)]
        rng.choice([self.neighbours, self.neighbours, self.embeddings, self.explanation])(name, nodes)
        time.sleep(0.3)

    def answer(self, kind, reply):
        """With the vectors of the job that it names, or else None."""
        vectors = reply.is_success and self.vectors_of(reply.json()["job"])
        self.checked[kind] += bool(vectors)
        return (reply.json(), vectors) if vectors else (None, None)

    def neighbours(self, name, nodes):
        answer, vectors = self.answer("neighbours", self.send("GET", f"/neighbors/{nodes[0]}?job={name}"))
        if answer:
            found = answer["neighbors"]
            assert len(found) == 10
            assert len({other["name"] for other in found} - {None}) <= 1
            cosines = [vectors[other["node"]] @ vectors[nodes[0]] for other in found]
            assert [other["score"] for other in found] == pytest.approx(cosines, abs=1e-5)

    def embeddings(self, name, nodes):
        answer, vectors = self.answer("vectors", self.send("POST", "/embeddings", json={"job": name, "nodes": nodes}))
        if answer:
            expected = [vectors[node] for node in nodes]
            np.testing.assert_allclose([one["vector"] for one in answer["results"]], expected, atol=1e-6)

    def explanation(self, name, nodes):
        source, target, *_ = nodes
        reply = self.send("GET", "/explain", params={"job": name, "source": source, "target": target})
        answer, vectors = self.answer("explanations", reply)
        if answer:
            assert sum(answer["shares"].values()) == pytest.approx(vectors[source] @ vectors[target], abs=1e-4)
