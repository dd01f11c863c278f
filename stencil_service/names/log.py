"""A name's log, and the rules that decide what comes next. Nothing here knows a database.

Each entry that makes a job is built on another, its parent. The *head* is the entry whose job has all that has been
applied, and its *line* is every entry that went into it. A name serves its pinned job, or else the head's.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    TRAINING = "training"
    EXTENSION = "extension"
    UPDATE = "update"
    SYNC = "sync"
    CATCH_UP = "catch_up"
    """Applies to a new model the changes that were accepted while it was being trained."""
    LABELS = "labels"
    PIN = "pin"
    UNPIN = "unpin"
    DELETION = "deletion"
    """Of the head's job. Deleting any other changes nothing that the name serves."""


class State(StrEnum):
    WAITING = "waiting"
    STARTED = "started"
    """Its turn has come, so what it builds on is settled, and a worker may take its job."""
    TRAINED = "trained"
    """A training that has succeeded, and has yet to take over."""
    APPLIED = "applied"
    SUPERSEDED = "superseded"
    """A training that has succeeded, and will never take over."""
    FAILED = "failed"
    CANCELLED = "cancelled"


CHANGES = (Kind.EXTENSION, Kind.UPDATE, Kind.SYNC)
PENDING = (State.WAITING, State.STARTED, State.TRAINED)


@dataclass
class Entry:
    number: int
    kind: Kind
    state: State
    job_id: str | None = None
    has_own_graph: bool = False
    """Whether it replaces the name's graph: a training on an upload, or a change to a job from outside the name."""
    parent: int | None = None
    replays: list[int] = field(default_factory=list)
    """Of a catch-up: the changes that it applies. Of an upload: what it replaces, beside its parent's line."""
    passed_over: list[int] = field(default_factory=list)
    """Of a pin or a deletion: the entries that it took out of the line."""
    is_deleted: bool = False
    """Whether its job is."""


class Start(NamedTuple):
    """The entry's job may now run, on that of the parent."""

    entry: Entry
    parent: Entry | None


class CatchUp(NamedTuple):
    """A job is needed, for `add_catch_up`."""

    training: Entry
    missed: list[int]


