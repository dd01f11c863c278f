"""Whatever breaks, an accepted job ends exactly once: with whole results, or with a clear error."""

import io
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import numpy as np
import psycopg
import pytest

from app.http.parsing import LARGE_QUERIES_AT_ONCE
from stencil_service.scheduler.broker import ANY_QUEUE
from tests.processes import free_port, is_alive, paused, wait_for
from tests.servers import Postgres, Redis
from tests.services import ENDLESS, Deployment, small_job

LONG = small_job(steps=250, device="cpu")


@pytest.fixture(scope="module")
def database():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def broker():
    with Redis() as server:
        yield server


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, database, broker, object_store):
    folder, bucket = tmp_path_factory.mktemp("faults"), object_store.new_bucket()
    with Deployment(folder, database, broker, bucket, workers=2, lease_seconds=6, checkpoint_seconds=0.2) as running:
        yield running


@pytest.fixture(scope="module")
def expected(deployment):
    """The vectors and the stored things of a run in which nothing broke."""
    job_id = deployment.train(LONG)
    outcome = deployment.export(job_id), deployment.settled_contents()
    deployment.delete(f"/jobs/{job_id}")
    return outcome


@pytest.fixture
def stack(deployment, expected):
    """Two workers and no jobs. Once a test's jobs are deleted, nothing of them may be left."""
    deployment.workers = [worker for worker in deployment.workers if is_alive(worker.popen)]
    deployment.workers += deployment.add_workers(2 - len(deployment.workers))
    yield deployment
    for job in deployment.get("/jobs").json()["jobs"]:
        deployment.delete(f"/jobs/{job['id']}").raise_for_status()
    assert deployment.settled_contents() == {}


@pytest.fixture
def ends_whole(stack, expected):
    def check(job_id):
        job = stack.until_ended(job_id)
        assert job["status"] == "succeeded", job["error"]
        assert (stack.export(job_id), stack.settled_contents()) == expected
        return job | stack.get(f"/jobs/{job_id}/metrics").json()

    return check


@contextmanager
def nodes_locked(stack):
    """Holds a worker in the middle of writing its results. Gives a test of whether one has got there."""
    with psycopg.connect(stack.settings["database_url"]) as connection:
        connection.execute("LOCK TABLE node_blocks IN SHARE MODE")
        waiting = "SELECT count(*) FROM pg_locks WHERE relation = 'node_blocks'::regclass AND NOT granted"
        yield lambda: connection.execute(waiting).fetchone()[0]


def test_a_worker_killed_in_training_is_resumed_by_another(stack, ends_whole):
    job_id = stack.submit_until_checkpoint(LONG)
    worker = stack.holder(job_id)
    family = worker.family()
    worker.popen.kill()
    job = ends_whole(job_id)
    assert (job["attempts"], 0 < job["resumed_from_step"] < 250) == (2, True)
    assert not any(map(is_alive, family))


@pytest.mark.long
def test_a_worker_killed_while_it_fits_a_predictor_or_a_recommender_is_replaced(stack):
    job_id = stack.submit(small_job(150, preset="fast", steps=0) | {"predict": "author-paper"})
    stack.until(job_id, lambda job: job["progress"]["phase"] == "ranking")
    stack.holder(job_id).kill()
    stack.workers += stack.add_workers(1)
    with psycopg.connect(stack.settings["database_url"]) as connection:
        connection.execute("LOCK TABLE predictions IN SHARE MODE")  # so that the fit cannot end before the kill
        assert stack.until_ended(job_id)["attempts"] == 2
        claim = f"predictor={connection.execute('SELECT id FROM predictors').fetchone()[0]} attempt=1 claimed"
        wait_for(lambda: next((worker for worker in stack.workers if claim in worker.output()), None)).kill()
        assert stack.get("/classify/p0", params={"job": job_id}).json()["model"] == "linear"
    stack.until_ready(job_id)
    label_set = stack.get(f"/jobs/{job_id}/labels/graph").json()
    assert "network" in label_set["blend"]
    assert stack.get("/classify/p0", params={"job": job_id}).json()["model"] == label_set["model"]
    assert stack.get("/recommend/Author 1", params={"job": job_id}).json()["basis"] == "links"


