"""Jobs that cannot succeed fail with the cause, and the worker takes the next."""

import os

import psutil
import pytest

from stencil_service.store.artifacts import attempt_key, graph_key
from tests.processes import is_alive, paused, wait_for
from tests.services import ENDLESS, Deployment, small_job

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="needs /dev/full and prlimit")


@pytest.fixture(scope="module")
def stack(tmp_path_factory, postgres, redis):
    folder = tmp_path_factory.mktemp("failures")
    settings = {"device": "cpu", "lease_seconds": 6, "max_attempts": 2}
    with Deployment(folder, postgres, redis, str(folder / "artifacts"), workers=0, **settings) as running:
        yield running


class OnlyWorker:
    """A start takes seconds, so a worker stays for the next test that asks for the same settings."""

    def __init__(self, stack):
        self._stack, self._process, self._settings = stack, None, None

    def start(self, **settings):
        if self._process is None or self._settings != settings or not is_alive(self._process.popen):
            self.stop()
            (self._process,) = self._stack.add_workers(1, **settings)
            self._settings = settings
        return self._process

    def stop(self):
        if self._process and is_alive(self._process.popen):
            self._process.popen.terminate()
            self._process.popen.wait(60)
        self._process = None


@pytest.fixture(scope="module")
def only_worker(stack):
    return OnlyWorker(stack)


@pytest.fixture
def start_worker(only_worker):
    return only_worker.start


@pytest.fixture
def no_worker_yet(only_worker):
    only_worker.stop()


def error_of(stack, job_id):
    job = stack.until_ended(job_id)
    assert job["status"] == "failed"
    assert stack.get(f"/jobs/{job_id}/embeddings").status_code == 409
    stack.train(small_job(20, preset="fast", steps=0))
    stack.settled_contents()
    assert not (stack.folder / "artifacts/jobs" / job_id).exists()
    return job["error"]


@pytest.fixture(scope="module", params=[False, pytest.param(True, marks=pytest.mark.long)], ids=["forked", "fresh"])
def is_fresh(request):
    return request.param


@pytest.mark.usefixtures("no_worker_yet")
def test_an_allocation_that_is_refused(stack, start_worker, is_fresh):
    worker = start_worker(fresh_processes=is_fresh)
    starter = "spawn_main" if is_fresh else "forkserver"
    process = next(child for child in worker.popen.children() if starter in " ".join(child.cmdline()))
    limit = process.memory_info().vms + 2**31 + os.cpu_count() * 2**27
    process.rlimit(psutil.RLIMIT_AS, (limit, psutil.RLIM_INFINITY))
    job_id = stack.submit(small_job(8000, batch_size=8000, walks=256, heads=32))
    assert "ran out of memory. Lower config.batch_size" in error_of(stack, job_id)
    assert stack.job(job_id)["attempts"] == 1


def test_a_training_process_that_is_killed_every_time(stack, start_worker, is_fresh):
    start_worker(fresh_processes=is_fresh)
    job_id = stack.submit(small_job(**ENDLESS))
    for attempt in 1, 2:
        stack.process_of(job_id, attempt).kill()
    assert "Gave up after attempt 2. The training process was killed" in error_of(stack, job_id)


@pytest.mark.usefixtures("no_worker_yet")
@pytest.mark.long
def test_a_waiting_process_that_was_killed_costs_no_attempt(stack, start_worker):
    worker = start_worker(fresh_processes=True)
    waiting = next(child for child in worker.popen.children() if "spawn_main" in " ".join(child.cmdline()))
    waiting.kill()
    wait_for(lambda: not is_alive(waiting))
    assert stack.job(stack.train(small_job()))["attempts"] == 1


@pytest.mark.long
def test_a_cancel_ends_a_fresh_process_and_none_outlives_its_worker(stack, start_worker):
    worker = start_worker(fresh_processes=True)
    job_id = stack.submit(small_job(**ENDLESS))
    stack.until_training(job_id)
    training, family = stack.process_of(job_id), worker.family()
    stack.post(f"/jobs/{job_id}/cancel").raise_for_status()
    wait_for(lambda: not is_alive(training))
    worker.popen.kill()
    wait_for(lambda: not any(map(is_alive, family)))
    assert stack.job(job_id)["status"] == "cancelled"


