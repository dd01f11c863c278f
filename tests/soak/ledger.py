"""A name that gets every kind of change, none of which is cancelled, so that what it must hold is known exactly."""

from itertools import count

from tests.changes import METAPATHS

NAME = "ledger"
FIRST_PAPERS = [f"p{number}" for number in range(12)]
TWO_CLASSES = {"p0": "a", "p1": "b"}
CONFIG = {"preset": "fast", "dimensions": 8}
JOBS_KEPT = 5


def _graph(papers):
    features = [[int(paper[1:]) % divisor for divisor in (2, 3, 5)] for paper in papers]
    authors = [f"a{int(paper[1:]) % 3}" for paper in papers]
    edges = {"source_type": "paper", "target_type": "author", "source": papers, "target": authors}
    return {"nodes": {"paper": {"ids": papers, "features": features}}, "edges": [edges]}


def held_by(send, job_id):
    """A job's papers, each with its label or None."""
    papers = [one["node"] for one in send("GET", f"/nodes?job={job_id}&limit=1000").json()["nodes"]]
    reply = send("POST", "/classify", json={"job": job_id, "nodes": papers, "label_set": "mine"})
    if reply.status_code == 404:
        return dict.fromkeys(papers)
    return {one["node"]: one["known_label"] for one in reply.json()["results"]}


class Ledger:
    def __init__(self, traffic):
        self.traffic, self.send, self._numbers = traffic, traffic.send, count(len(FIRST_PAPERS))
        self.papers, self.forgotten, self.labels = set(FIRST_PAPERS), set(), {}
        self.pinned, self.model, self.checked_jobs = None, None, {}
        self.states = []
        """What the name was to hold after each step."""

    def expected(self):
        return {paper: self.labels.get(paper) for paper in self.papers}

    def step(self, rng, unfinished):
        acts = [self.upload]
        if self.model and not unfinished:
            self.check()
            self.delete_old_jobs()
        if self.checked_jobs:
            acts += [self.retrain, self.update, self.extend, self.forget, self.forget, self.label, self.label]
            acts += [self.delete_labels, self.unpin if self.pinned else self.label]
            acts += [self.roll_back] * (not unfinished)
        elif unfinished:
            return
        act = rng.choice(acts)
        act(rng)
        self.traffic.done[act.__name__] += 1
        self.states.append(self.expected())

    def check(self):
        """When none of its jobs is unfinished."""
        history = self.send("GET", f"/names/{NAME}/history?limit=1").json()
        head = history["head"]
        assert history["serves"] == (self.pinned or head)
        assert held_by(self.send, head) == self.expected()
        assert self.send("GET", f"/jobs/{head}").json()["trained_as"] == self.model
        self.checked_jobs.pop(head, None)  # so that it is the last
        self.checked_jobs[head] = frozenset(self.papers), self.model
        self.traffic.checked["names"] += 1

    def delete_old_jobs(self):
        for job_id in list(self.checked_jobs)[:-JOBS_KEPT]:
            if job_id != self.pinned:
                del self.checked_jobs[job_id]
        for job in self.traffic.jobs():
            if job["name"] == NAME and job["id"] not in self.checked_jobs:
                self.traffic.delete(job["id"])

    def submit(self, path, body):
        job_id = self.traffic.submit(path, json=body)
        assert job_id, f"{path} refused {body}"
        return job_id

    def upload(self, _rng):
        """From a source that still has the forgotten papers."""
        graph = _graph(sorted(self.papers | self.forgotten))
        self.model = self.submit("/jobs", {"name": NAME, "graph": graph, "metapaths": METAPATHS, "config": CONFIG})

    def retrain(self, _rng):
        self.model = self.submit("/jobs", {"start_from": NAME})

    def _add(self, route, job):
        paper = f"p{next(self._numbers)}"
        self.submit(f"/jobs/{job}/{route}", {"graph": _graph([paper])})
        self.papers.add(paper)

    def update(self, _rng):
        self._add("update", NAME)

    def extend(self, rng):
        self._add("extend", rng.choice(list(self.checked_jobs)))

    def forget(self, rng):
        papers = sorted(self.papers - set(FIRST_PAPERS[:6]))
        if papers:
            paper = rng.choice(papers)
            self.submit(f"/jobs/{NAME}/update", {"remove": {"nodes": {"paper": [paper]}}})
            self.papers.remove(paper)
            self.forgotten.add(paper)
            self.labels.pop(paper, None)

    def label(self, rng):
        job_id = rng.choice(list(self.checked_jobs))
        papers = sorted(self.checked_jobs[job_id][0] - self.forgotten)
        labels = {paper: rng.choice("ab") for paper in rng.sample(papers, 3)} | TWO_CLASSES
        method = rng.choice(["PUT", "PATCH", "PATCH"])
        self.send(method, f"/jobs/{job_id}/labels/mine", json={"labels": labels}).raise_for_status()
        self.labels = labels if method == "PUT" else self.labels | labels

    def delete_labels(self, _rng):
        self.send("DELETE", f"/jobs/{NAME}/labels/mine")
        self.labels = {}

    def roll_back(self, rng):
        """With a change after it, so that freeing the pin does not undo it."""
        job_id = rng.choice(list(self.checked_jobs))
        papers, model = self.checked_jobs[job_id]
        if job_id == self.pinned:
            return
        reply = self.send("PUT", f"/names/{NAME}", json={"job": job_id})
        assert reply.status_code == (409 if papers & self.forgotten else 200), reply.text
        if reply.is_success:
            self.pinned, self.papers, self.model = job_id, set(papers), model
            self.states.append(self.expected())
            self.update(rng)

    def unpin(self, _rng):
        self.send("DELETE", f"/names/{NAME}")
        self.pinned = None
