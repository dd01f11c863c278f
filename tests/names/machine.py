"""Drives one name on a real service, and holds what it serves to the model after every step.

A rule that does not fit the moment does nothing. Preconditions would depend on the worker's pace, which Hypothesis
would take for a flaky test.
"""

import copy
import time
from collections import Counter
from random import Random
from uuid import uuid4

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from stencil_service.store.graphs import load_graph
from tests.changes import METAPATHS, contents
from tests.names.entries import (
    LASTING,
    PASSING,
    Entry,
    State,
    random_extension,
    random_update,
    random_upload,
    some,
)
from tests.names.model import Model, papers_among
from tests.names.stack import UNFINISHED

CONFIG = {"preset": "fast", "dimensions": 8}
LABEL_SETS = ["mine", "yours"]
TWO_CLASSES = {"p0": "a", "p1": "b"}
RANDOM = st.integers(0, 2**32).map(Random)


class NameMachine(RuleBasedStateMachine):
    def __init__(self, stack, restarts):
        """`restarts` is how often it may kill the worker or restore a backup, each of which costs the imports."""
        super().__init__()
        self.stack, self.restarts = stack, restarts
        self.name, self.model, self.backup = uuid4().hex, Model(), None
        self.jobs, self.history, self.done = {}, {}, Counter()
        self.upload(Random(0))
        self.settle()

    def teardown(self):
        self.stack.release()

    def ask(self, method, path, **options):
        reply = self.stack.client.request(method, path, **options)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def did(self, operation, *details):
        """A failing test shows what was printed, which tells more than the seeds of its steps."""
        self.done[operation] += 1
        print(operation, *details)

    # Trainings and changes

    def next_number(self):
        return len(self.model.entries) + 1

    def send(self, operation, entry, path, **fields):
        print("sending", entry, path, fields.get("start_from", ""))
        entry.job = self.ask("POST", path, json=entry.request() | fields)["id"]
        self.model.accept(entry)
        self.did(operation, entry)

    def any_reference(self, rng):
        """The name, or the id of any of its jobs."""
        return rng.choice(self.model.remaining()) if rng.random() < 0.4 else self.name

    @rule(rng=RANDOM)
    def upload(self, rng):
        entry = random_upload(rng, self.next_number(), set(PASSING) - self.model.undecided)
        self.send("upload", entry, "/jobs", name=self.name, metapaths=METAPATHS, config=CONFIG)

    @rule()
    def retrain(self):
        self.send("retrain", Entry(self.next_number(), "training"), "/jobs", start_from=self.name)

    @rule(rng=RANDOM)
    def update(self, rng):
        entry = random_update(rng, self.next_number(), self.model.forgotten - self.model.being_forgotten())
        self.send("update", entry, f"/jobs/{self.any_reference(rng)}/update")

    @rule(rng=RANDOM)
    def extend(self, rng):
        entry = random_extension(rng, self.next_number(), self.model.forgotten)
        self.send("extend", entry, f"/jobs/{self.any_reference(rng)}/extend")

    @rule(rng=RANDOM)
    def forget(self, rng):
        with self.stack.paused():
            self.check()
            changes = [entry for entry in self.model.pending if entry.kind != "training"]
            present = State.after(self.model.head.union(changes)).nodes.keys() - LASTING
            if present:
                entry = Entry(self.next_number(), "update", forgets=set(some(rng, present, 1, 2)))
                self.send("forget", entry, f"/jobs/{self.any_reference(rng)}/update")

    @rule(rng=RANDOM)
    def cancel(self, rng):
        """Not a forget or its reverse, of which the docs do not say what cancelling leaves."""
        with self.stack.paused():
            self.check()
            waiting = [entry for entry in self.model.pending if self.jobs[entry.job]["status"] in UNFINISHED]
            waiting = [entry for entry in waiting if not (entry.forgets or self.model.listed_again.get(entry))]
            if waiting:
                entry = rng.choice(waiting)
                self.ask("POST", f"/jobs/{entry.job}/cancel")
                self.model.cancel(entry)
                self.did("cancel", entry)

    # Labels

    def random_labels(self, rng, choices):
        """A job of the name, and labels for some of its papers."""
        job = rng.choice(self.model.remaining())
        nodes = self.model.state_of(job).nodes.keys() - self.model.forgotten - self.model.undecided
        papers = papers_among(nodes - self.model.leaving()) - TWO_CLASSES.keys()
        return job, {paper: rng.choice(choices) for paper in some(rng, papers, 4, 8)}

    def write_labels(self, method, job, label_set, labels=None):
        self.did(f"{method} labels", job, label_set, labels)
        self.ask(method, f"/jobs/{job}/labels/{label_set}", json=labels and {"labels": labels})
        self.model.log.append(("labels", label_set))

    @rule(rng=RANDOM)
    def put_labels(self, rng):
        label_set = rng.choice(LABEL_SETS)
        job, labels = self.random_labels(rng, ["a", "b"])
        self.write_labels("PUT", job, label_set, labels | TWO_CLASSES)
        self.model.labels[label_set] = labels | TWO_CLASSES

    @rule(rng=RANDOM)
    def patch_labels(self, rng):
        if self.model.labels:
            label_set = rng.choice(sorted(self.model.labels))
            job, labels = self.random_labels(rng, ["a", "b", None])
            self.write_labels("PATCH", job, label_set, labels)
            self.model.labels[label_set] |= labels

    @rule(rng=RANDOM)
    def delete_labels(self, rng):
        if self.model.labels:
            label_set = rng.choice(sorted(self.model.labels))
            self.write_labels("DELETE", self.model.pinned_job or self.name, label_set)
            del self.model.labels[label_set]

    # Pins and deletions

    @rule(rng=RANDOM)
    def pin(self, rng):
        with self.stack.paused():
            self.check()
            others = [job for job in self.model.remaining() if job != self.model.pinned_job]
            if others:
                self.pin_to(rng.choice(others))

    def pin_to(self, job):
        model, present = self.model, self.model.state_of(job).nodes.keys()
        in_doubt = model.undecided | model.being_forgotten()
        in_doubt = in_doubt.union(*(model.listed_again.get(entry, ()) for entry in model.pending))
        self.did("pin", job)
        reply = self.stack.put(f"/names/{self.name}", json={"job": job})
        if reply.status_code == 409:
            assert present & (model.forgotten | in_doubt), reply.text
            self.ask("PUT", f"/names/{self.name}", json={"job": job, "restore_forgotten": True})
            self.did("pin that restores")
        else:
            assert reply.is_success, reply.text
            assert not present & model.forgotten - in_doubt, "a pin brought a forgotten node back unasked"
        passed_over = model.pin_to(job)
        self.check()
        self.check_passed_over(passed_over)

    @rule()
    def unpin(self):
        if self.model.pin:
            with self.stack.paused():
                self.check()
                self.ask("DELETE", f"/names/{self.name}")
                self.model.unpin()
                self.did("unpin")

    def delete(self, operation, job):
        self.ask("DELETE", f"/jobs/{job}")
        self.model.deleted.add(job)
        self.did(operation, job)

    @rule(rng=RANDOM)
    def delete_earlier_job(self, rng):
        """It changes nothing that is served, even if a pending job started from it or has yet to catch up with it."""
        with self.stack.paused():
            self.check()
            model = self.model
            kept = {self.history["head"], model.pinned_job}
            kept |= {job for job, line in model.lines.items() if line.intersection(model.pending)}
            kept |= {job for job, line in model.lines.items() if model.pin and line == model.pin.earlier_head}
            earlier = [job for job in model.remaining() if job not in kept]
            if earlier:
                self.delete("delete earlier job", rng.choice(earlier))

    @rule()
    def delete_head(self):
        model = self.model
        if model.pin or len(model.remaining()) < 2:
            return
        self.settle()
        self.delete("delete head", self.history["head"])
        holding = {job: model.state_of(job).nodes.keys() for job in model.remaining()}
        allowed = [job for job, nodes in holding.items() if not nodes & model.forgotten]
        sure = [job for job in allowed if not holding[job] & model.undecided]
        head = self.ask("GET", f"/names/{self.name}/history")["head"]
        if head is None:
            assert not sure
            assert self.stack.get("/nodes", params={"job": self.name}).status_code == 409
            model.head = frozenset()
            self.pin_to(model.remaining()[-1])
            model.pin.earlier_head = None
            return
        assert head in allowed, "the name fell back to a job that holds a forgotten node"
        in_line = [job for job in sure if model.lines[job] <= model.head]
        assert not in_line or model.lines[head] <= model.head, "the name fell back to a job that was rolled back"
        assert not any(model.lines[head] < model.lines[job] for job in in_line), "it fell back further than it had to"
        model.roll_back(head)

    # The worker, and backups

    @rule()
    def pause_worker(self):
        self.stack.pause()
        self.did("pause")

    @rule()
    def hold_training(self):
        """Changes then go on, while the training does not."""
        with self.stack.paused():
            self.check()
        trainings = [job for job in self.unfinished() if self.jobs[job]["kind"] == "training"]
        if len(trainings) == 1 and not self.stack.is_holding and self.stack.hold(trainings[0]):
            self.did("hold", trainings[0])

    def unfinished(self):
        return [job for job, answer in self.jobs.items() if answer["status"] in UNFINISHED]

    def work_until(self, condition):
        """Checks the states on the way too."""
        deadline = time.monotonic() + 120
        self.check()
        while not condition():
            assert time.monotonic() < deadline, f"these never ended: {[self.jobs[job] for job in self.unfinished()]}"
            self.stack.resume()
            time.sleep(0.2)
            self.check()

    @rule()
    def work_a_little(self):
        """Until one more job has ended. No change may wait for a training."""
        self.check()
        awaited = {job for job in self.unfinished() if self.jobs[job]["kind"] != "training"}
        if awaited:
            self.work_until(lambda: not awaited.issubset(self.unfinished()))
            self.stack.pause()
            self.did("work")

    @rule()
    def settle(self):
        self.stack.release()
        self.work_until(lambda: not self.unfinished())
        assert not self.model.pending, "these were accepted, and are lost"
        self.did("settle")

    @rule()
    def kill_worker(self):
        self.check()
        if self.restarts and self.unfinished():
            self.restarts -= 1
            self.stack.resume()
            self.stack.until(self.unfinished()[0], lambda job: job["status"] != "queued")
            self.stack.replace_worker()
            self.did("kill")

    @rule()
    def back_up(self):
        if self.restarts and not self.backup:
            with self.stack.paused():
                self.check()
                self.backup = self.stack.back_up(), copy.deepcopy(self.model)
            self.did("back up")

    @rule()
    def restore(self):
        if self.restarts and self.backup:
            self.restarts -= 1
            folder, self.model = self.backup
            self.backup = None
            self.stack.restore(folder)
            self.did("restore")

    # What is checked after each step

    @invariant()
    def check(self):
        with self.stack.paused():
            self.jobs = {job["id"]: job for job in self.stack.jobs_of(self.name)}
            self.history = self.ask("GET", f"/names/{self.name}/history", params={"limit": 1000})
            self.check_jobs()
            if self.history["head"] or self.model.head:
                self.check_head()
                self.check_served()
                self.check_labels()
            self.check_history()
            if self.model.pending and not self.model.stranded:
                self.note_base(self.model.pending[0])

    def stored_state(self, job):
        """No route gives features and weights, so they are read from the job's graph."""
        with self.stack.store() as store:
            found = contents(load_graph(store, self.jobs[job]["graph_id"]))
        state = State(model=self.jobs[job]["trained_as"])
        for key, value in found.items():
            if len(key) == 3:
                state.edges[key] = value
            else:
                name, label, features, attributes = value
                state.nodes[key] = {"name": name, "label": label, "features": features, "year": attributes.get("year")}
        return state

    def matching(self, job, lines):
        """Those of the lines that give what the job holds. There must be one."""
        state = self.stored_state(job)
        differences = {line: state.differences(State.after(line)) for line in lines}
        nearest = min(lines, key=lambda line: len(differences[line]))
        numbers = sorted(entry.number for entry in nearest)
        assert not differences[nearest], f"job {job} against entries {numbers}: {differences[nearest]}"
        return [line for line in lines if not differences[line]]

    def check_jobs(self):
        """None is lost or fails, and each that has succeeded holds what a line gives."""
        model = self.model
        entries = {entry.job: entry for entry in model.entries}
        assert entries.keys() - model.deleted <= self.jobs.keys()
        assert not [job["error"] for job in self.jobs.values() if job["status"] == "failed"]
        for job in sorted(self.jobs.values(), key=lambda job: job["finished_at"] or ""):
            entry = entries.get(job["id"])
            if job["status"] == "succeeded" and job["id"] not in model.lines:
                self.note_base(entry)
                lines = self.possible_lines(job, entry)
                model.lines[job["id"]] = self.matching(job["id"], lines)[-1]

    def note_base(self, entry):
        """Of a retrain whose turn has come. `check_head` holds its result to the model, whatever it started from."""
        if entry and entry.is_retrain:
            self.model.base_of.setdefault(entry, self.model.lines[self.jobs[entry.job]["start_from"]])

    def possible_lines(self, job, entry):
        model = self.model
        accepted = sorted(model.head.union(model.pending), key=lambda one: one.number)
        if entry is None:  # a catch-up
            trained = model.lines[job["trained_as"]]
            last = max(one.number for one in trained)
            changes = [one for one in accepted if one.number > last and one.kind != "training"]
            changes = [one for one in changes if self.has_ended(one)]
            return [trained.union(changes[:count]) for count in range(len(changes) + 1)]
        if entry.kind != "training":
            return [model.lines[job["extends"]] | {entry}]
        if not entry.is_upload:
            base = model.base_of[entry]
            # Its model comes after all that it started from, even a later upload which overtook it.
            last = max(one.number for one in base if one.kind == "training")
            overtaken = [Entry(last + 0.5, "training", job=entry.job)] if last > entry.number else []
            return [base.union([entry], overtaken)]
        # What was forgotten or restored while it waited may count already, or only once it takes over.
        later_forgets = {node for one in model.entries[entry.number :] for node in one.forgets}
        unlisted = [nodes for one, nodes in model.listed_again.items() if one not in accepted]  # by a rollback
        held = self.stored_state(entry.job).nodes.keys()
        entry.left_out |= later_forgets.union(model.undecided, *unlisted) - held
        entry.left_out -= entry.restored & held
        return [frozenset(one for one in accepted if one.number < entry.number) | {entry}]

    def has_ended(self, entry):
        return entry.job not in self.unfinished()

    def check_head(self):
        lines = self.matching(self.history["head"], self.model.next_lines())
        # A forget of a node that is already gone leaves no trace, and so two lines may fit.
        ended = [line for line in lines if all(map(self.has_ended, line))]
        self.model.advance(max(ended, key=len) if ended else lines[0])

    def check_served(self):
        expected, pinned = self.model.served(), self.model.pinned_job
        assert (self.history["pinned"], self.history["serves"]) == (bool(pinned), pinned or self.history["head"])
        found = {}
        for node_type in "paper", "author":
            listing = self.ask("GET", "/nodes", params={"job": self.name, "type": node_type, "limit": 1000})
            assert listing["job"] == self.history["serves"]
            for one in listing["nodes"]:
                found[node_type, one["node"]] = one["name"], one["label"], (one.get("attributes") or {}).get("year")
        assert found == {node: (data["name"], data["label"], data["year"]) for node, data in expected.nodes.items()}
        assert not self.stored_state(self.history["serves"]).differences(expected)

        question = {"job": self.name, "nodes": sorted(papers_among(found)), "among": "author", "exclude_linked": True}
        authors = {node for node_type, node in found if node_type == "author"}
        for result in self.ask("POST", "/neighbors", json=question)["results"]:
            linked = {author for author in authors if ("wrote", result["node"], author) in expected.edges}
            unlinked = {one["node"] for one in result["neighbors"]}
            assert not unlinked & linked
            assert unlinked <= authors

    def check_labels(self):
        listed = self.ask("GET", f"/jobs/{self.history['serves']}/labels")["label_sets"]
        assert {one["name"] for one in listed} - {"graph"} == self.model.labels.keys()
        papers = sorted(papers_among(self.model.served().nodes.keys() - self.model.leaving()))
        for label_set, labels in self.model.labels.items():
            answer = self.ask("POST", "/classify", json={"job": self.name, "nodes": papers, "label_set": label_set})
            found = {one["node"]: one["known_label"] for one in answer["results"]}
            assert found == {paper: labels.get(paper) for paper in papers}, label_set

    def check_history(self):
        model, rows = self.model, self.history["entries"][::-1]
        assert [row["number"] for row in rows] == sorted({row["number"] for row in rows})
        assert self.history["total"] == len(rows)
        subjects = {"labels": "label_set", "unpin": "label_set"}
        sent = [row for row in rows if row["kind"] not in ("catch_up", "deletion")]
        assert [(row["kind"], row[subjects.get(row["kind"], "job")]) for row in sent] == model.log
        for entry, row in self.rows_of_entries().items():
            assert row["status"] in self.possible_statuses(entry), (entry, row)
            if entry in model.stranded and row["status"] == "passed_over":
                model.give_up(entry)
            assert row["job_deleted"] == (entry.job in model.deleted), (entry, row)
            if entry.kind != "training" and entry.job in model.lines:
                line = model.lines[entry.job]
                before, after = State.after(line - {entry}).nodes.keys(), State.after(line).nodes.keys()
                if not entry.forgets:
                    assert _node_counts(row["added"]) == Counter(kind for kind, _ in after - before), (entry, row)
                assert _node_counts(row["removed"]) == Counter(kind for kind, _ in before - after), (entry, row)

    def rows_of_entries(self):
        rows = {(row["kind"], row["job"]): row for row in self.history["entries"]}
        return {entry: rows[entry.kind, entry.job] for entry in self.model.entries}

    def is_replaced(self, entry):
        """A later training has taken its place, so it may have been applied first or not."""
        later = [one for one in self.model.entries[entry.number :] if one.kind == "training"]
        return any(one.is_upload or entry.kind == "training" for one in later)

    def possible_statuses(self, entry):
        if entry in self.model.cancelled:
            return {"cancelled"}
        if entry in self.model.stranded:
            return {"waiting", "running", "passed_over"}
        if entry in self.model.given_up and entry not in self.model.head:
            return {"passed_over"}
        if entry in self.model.pending:
            statuses = {"waiting", "running"}
        else:
            statuses = {"applied"} if entry in self.model.head else {"passed_over"}
        if self.is_replaced(entry):
            statuses |= {"passed_over", "waiting", "running"} if self.unfinished() else {"passed_over"}
            statuses |= {"applied"} if entry.kind == "training" and self.has_ended(entry) else set()
        return statuses

    def check_passed_over(self, entries):
        newest = next(row for row in self.history["entries"] if row["kind"] == "pin")
        for entry, row in self.rows_of_entries().items():
            if not self.is_replaced(entry) and entry not in self.model.stranded | self.model.given_up:
                assert (row["number"] in newest["passed_over"]) == (entry in entries), (entry, newest)


def _node_counts(counts):
    return Counter((counts or {}).get("nodes", {}))