@pytest.mark.long
def test_a_worker_killed_while_it_writes_results_serves_none_of_them(stack, ends_whole):
    with nodes_locked(stack) as is_writing:
        job_id = stack.submit(LONG)
        wait_for(is_writing)
        assert stack.contents()["segments"] == 1
        stack.until(job_id, lambda job: job["progress"]["phase"] == "storing")
        stack.holder(job_id).kill()
    assert stack.get("/embeddings/p0", params={"job": job_id}).status_code == 409
    job = ends_whole(job_id)
    assert (job["attempts"], job["resumed_from_step"]) == (2, 250)


@pytest.mark.parametrize("phase", [pytest.param("training", marks=pytest.mark.long), "storing"])
def test_the_late_writes_of_a_paused_worker_are_refused(stack, ends_whole, phase):
    with nodes_locked(stack) as is_writing:
        job_id = stack.submit_until_checkpoint(LONG)
        if phase == "storing":
            wait_for(is_writing)
            stack.until(job_id, lambda job: job["progress"]["phase"] == "storing")
        (worker := stack.holder(job_id)).signal_family(signal.SIGSTOP)
    with paused(worker):
        finished = stack.until_ended(job_id)
    wait_for(lambda: f"job={job_id} attempt=1 ended" in worker.output())
    assert ends_whole(job_id)["attempts"] == 2
    assert stack.job(job_id) == finished


def test_a_worker_that_is_told_to_stop_hands_its_job_over(stack, ends_whole):
    job_id = stack.submit_until_checkpoint(LONG)
    worker = stack.holder(job_id)
    worker.popen.terminate()
    assert worker.popen.wait(60) == 0
    assert ends_whole(job_id)["attempts"] == 2
    assert not any(f"job={job_id} attempt=1 was lost" in other.output() for other in stack.workers)


def test_a_job_is_accepted_while_redis_is_down(stack, broker, ends_whole):
    broker.stop()
    try:
        job_id, ready = stack.submit(LONG), stack.get("/ready")
    finally:
        broker.start()
    assert (ready.status_code, ready.json()["checks"]["database"]) == (503, "ok")
    assert "not answering" in ready.json()["checks"]["broker"]
    assert ends_whole(job_id)["attempts"] == 1


@pytest.mark.long
def test_workers_go_on_when_redis_is_down_as_their_jobs_end(stack, broker, ends_whole):
    jobs = [stack.submit(LONG) for _ in stack.workers]
    for job_id in jobs:
        stack.until_training(job_id)
    broker.stop()
    try:
        jobs.append(stack.submit(small_job()))
        assert {stack.until_ended(job_id)["status"] for job_id in jobs} == {"succeeded"}
    finally:
        broker.start()
    for job_id in jobs:
        stack.delete(f"/jobs/{job_id}").raise_for_status()
    assert ends_whole(stack.submit(LONG))["attempts"] == 1


def test_a_job_outlives_a_flush_of_redis(stack, broker, ends_whole):
    redis = broker.connect(stack.settings["broker_url"])
    with paused(*stack.workers):
        wait_for(lambda: redis.info()["blocked_clients"] == 0)
        job_id = stack.submit(LONG)
        wait_for(lambda: redis.llen(ANY_QUEUE))
        redis.flushall()
    assert ends_whole(job_id)["attempts"] == 1


def test_a_message_that_comes_again_does_nothing(stack, broker, ends_whole):
    job_id = stack.submit(LONG)
    with stack.store() as store:
        for wait in stack.job, stack.until_training, stack.until_ended:
            wait(job_id)
            assert store.broker.announce(job_id, needs_gpu=False)
    wait_for(lambda: not broker.connect(stack.settings["broker_url"]).llen(ANY_QUEUE))
    assert ends_whole(job_id)["attempts"] == 1