@pytest.mark.long
def test_the_limit_on_memory_holds_in_a_fresh_process(stack, start_worker):
    start_worker(fresh_processes=True, max_job_memory_bytes="1GiB")
    hungry = stack.submit(small_job(8000, batch_size=8000, **ENDLESS))
    assert "STENCIL_MAX_JOB_MEMORY_BYTES" in error_of(stack, hungry)


def test_the_limits_on_memory_and_time(stack, start_worker):
    start_worker(fresh_processes=False, max_job_memory_bytes="1GiB", max_job_seconds=15)
    hungry = stack.submit(small_job(8000, batch_size=8000, **ENDLESS))
    assert "STENCIL_MAX_JOB_MEMORY_BYTES" in error_of(stack, hungry)
    assert "STENCIL_MAX_JOB_SECONDS" in error_of(stack, stack.submit(small_job(**ENDLESS)))


@pytest.mark.usefixtures("no_worker_yet")
def test_an_artifact_store_that_is_full(stack, start_worker):
    job_id = stack.submit(small_job())
    assert stack.job(job_id)["progress"]["waiting_for"] == "a worker to be free; none online"
    path = stack.folder / "artifacts" / attempt_key("job", job_id, 1, "model.npz")
    path.parent.mkdir(parents=True)
    path.symlink_to("/dev/full")
    start_worker(max_attempts=1)
    assert "artifact store: No space left on device" in error_of(stack, job_id)


def test_an_artifact_store_that_is_away_costs_no_attempt(stack, start_worker):
    worker, folder = start_worker(checkpoint_seconds=0.1), stack.folder / "artifacts"
    stack.until_training(job_id := stack.submit(small_job(steps=300)))
    with paused(worker):
        away = folder.rename(stack.folder / "away")
        folder.touch()  # so that it can be neither read nor made anew
    wait_for(lambda: "Could not write" in worker.output().partition(f"job={job_id} attempt=1 Now storing")[2])
    assert stack.post("/jobs", json=small_job()).status_code == 503
    folder.unlink()
    away.rename(folder)
    assert [stack.until_ended(job_id)[key] for key in ("status", "attempts")] == ["succeeded", 1]


@pytest.mark.usefixtures("no_worker_yet")
def test_a_graph_file_that_is_lost_or_damaged(stack, start_worker):
    jobs = {state: stack.job(stack.submit(small_job())) for state in ("missing", "damaged")}
    keys = {state: graph_key(job["graph_id"]) for state, job in jobs.items()}
    (stack.folder / "artifacts" / keys["missing"]).unlink()
    (stack.folder / "artifacts" / keys["damaged"]).write_text("?")
    for job in jobs.values():
        assert stack.post("/jobs", json={"graph_id": job["graph_id"], "metapaths": ["PAP"]}).status_code == 409
    start_worker()
    for state, job in jobs.items():
        assert f"{keys[state]} is {state}" in error_of(stack, job["id"])


def test_a_job_for_a_gpu_waits_for_one_and_holds_up_no_other(stack, start_worker, redis):
    start_worker()
    job_id = stack.submit(small_job(device="cuda"))
    stack.train(small_job())
    job = stack.job(job_id)
    assert (job["status"], job["progress"]["waiting_for"]) == ("queued", "a GPU (cuda) worker to be free; none online")
    assert redis.connect(stack.settings["broker_url"]).llen("stencil.gpu") == 1


def test_a_job_past_its_memory_budget_goes_to_the_scratch_disk_and_leaves_nothing(stack, start_worker, tmp_path):
    start_worker(memory_budget_bytes=1, scratch_dir=tmp_path)
    job_id = stack.train(small_job(9000, preset="fast", steps=0))
    metrics = stack.get(f"/jobs/{job_id}/metrics").json()
    assert (metrics["scratch_disk_bytes"] > 0, metrics["micro_f1"] > 0.9, list(tmp_path.iterdir())) == (True, True, [])
