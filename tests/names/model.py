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
    """What freeing the pin restores, until a job is applied."""
    earlier_forgotten: set
    earlier_pending: list
    accepted: int
    """How many entries came before it."""
    forgotten_since: set = field(default_factory=set)


class Model:
    def __init__(self):
        self.entries, self.pending, self.head, self.pin = [], [], frozenset(), None
        self.lines, self.deleted, self.cancelled = {}, set(), set()
        self.forgotten, self.labels = set(), {}
        self.undecided = set()
        """Nodes whose forget and whose listing a rollback has parted. They may count as forgotten or not."""
        self.listed_again = {}
        self.base_of = {}
        """The line that each retrain took."""
        self.stranded, self.given_up = set(), set()
        """Retrains whose graph was then rolled back. Until they are passed over, it may yet come back."""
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
        entry.left_out = set(self.forgotten) if entry.is_upload else entry.only_named
        for labels in self.labels.values():
            for paper in papers_among(entry.forgets):
                labels.pop(paper, None)
        if self.pin:
            self.pin.forgotten_since |= entry.forgets
        self.entries.append(entry)
        self.pending.append(entry)
        self.log.append((entry.kind, entry.job))

    def cancel(self, entry):
        self.pending.remove(entry)
        self.cancelled.add(entry)

    def give_up(self, retrain):
        self.stranded.remove(retrain)
        self.given_up.add(retrain)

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
        passed_over, returning = self.head - self.lines[job], self.lines[job] - self.head
        self._move_head(self.lines[job])
        present = self.state_of(job).nodes.keys()
        self.forgotten -= present - self.being_forgotten()
        for entry in self.pending:
            entry.restored |= entry.left_out & present

        forgotten_again = {node for entry in returning for node in entry.forgets} - present - self.forgotten
        listed = {node for entry in self.pending for node in entry.nodes}
        self.forgotten |= forgotten_again - listed
        self.undecided |= forgotten_again & listed
        for entry in passed_over:
            self.undecided |= self.listed_again.get(entry, set()) - self.forgotten - present
        return passed_over

    def _move_head(self, line):
        """What is unfinished builds on the new head, but for a retrain that has already taken another graph."""
        self.head = line
        unfinished = {*self.pending, *self.stranded} - line - self.cancelled - self.given_up
        self.stranded = {entry for entry in unfinished if entry in self.base_of and not self._still_fits(entry)}
        self.pending = sorted(unfinished - self.stranded, key=lambda entry: entry.number)
        present = State.after(line).nodes.keys()
        for entry in self.pending:
            if not entry.is_upload:
                entry.left_out = entry.only_named - present

    def _still_fits(self, retrain):
        earlier = {entry for entry in self.head if entry.number < retrain.number and not entry.is_retrain}
        return earlier <= self.base_of[retrain] <= self.head

    def pin_to(self, job):
        self._undo_pin()
        self.pin = Pin(job, self.head, set(self.forgotten), list(self.pending), len(self.entries))
        self.log.append(("pin", job))
        return self.roll_back(job)

    def _undo_pin(self):
        pin = self.pin
        if pin and pin.earlier_head is not None and self.cancelled.issuperset(self.entries[pin.accepted :]):
            self.forgotten, self.pending = pin.earlier_forgotten, [*self.pending, *pin.earlier_pending]
            self._move_head(pin.earlier_head)

    def unpin(self):
        self._undo_pin()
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