@dataclass
class Log:
    entries: dict[int, Entry] = field(default_factory=dict)
    """By number, in order. Those of labels may be left out, since no rule reads them."""
    last_number: int = 0
    head: int | None = None
    pinned_job: str | None = None
    head_before_pin: int | None = None
    """Where the head returns to, if the pin is freed before anything builds on it."""

    @property
    def head_job(self) -> str | None:
        return None if self.head is None else self.entries[self.head].job_id

    @property
    def served_job(self) -> str | None:
        return self.pinned_job or self.head_job

    @property
    def pending(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.state in PENDING]

    @property
    def is_training(self) -> bool:
        """Whether a new model may still have to catch up with the changes that are accepted now."""
        return any(entry.kind == Kind.TRAINING for entry in self.pending)

    def entry_of(self, job_id: str) -> Entry | None:
        """The one that made the job."""
        for entry in self.entries.values():
            if entry.job_id == job_id and _makes_a_job(entry):
                return entry
        return None

    def line(self, number: int | None) -> set[int]:
        """An entry, and all that went into its job."""
        numbers = set()
        while number is not None:
            entry = self.entries[number]
            numbers.add(number)
            numbers.update(entry.replays)
            number = entry.parent
        return numbers

    def rolled_back(self) -> set[int]:
        """The entries that a pin or a deletion has passed over, and that have not come back since."""
        passed_over = {number for entry in self.entries.values() for number in entry.passed_over}
        return passed_over - self.line(self.head)

    def append(self, kind: Kind, state: State, job_id: str | None = None) -> Entry:
        self.last_number += 1
        entry = Entry(self.last_number, kind, state, job_id)
        self.entries[entry.number] = entry
        return entry

    def accept(self, kind: Kind, job_id: str, *, has_own_graph: bool) -> Entry:
        entry = self.append(kind, State.WAITING, job_id)
        entry.has_own_graph = has_own_graph
        return entry

    def add_catch_up(self, step: CatchUp, job_id: str) -> Entry:
        entry = self.append(Kind.CATCH_UP, State.STARTED, job_id)
        entry.parent = step.training.number
        entry.replays = step.missed
        return entry

    def advance(self) -> Start | CatchUp | None:
        """Take the next step, if one is due. Call it until it gives None.

        Changes are applied one at a time, and never wait for a training. A new model takes over between two of them.
        """
        is_changing = any(entry.state == State.STARTED and entry.kind != Kind.TRAINING for entry in self.pending)
        if not is_changing:
            for training in reversed([entry for entry in self.pending if entry.state == State.TRAINED]):
                missed = self._take_over(training)
                if missed:
                    return CatchUp(training, missed)

        earlier: list[Entry] = []
        for entry in self.pending:
            if entry.state == State.WAITING and _may_start(entry, earlier, is_changing):
                entry.state = State.STARTED
                entry.parent = self.head
                return Start(entry, None if self.head is None else self.entries[self.head])
            earlier.append(entry)
        return None

    def succeed(self, entry: Entry) -> None:
        if entry.kind == Kind.TRAINING:
            entry.state = State.TRAINED
            return
        if entry.kind == Kind.CATCH_UP:
            self._training_of(entry).state = State.APPLIED
        self._make_head(entry)

    def fail(self, entry: Entry, state: State) -> None:
        """A model that cannot catch up does not take over, since changes would be lost."""
        entry.state = state
        if entry.kind == Kind.CATCH_UP:
            self._training_of(entry).state = State.SUPERSEDED

    def pin(self, job_id: str) -> list[Entry]:
        """Serve this job. If it is one of the name's own, the head moves to it. Gives the entries to start again."""
        earlier_head = self.head
        self._undo_pin()
        pin = self.append(Kind.PIN, State.APPLIED, job_id)
        self.pinned_job = job_id
        target = self.entry_of(job_id)
        if target and target.number != self.head:
            pin.passed_over = sorted(self.line(self.head) - self.line(target.number))
            self.head_before_pin = self.head
            self.head = target.number
        return self._restart_changes(earlier_head)

    def unpin(self) -> list[Entry]:
        """Serve the head again. Gives the entries to start again."""
        earlier_head = self.head
        self._undo_pin()
        self.append(Kind.UNPIN, State.APPLIED)
        self.pinned_job = None
        return self._restart_changes(earlier_head)

    def keep_graph(self) -> None:
        """The head's graph has been found right, so freeing the pin must not return to another."""
        rolled_back = [self.entries[number] for number in self.line(self.head_before_pin) - self.line(self.head)]
        if any(entry.kind in CHANGES or entry.has_own_graph for entry in rolled_back):
            self.head_before_pin = None

    def delete(self, entry: Entry, may_serve: Callable[[Entry], bool]) -> None:
        """Note that an entry's job is deleted. If it was the head's, the name falls back to one that `may_serve`."""
        entry.is_deleted = True
        if entry.state in (State.WAITING, State.STARTED):
            self.fail(entry, State.CANCELLED)
        elif entry.state == State.TRAINED:
            entry.state = State.SUPERSEDED  # a catch-up that has started keeps its model, and may yet apply it

        if entry.number == self.head_before_pin:
            self.head_before_pin = self._fallback(self.line(entry.number), may_serve)
        if entry.number == self.head:
            deletion = self.append(Kind.DELETION, State.APPLIED, entry.job_id)
            self.head = self._fallback(set(self.entries), may_serve)
            deletion.passed_over = sorted(self.line(entry.number) - self.line(self.head))

    def _take_over(self, training: Entry) -> list[int]:
        """Make a new model the head, or give it up. Gives instead the changes that it must first catch up with."""
        line = self.line(self.head)
        if training.number in line:  # by a pin. If that is undone, it has still to catch up
            if not self._may_undo_pin() or self._holds_up_retrain(training):
                self.head_before_pin = None
                training.state = State.APPLIED
            return []
        if any(number > training.number and self._is_newer_model(number) for number in line):
            training.state = State.SUPERSEDED
            return []
        lacking = sorted(line - self.line(training.number))
        missed = [number for number in lacking if self.entries[number].kind in CHANGES]

        if training.has_own_graph:
            self._follow_line(training, line)
            missed = [number for number in missed if number > training.number]
        elif self._has_left_line(training, line, lacking):
            # Freeing the pin may bring its graph back, but a later retrain must not wait for that.
            if not self._may_undo_pin() or self._holds_up_retrain(training):
                training.state = State.SUPERSEDED
            return []
        if not missed:
            self._make_head(training)
        return missed

    def _holds_up_retrain(self, training: Entry) -> bool:
        later = [entry for entry in self.pending if entry.number > training.number]
        return any(entry.kind == Kind.TRAINING and not entry.has_own_graph for entry in later)

    def _is_newer_model(self, number: int) -> bool:
        entry = self.entries[number]
        return entry.kind == Kind.TRAINING or entry.has_own_graph

    def _follow_line(self, training: Entry, line: set[int]) -> None:
        """It comes after all the earlier entries in force, which a pin may have changed since it started."""
        earlier = {number for number in line if number < training.number}
        if training.parent not in line:
            training.parent = max(earlier, default=None)
        training.replays = sorted(earlier - self.line(training.parent))

    def _has_left_line(self, training: Entry, line: set[int], lacking: list[int]) -> bool:
        """Whether a pin has moved the head away from the graph that a retrain took."""
        if training.parent is None:
            return False
        earlier = [self.entries[number] for number in lacking if number < training.number]
        lacks_earlier_changes = any(entry.kind in CHANGES or entry.has_own_graph for entry in earlier)
        # Where the parent has left the line only by being deleted, the retrain goes on.
        pins = [entry for entry in self.entries.values() if entry.kind == Kind.PIN and entry.number > training.number]
        is_pinned_over = any(training.parent in pin.passed_over for pin in pins)
        is_only_deleted = self.entries[training.parent].is_deleted and not is_pinned_over
        return (training.parent not in line and not is_only_deleted) or lacks_earlier_changes

    def _make_head(self, entry: Entry) -> None:
        entry.state = State.APPLIED
        self.head = entry.number
        self.head_before_pin = None

    def _may_undo_pin(self) -> bool:
        """Not once a job has been accepted, which counts on the graph and the nodes that the pin has brought back."""
        if self.head_before_pin is None:
            return False
        last_pin = max(entry.number for entry in self.entries.values() if entry.kind == Kind.PIN)
        return not any(entry.number > last_pin and entry.kind != Kind.CATCH_UP for entry in self.pending)

    def _undo_pin(self) -> None:
        if self._may_undo_pin():
            self.head = self.head_before_pin
        self.head_before_pin = None

    def _restart_changes(self, earlier_head: int | None) -> list[Entry]:
        """A change that is under way was accepted for the name, so it moves with the head. A catch-up is made anew."""
        if self.head == earlier_head:
            return []
        under_way = [entry for entry in self.pending if entry.state == State.STARTED and entry.kind != Kind.TRAINING]
        restarted = [entry for entry in under_way if not entry.has_own_graph]
        for entry in restarted:
            entry.state = State.CANCELLED if entry.kind == Kind.CATCH_UP else State.WAITING
        return restarted

    def _fallback(self, among: set[int], may_serve: Callable[[Entry], bool]) -> int | None:
        """The latest that is left, and if possible one that was not rolled back."""
        rolled_back = self.rolled_back()
        candidates = [
            entry
            for entry in self.entries.values()
            if entry.number in among
            and _makes_a_job(entry)
            and entry.state in (State.APPLIED, State.SUPERSEDED)
            and not entry.is_deleted
        ]

        def rank(entry: Entry) -> tuple[bool, list[int], int]:
            # A catch-up's own number says nothing, since changes that were accepted before it may build on it.
            line = self.line(entry.number)
            accepted = [number for number in line if self.entries[number].kind != Kind.CATCH_UP]
            return line.isdisjoint(rolled_back), sorted(accepted, reverse=True), entry.number

        candidates.sort(key=rank, reverse=True)
        return next((entry.number for entry in candidates if may_serve(entry)), None)

    def _training_of(self, catch_up: Entry) -> Entry:
        assert catch_up.parent is not None
        return self.entries[catch_up.parent]


def _makes_a_job(entry: Entry) -> bool:
    return entry.kind in (Kind.TRAINING, Kind.CATCH_UP, *CHANGES)


def _may_start(entry: Entry, earlier: list[Entry], is_changing: bool) -> bool:
    """`earlier` are the pending entries before it."""
    if entry.kind != Kind.TRAINING:
        return not is_changing
    if entry.has_own_graph:  # it must know which nodes the changes before it forget
        return not any(other.kind in CHANGES for other in earlier)
    return not earlier
