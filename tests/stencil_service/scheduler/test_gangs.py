from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select, update

from stencil_service.jobs.waits import waiting_for
from stencil_service.scheduler import gangs, leases
from stencil_service.scheduler.workers import record_heartbeat
from stencil_service.store.jobs import get_job
from stencil_service.store.models import Job, Worker


@pytest.fixture
def online(store):
    def add(*workers, device="cpu"):
        for worker in workers:
            record_heartbeat(store, worker, device, 2**30)

    return add


@pytest.fixture
def shared(store, queue):
    def add(workers=2, **options):
        change(store, update(Job).where(Job.id == queue(**options)).values(workers=workers))
        with store.database.read() as session:
            return session.scalar(select(Job.id).order_by(Job.number.desc()).limit(1))

    return add


def change(store, statement):
    with store.database.write() as session:
        session.execute(statement)


def next_job(store):
    with store.database.read() as session:
        return session.scalar(select(leases.next_queued(store, Job, gangs.has_workers_enough(store))))


def waits_for(store, job_id):
    with store.database.read() as session:
        return waiting_for(store, session, [get_job(session, job_id)])[0]


def test_of_two_jobs_that_want_the_same_workers_one_gets_them_all(store, online, shared):
    online(*"abc")
    jobs = [shared(), shared()]
    with ThreadPoolExecutor(3) as pool:
        claims = pool.map(lambda pair: gangs.claim_job(store, *pair), zip([*jobs, jobs[0]], "abc", strict=True))
    (lease,) = filter(None, claims)
    (helping,) = filter(None, (gangs.lease_to_help(store, worker) for worker in "abc"))
    assert (helping.task_id, helping.rank, helping.size, lease.size) == (lease.task_id, 1, 2, 2)
    leases.succeed(store, lease)
    assert gangs.claim_job(store, next_job(store), "a").size == 2


def test_a_helper_takes_no_job_of_its_own_until_it_has_helped(store, online, shared, queue):
    online(*"ab")
    gangs.claim_job(store, shared(), "a")
    assert gangs.claim_job(store, other := queue(), "b") is None
    gangs.stop_helping(store, gangs.lease_to_help(store, "b"))
    assert gangs.claim_job(store, other, "b")


def test_a_job_keeps_its_turn_while_its_workers_are_busy(store, online, shared, queue):
    online(*"ab")
    gangs.claim_job(store, queue(), "a")
    waiting, _ = shared(), queue()
    assert (gangs.claim_job(store, waiting, "b"), next_job(store)) == (None, waiting)
    assert waits_for(store, waiting) == "2 workers to be free; 2 online"


@pytest.mark.parametrize("needs_gpu", [False, True])
def test_a_job_with_too_few_workers_says_so_and_holds_up_no_other(store, online, shared, queue, needs_gpu):
    online("a", device="cuda")
    online(*["b"] * needs_gpu)
    waiting, later = shared(needs_gpu=needs_gpu), queue()
    assert (gangs.claim_job(store, waiting, "a"), next_job(store)) == (None, later)
    assert waits_for(store, waiting).endswith("1 online. Start more, or submit it with a lower config.workers")


def test_a_job_waits_out_a_dead_helper_and_goes_on_with_fewer(store, online, shared):
    online(*"ab")
    leases.let_go(store, lease := gangs.claim_job(store, job_id := shared(), "a"), gangs.LOST_WORKER)
    change(store, update(Worker).values(seen=Worker.seen - 1))
    change(store, update(Job).values(not_before=store.database.now))
    assert (gangs.claim_job(store, job_id, "a"), gangs.lacks_a_helper(store, lease)) == (None, False)
    change(store, update(Worker).where(Worker.id == "b").values(seen=0))
    assert (gangs.lacks_a_helper(store, lease), gangs.claim_job(store, job_id, "a").size) == (True, 1)


def test_a_helper_does_not_keep_a_dead_leaders_lease(store, online, shared):
    online(*"ab")
    gangs.claim_job(store, job_id := shared(), "a")
    change(store, update(Job).values(lease_ends=1))
    leases.renew(store, gangs.lease_to_help(store, "b"))
    with store.database.read() as session:
        assert get_job(session, job_id).lease_ends == 1