def test_a_job_that_finishes_while_postgres_is_down_past_its_lease_loses_nothing(stack, database, ends_whole):
    job_id = stack.submit_until_checkpoint(LONG)
    database.stop()
    try:
        wait_for(lambda: f"job={job_id} attempt=1 Now storing" in stack.holder(job_id).output())
        time.sleep(stack.settings["lease_seconds"])
        replies = [stack.get(path) for path in ("/jobs", "/embeddings/p0", "/ready")]
        replies += [stack.post("/jobs", json=LONG), stack.get("/health"), stack.get("/metrics")]
    finally:
        database.start()
    assert [reply.status_code for reply in replies] == [503, 503, 503, 503, 200, 200]
    assert "stencil_database_up 0.0" in replies[-1].text
    assert ends_whole(job_id)["attempts"] == 1
    assert all(is_alive(worker.popen) for worker in stack.workers)


def test_a_frozen_postgres_holds_no_request_and_costs_no_attempt(stack, database, ends_whole):
    api = stack.run("api", "--port", port := free_port(), database_timeout_seconds=1)
    api.wait_until(lambda: "startup complete" in api.output())
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
        assert client.get("/jobs").is_success  # so that it holds a connection
        job_id = stack.submit_until_checkpoint(LONG)
        with paused(database.process):
            assert client.get("/jobs").status_code == 503
            time.sleep(stack.settings["lease_seconds"])
        assert client.get("/jobs").status_code == 200
    api.kill()
    assert ends_whole(job_id)["attempts"] == 1


def test_clusters_pass_maps_that_are_under_way(stack):
    held, other = (stack.train(small_job(name=name)) for name in "ab")
    stack.settled_contents()
    maps = [f"/jobs/{held}/map?size={20 + number}" for number, _ in enumerate(stack.workers)]
    with psycopg.connect(stack.settings["database_url"]) as connection:
        (segment,) = connection.execute("SELECT min(id) FROM segments WHERE job_id = %s", [held]).fetchone()
        connection.execute(f"LOCK TABLE vectors.segment_{segment}")
        for path in maps:
            stack.post(path).raise_for_status()
        wait_for(lambda: {stack.get(path).json()["status"] for path in maps} == {"running"})
        wait_for(lambda: stack.post(f"/jobs/{other}/clusters").json()["status"] == "succeeded")
        assert {stack.get(path).json()["status"] for path in maps} == {"running"}


def test_large_batches_take_turns_and_small_queries_pass_them(stack):
    body = {"job": stack.train(small_job()), "nodes": [f"p{number}" for number in range(60)]}

    def waiting_in_the_api():
        """The workers' chores come to wait for the lock too, and do not count."""
        connection.execute("SELECT pg_stat_clear_snapshot()")
        waiting = connection.execute("SELECT client_port FROM pg_stat_activity WHERE wait_event = 'relation'")
        return len({port for (port,) in waiting} & {one.laddr.port for one in stack.api.popen.net_connections()})

    with ThreadPoolExecutor(24) as pool, psycopg.connect(stack.settings["database_url"]) as connection:
        connection.execute("LOCK TABLE segments")
        replies = [pool.submit(stack.post, "/neighbors", json=body) for _ in range(24)]
        wait_for(lambda: waiting_in_the_api() >= LARGE_QUERIES_AT_ONCE)
        assert all(stack.get("/names").is_success for _ in range(20))
        assert waiting_in_the_api() == LARGE_QUERIES_AT_ONCE < 8
    assert {reply.result().status_code for reply in replies} == {200}


@pytest.mark.long
def test_a_worker_with_another_artifact_store_touches_nothing(stack, ends_whole, tmp_path):
    (stray,) = stack.add_workers(1, artifacts_url=tmp_path)
    with paused(*stack.workers):
        job_id = stack.submit(LONG)
        stack.until(job_id, lambda job: job["progress"]["waiting_for"].endswith("none online"))
    assert ends_whole(job_id)["attempts"] == 1
    stray.kill()
    assert "the same STENCIL_ARTIFACTS_URL" in stray.output()
    assert "claimed" not in stray.output()


