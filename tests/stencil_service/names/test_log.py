"""The rules of a name's log, with jobs that are only the list of the changes that went into them."""

from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from stencil_service.names.log import CHANGES, CatchUp, Kind, Log, State

choices = st.integers(0, 1000)


class Jobs(RuleBasedStateMachine):
    """A job is its model, and its graph: the upload's number, and then each change's."""

    def __init__(self):
        super().__init__()
        self.log, self.ids = Log(), map(str, count())
        self.graphs, self.models, self.rolled_back = {}, {}, set()

    @initialize()
    def first_training(self):
        self.train(has_own_graph=True)
        self.finish(0, succeeds=True)

    @rule(has_own_graph=st.booleans())
    def train(self, has_own_graph):
        self.log.accept(Kind.TRAINING, next(self.ids), has_own_graph=has_own_graph)
        self.advance()

    @rule()
    def change(self):
        self.log.accept(Kind.UPDATE, next(self.ids), has_own_graph=False)
        self.advance()

    @precondition(lambda self: self.started())
    @rule(choice=choices, succeeds=st.sampled_from([True, True, True, False]))
    def finish(self, choice, succeeds):
        entry = self.started()[choice % len(self.started())]
        self.log.succeed(entry) if succeeds else self.log.fail(entry, State.FAILED)
        self.advance()

    @rule(choice=choices)
    def pin(self, choice):
        jobs = [one for one in self.log.entries.values() if one.number in self.graphs and one.state == State.APPLIED]
        target = jobs[choice % len(jobs)]
        if self.log.pinned_job != target.job_id:
            self.log.pin(target.job_id)
            self.rolled_back |= {one.number for one in jobs} - self.log.line(target.number)
            assert self.log.served_job == self.log.head_job == target.job_id
            self.advance()

    @precondition(lambda self: self.log.pinned_job)
    @rule()
    def unpin(self):
        self.log.unpin()
        self.advance()

    def started(self):
        return [entry for entry in self.log.pending if entry.state == State.STARTED]

    def advance(self):
        while step := self.log.advance():
            if isinstance(step, CatchUp):
                number = self.log.add_catch_up(step, next(self.ids)).number
                self.graphs[number] = [*self.graphs[step.training.number], *step.missed]
                self.models[number] = step.training.number
                continue
            entry, parent = step
            graph = [entry.number] if entry.has_own_graph else self.graphs[parent.number]
            is_training = entry.kind == Kind.TRAINING
            self.graphs[entry.number] = graph if is_training else [*graph, entry.number]
            self.models[entry.number] = entry.number if is_training else self.models[parent.number]

    @invariant()
    def the_head_has_every_applied_change_since_its_upload_in_order(self):
        if self.log.head is None:
            return
        upload, *changes = self.graphs[self.log.head]
        assert changes == sorted(set(changes))
        for entry in self.log.entries.values():
            if entry.kind in CHANGES and entry.state == State.APPLIED and entry.number > upload:
                assert entry.number in changes or entry.number in self.rolled_back

    @invariant()
    def changes_run_one_at_a_time_and_never_wait_for_a_training(self):
        running = [entry for entry in self.started() if entry.kind != Kind.TRAINING]
        assert len(running) <= 1
        assert running or not any(entry.kind in CHANGES for entry in self.log.pending)

    @invariant()
    def nothing_is_stuck(self):
        assert self.started() or self.log.pinned_job or not self.log.pending

    @invariant()
    def with_no_rollback_the_last_training_is_served_in_the_end(self):
        entries = self.log.entries.values()
        if self.log.head and not self.log.pending and not any(entry.kind == Kind.PIN for entry in entries):
            failed_to_catch_up = {one.parent for one in entries if one.kind == Kind.CATCH_UP and one.state == "failed"}
            trained = {one.number for one in entries if one.kind == Kind.TRAINING and one.state != State.FAILED}
            assert self.models[self.log.head] == max(trained - failed_to_catch_up)


TestJobs = Jobs.TestCase
TestJobs.settings = settings(max_examples=200, stateful_step_count=40)


def applied(log, kind, job_id):
    entry = log.accept(kind, job_id, has_own_graph=kind == Kind.TRAINING)
    log.advance()
    log.succeed(entry)
    log.advance()
    return entry


