"""What a name should serve, kept in memory.

A *line* is a set of entries, and stands for the state that they leave when they are applied in the order of their
acceptance. The head has a line, and so has each job that has succeeded.
"""

from dataclasses import dataclass, field

from tests.names.entries import State


@dataclass
class Pin:
    job: str
    earlier_head: frozenset | None
    """What freeing the pin restores, until a job is accepted or applied."""
    earlier_forgotten: set
    earlier_pending: list
    forgotten_since: set = field(default_factory=set)


class Model:
    def __init__(self):
        self.entries, self.pending, self.head, self.pin = [], [], frozenset(), None
        self.lines, self.deleted, self.cancelled = {}, set(), set()
        self.forgotten, self.labels = set(), {}
        self.undecided = set()
        """Nodes that were listed again by an entry which was then rolled back. They may count as forgotten or not."""
        self.listed_again = {}
        self.base_of, self.stranded = {}, set()
        """The line that each retrain took, and the retrains whose graph was then rolled back. They are passed over."""
        self.log = []
        """What the history should list, oldest first: a kind, with the job or the label set."""

    @property
    def pinned_job(self):
        return self.pin and self.pin.job

    def accept(self, entry):
        if entry.kind != "training":
            self.listed_again[entry] = (self.forgotten | self.undecided) & entry.nodes.keys()
            self.forgotten = (self.forgotten | entry.forgets) - entry.nodes.keys()
            self.undecided -= entry.forgets | entry.nodes.keys()
        entry.left_out = set(self.forgotten)
        for labels in self.labels.values():
            for paper in papers_among(entry.forgets):
                labels.pop(paper, None)
        if self.pin:
            self.pin.earlier_head = None
            self.pin.forgotten_since |= entry.forgets
        self.entries.append(entry)
        self.pending.append(entry)
        self.log.append((entry.kind, entry.job))

    def cancel(self, entry):
        self.pending.remove(entry)
        if self.pin and entry in self.pin.earlier_pending:
            self.pin.earlier_pending.remove(entry)
        self.cancelled.add(entry)

    def next_lines(self):
        """Where the head may be now: on by some of the pending entries, less the trainings that are still running."""
        lines = []
        for applied in range(len(self.pending) + 1):
            for trained in range(applied + 1):
                changes = [entry for entry in self.pending[trained:applied] if entry.kind != "training"]
                lines.append(self.head.union(self.pending[:trained], changes))
        return list(dict.fromkeys(lines))

    def advance(self, line):
        if self.pin and line != self.head:
            self.pin.earlier_head = None
        self.head = line
        self.pending = [entry for entry in self.pending if entry not in line]

    def roll_back(self, job):
        """Gives the entries that are passed over."""
        passed_over = self.head - self.lines[job]
        self.head = self.lines[job]
        self.pending = [entry for entry in self.pending if entry not in self.head]
        for entry in self.base_of.keys() & self.pending:
            earlier = {one for one in self.head if one.number < entry.number}
            if not earlier <= self.base_of[entry] <= self.head:
                self.pending.remove(entry)
                self.stranded.add(entry)
        present = self.state_of(job).nodes.keys()
        self.forgotten -= present - self.being_forgotten()
        for entry in passed_over:
            self.undecided |= self.listed_again.get(entry, set()) - self.forgotten - present
        return passed_over

    def pin_to(self, job):
        self.undo_pin()
        self.pin = Pin(job, self.head, set(self.forgotten), list(self.pending))
        self.log.append(("pin", job))
        return self.roll_back(job)

    def undo_pin(self):
        if self.pin and self.pin.earlier_head is not None:
            self.head, self.forgotten = self.pin.earlier_head, self.pin.earlier_forgotten
            self.pending = self.pin.earlier_pending
            self.stranded -= set(self.pending)

    def unpin(self):
        self.undo_pin()
        self.pin = None
        self.log.append(("unpin", None))

    def state_of(self, job):
        return State.after(self.lines[job])

    def served(self):
        return self.state_of(self.pin.job) if self.pin else State.after(self.head)

    def remaining(self):
        return [job for job in self.lines if job not in self.deleted]

    def being_forgotten(self):
        return {node for entry in self.pending for node in entry.forgets}

    def leaving(self):
        """The nodes of forgets that are not served yet. Until then, they may have their labels or not."""
        return self.being_forgotten() | (self.pin.forgotten_since if self.pin else set())


def papers_among(nodes):
    return {node for node_type, node in nodes if node_type == "paper"}