@pytest.mark.parametrize("route", ["POST /jobs/{}/cancel", "DELETE /jobs/{}"])
def test_stopping_a_job_in_training_frees_its_worker_and_its_files(stack, route):
    job_id = stack.submit_until_checkpoint(small_job(**ENDLESS))
    stack.client.request(*route.format(job_id).split()).raise_for_status()
    wait_for(lambda: f"job={job_id} attempt=1 ended" in stack.holder(job_id).output())
    assert stack.settled_contents() == ({"graphs": 1, "jobs": 1, "artifacts": 1} if "cancel" in route else {})


def test_one_idempotency_key_sent_to_two_apis_at_once_makes_one_job(stack, ends_whole):
    second = stack.run("api", "--port", port := free_port())
    second.wait_until(lambda: "startup complete" in second.output())

    def send(port):
        options = {"json": LONG, "headers": {"Idempotency-Key": "once"}, "timeout": 120, "trust_env": False}
        return httpx.post(f"http://127.0.0.1:{port}/jobs", **options).raise_for_status().json()["id"]

    with ThreadPoolExecutor(4) as pool:
        (job_id,) = set(pool.map(send, [stack.port, port] * 2))
    second.kill()
    assert ends_whole(job_id)["attempts"] == 1


def test_workers_share_the_queue_and_run_each_job_once(stack):
    jobs = [stack.submit(small_job(seed=seed, steps=60)) for seed in range(6)]
    assert [stack.until_ended(job_id)["attempts"] for job_id in jobs] == [1] * 6
    assert {np.load(io.BytesIO(stack.export(job, format="npz")))["vectors"].shape for job in jobs} == {(60, 64)}
    assert {stack.holder(job_id) for job_id in jobs} == set(stack.workers)


SHARED = small_job(steps=120, device="cpu", workers=2)


def test_two_jobs_for_both_workers_take_turns_and_store_what_one_worker_does(stack, expected):
    jobs = [
        stack.submit(small_job(device="cpu", workers=2) | options)
        for options in ({}, {"metapaths": None, "target": "paper"})
    ]
    too_many = stack.submit(small_job(workers=3))
    ended = [stack.until_ended(job_id) | stack.get(f"/jobs/{job_id}/metrics").json() for job_id in jobs]
    assert [(job["status"], job["attempts"], job["workers"]) for job in ended] == [("succeeded", 1, 2)] * 2
    assert "3 workers to be free; 2 online" in stack.job(too_many)["progress"]["waiting_for"]
    for job_id in jobs[1], too_many:
        stack.delete(f"/jobs/{job_id}").raise_for_status()
    assert stack.settled_contents() == expected[1]


@pytest.mark.parametrize("dying", ["claimed", "joined"], ids=["the leader", "the helper"])
def test_a_shared_job_outlives_either_worker(stack, expected, dying):
    job_id = stack.submit_until_checkpoint(SHARED)
    next(worker for worker in stack.workers if f"job={job_id} attempt=1 {dying}" in worker.output()).kill()
    job = stack.until_ended(job_id) | stack.get(f"/jobs/{job_id}/metrics").json()
    assert (job["status"], job["attempts"], job["resumed_from_step"] > 0) == ("succeeded", 2, True), job["error"]
    assert "went on with 1 of its 2" in job["warnings"][-1]
    assert stack.settled_contents() == expected[1]


def test_every_log_line_of_an_attempt_carries_the_job_id(stack):
    job_id = stack.train(small_job())
    lines = [line for line in stack.holder(job_id).output().splitlines() if "Now " in line]
    assert f"job={job_id} attempt=1 Now storing" in lines[-1]
    assert all("job=" in line for line in lines)
    assert f"job={job_id} accepted" in stack.api.output()
