"""Each change of a job's state, on both databases, with no worker in the way."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import literal, select, true

from stencil_core.graph.nodes import Nodes
from stencil_service.errors import ConflictError, NotFoundError
from stencil_service.jobs.ending import cancel_job, delete_job
from stencil_service.names.pins import pin_name
from stencil_service.names.queue import publishing
from stencil_service.names.removal import remove_superseded
from stencil_service.scheduler import leases
from stencil_service.scheduler.cleanup import run_cleanups
from stencil_service.scheduler.leases import LeaseLostError
from stencil_service.store.jobs import answering_job, get_job
from stencil_service.store.models import Job, Segment
from stencil_service.store.results.segments import write_segment


def job_of(store, job_id):
    with store.database.read() as session:
        return get_job(session, job_id)


def expire(store, lease):
    with leases.holding(store, lease) as job:
        job.lease_ends = 0
    leases.Reclaimer(store)()


def publish(store, lease):
    with publishing(store, lease, metrics={}):
        pass


WRITES = {
    "renew": leases.renew,
    "succeed": publish,
    "fail": lambda store, lease: leases.fail(store, lease, "late"),
    "segment": lambda store, lease: write_segment(store, lease, "paper", Nodes(["a"]), np.eye(1, 2, dtype="f4")),
}
LOSSES = {
    "taken over": lambda store, lease: (expire(store, lease), leases.claim(store, Job, lease.task_id, "other")),
    "cancelled": lambda store, lease: cancel_job(store, lease.task_id),
    "deleted": lambda store, lease: delete_job(store, lease.task_id),
}


def test_one_of_many_claims_wins(store, queue):
    job_id = queue()
    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda worker: leases.claim(store, Job, job_id, worker), "abcdef"))
    assert [lease.attempt for lease in claims if lease] == [1]


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_lease_writes_nothing(store, queue, loss):
    lease = leases.claim(store, Job, queue(), "worker")
    LOSSES[loss](store, lease)
    for write in WRITES.values():
        with pytest.raises(LeaseLostError):
            write(store, lease)


def test_a_live_lease_is_left_alone(store, queue):
    lease = leases.claim(store, Job, queue(), "worker")
    leases.Reclaimer(store)()
    assert job_of(store, lease.task_id).status == "running"


def test_after_a_freeze_of_the_database_workers_get_time_to_renew(store, queue, monkeypatch):
    alive, dead = (leases.claim(store, Job, queue(), worker) for worker in "ab")
    reclaim, seconds = leases.Reclaimer(store), store.settings.lease_seconds
    reclaim()

    def statuses_at(now):
        monkeypatch.setattr(type(store.database), "now", literal(now))
        reclaim()
        return [job_of(store, lease.task_id).status for lease in (alive, dead)]

    thaw = job_of(store, dead.task_id).lease_ends + seconds
    assert statuses_at(thaw) == ["running", "running"]
    leases.renew(store, alive)
    assert statuses_at(thaw + 0.6 * seconds) == ["running", "queued"]


def test_lost_attempts_are_capped(store, queue):
    job_id, statuses = queue(), []
    for _ in range(3):
        expire(store, leases.claim(store, Job, job_id, "worker"))
        statuses.append(job_of(store, job_id).status)
    assert statuses == ["queued", "queued", "failed"]


def test_a_shutdown_costs_no_attempt(store, queue):
    job_id = queue()
    for _ in range(4):
        leases.let_go(store, leases.claim(store, Job, job_id, "worker"), None)
    assert job_of(store, job_id).status == "queued"


def test_a_failed_attempt_puts_off_the_next(store, queue):
    leases.let_go(store, leases.claim(store, Job, job_id := queue(), "worker"), "The store is away.")
    assert (job_of(store, job_id).status, leases.claim(store, Job, job_id, "worker")) == ("queued", None)


def test_only_a_gpu_worker_is_offered_a_gpu_job(store, queue):
    for_gpu, for_any = queue(needs_gpu=True), queue()
    offers = select(*(leases.next_queued(store, Job, only) for only in (true(), ~Job.needs_gpu)))
    with store.database.read() as session:
        assert session.execute(offers).one() == (for_gpu, for_any)


def test_written_vectors_are_not_served_until_the_job_succeeds(store, queue):
    WRITES["segment"](store, lease := leases.claim(store, Job, queue(), "worker"))
    with store.database.read() as session, pytest.raises(ConflictError):
        answering_job(session, lease.task_id)


def test_writing_a_segment_again_replaces_it_until_it_is_published(store, queue):
    lease = leases.claim(store, Job, queue(), "worker")
    for write in "segment", "segment", "succeed":
        WRITES[write](store, lease)
    with pytest.raises(LeaseLostError):
        WRITES["segment"](store, lease)
    with store.database.read() as session:
        assert store.vectors.read(session, session.scalars(select(Segment)).one(), [0]).tolist() == [[1, 0]]


def test_a_name_keeps_its_newest_succeeded_jobs_and_the_pinned(store, queue):
    def ended(write, name="daily"):
        WRITES[write](store, leases.claim(store, Job, job_id := queue(name=name), "worker"))
        return job_id

    pinned, old, old_failure, waiting = ended("succeed"), ended("succeed"), ended("fail"), queue(name="daily")
    others = [ended("succeed", name) for name in ("other", None, None, None)]
    newest = [ended("succeed"), ended("succeed"), ended("fail"), ended("fail")]
    pin_name(store, "release", pinned)
    store.settings.keep_jobs_per_name = 2
    remove_superseded(store)
    run_cleanups(store)
    assert all(job_of(store, job_id) for job_id in (pinned, waiting, *others, *newest))
    for job_id in old, old_failure:
        with pytest.raises(NotFoundError):
            job_of(store, job_id)


@pytest.mark.parametrize(("names", "is_clear"), [([None, None], True), (["a", "a"], True), (["a", None], False)])
def test_the_latest_job_answers_by_default_only_if_all_have_one_name(store, queue, names, is_clear):
    jobs = list(map(queue, names))
    for job_id in jobs:
        publish(store, leases.claim(store, Job, job_id, "worker"))
    queue("unfinished")
    with store.database.read() as session:
        if is_clear:
            assert answering_job(session, None).id == jobs[-1]
        else:
            with pytest.raises(ConflictError, match="'a', and some with no name"):
                answering_job(session, None)