def test_a_rollback_is_undone_by_freeing_its_pin_unless_something_has_built_on_it():
    log = Log()
    _, second = applied(log, Kind.TRAINING, "first"), applied(log, Kind.UPDATE, "second")
    log.pin("first")
    assert log.rolled_back() == {second.number}
    log.unpin()
    assert (log.served_job, log.rolled_back()) == ("second", set())

    log.pin("first")
    third = log.accept(Kind.UPDATE, "third", has_own_graph=False)
    assert log.advance().parent.job_id == "first"
    log.unpin()
    log.succeed(third)
    assert (log.served_job, log.rolled_back()) == ("third", {second.number})


def test_a_name_falls_back_to_the_latest_job_that_it_may_serve():
    log = Log()
    applied(log, Kind.TRAINING, "first")
    second, third = applied(log, Kind.UPDATE, "second"), applied(log, Kind.UPDATE, "third")
    log.delete(third, may_serve=lambda entry: entry.job_id != "second")
    assert (log.served_job, log.rolled_back()) == ("first", {second.number, third.number})
    log.delete(log.entry_of("first"), may_serve=lambda entry: False)
    assert log.served_job is None


def started(log, kind, job_id, has_own_graph=False):
    entry = log.accept(kind, job_id, has_own_graph=has_own_graph)
    assert log.advance().entry is entry
    return entry


def trained_log():
    log = Log()
    log.succeed(started(log, Kind.TRAINING, "first", has_own_graph=True))
    log.advance()
    return log


def test_freeing_a_pin_on_a_model_that_has_yet_to_catch_up_loses_no_change():
    log = trained_log()
    retrain, update = started(log, Kind.TRAINING, "retrain"), started(log, Kind.UPDATE, "update")
    log.succeed(update)
    log.succeed(retrain)
    log.add_catch_up(log.advance(), "catch-up")

    log.pin("retrain")
    assert (log.advance(), log.head_job) == (None, "retrain")
    log.unpin()
    assert log.head_job == "update"
    assert log.advance() == CatchUp(retrain, [update.number])


def test_deleting_the_head_falls_back_to_a_change_that_was_accepted_before_its_catch_up():
    log = trained_log()
    retrain, missed = started(log, Kind.TRAINING, "retrain"), started(log, Kind.UPDATE, "missed")
    later = [log.accept(Kind.UPDATE, job_id, has_own_graph=False) for job_id in ("kept", "deleted")]
    log.succeed(retrain)
    log.succeed(missed)
    log.succeed(log.add_catch_up(log.advance(), "catch-up"))
    for entry in later:
        assert log.advance().entry is entry
        log.succeed(entry)
    log.delete(later[-1], may_serve=lambda _: True)
    assert log.head_job == "kept"


def test_a_retrain_does_not_wait_for_ever_behind_one_that_a_pin_has_rolled_back():
    log = trained_log()
    log.succeed(started(log, Kind.UPDATE, "update"))
    rolled_back = started(log, Kind.TRAINING, "rolled back")
    waiting = log.accept(Kind.TRAINING, "waiting", has_own_graph=False)
    log.pin("first")
    log.succeed(rolled_back)
    assert log.advance().entry is waiting


def test_a_pin_is_not_undone_under_an_upload_that_was_accepted_since():
    """The upload may hold nodes that the pin has restored."""
    log = trained_log()
    log.succeed(started(log, Kind.UPDATE, "forget"))
    log.pin("first")
    started(log, Kind.TRAINING, "upload", has_own_graph=True)
    log.unpin()
    assert log.head_job == "first"


def test_a_retrain_does_not_take_over_from_an_upload_that_a_pin_has_brought_back():
    log = trained_log()
    log.succeed(started(log, Kind.TRAINING, "upload", has_own_graph=True))
    log.advance()
    log.pin("first")
    retrain = started(log, Kind.TRAINING, "retrain")
    log.pin("upload")
    log.succeed(retrain)
    assert (log.advance(), log.head_job) == (None, "upload")


def test_a_retrain_of_a_deleted_job_does_not_undo_a_rollback():
    log = trained_log()
    log.succeed(mistake := started(log, Kind.UPDATE, "mistake"))
    retrain = started(log, Kind.TRAINING, "retrain")
    log.pin("first")
    log.delete(mistake, may_serve=lambda _: True)
    log.succeed(retrain)
    assert (log.advance(), log.head_job) == (None, "first")


def test_an_upload_does_not_pass_over_a_forget_that_a_pin_has_brought_back():
    log = trained_log()
    log.succeed(started(log, Kind.UPDATE, "forget"))
    log.pin("first")
    upload = started(log, Kind.TRAINING, "upload", has_own_graph=True)
    log.pin("forget")
    log.succeed(upload)
    assert (log.advance(), log.head_job, log.rolled_back()) == (None, "upload", set())
