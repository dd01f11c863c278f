import os
import signal

import pytest
import torch

from stencil_service.store.jobs import get_job
from tests.processes import free_port, is_alive, wait_for
from tests.services import ENDLESS, LocalService, add_users_modules, refusal, small_job


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """It runs beside modules of the user's own, which must not be taken for ours."""
    folder = tmp_path_factory.mktemp("serve")
    add_users_modules(folder)
    with LocalService(folder, checkpoint_seconds=0.1, max_attempts=2) as running:
        yield running


@pytest.fixture
def service(shared):
    """Each test leaves it running."""
    yield shared
    for job in shared.get("/jobs").json()["jobs"]:
        shared.delete(f"/jobs/{job['id']}").raise_for_status()


def serve_refusal(folder, port=None, **settings):
    return refusal("serve", "--port", port or free_port(), "--data-dir", folder, **settings)


@pytest.mark.long
def test_a_signal_stops_everything_and_costs_the_job_no_attempt(service):
    service.until_training(job_id := service.submit(small_job(**ENDLESS)))
    for attempt, number in enumerate([signal.SIGINT, signal.SIGTERM], 2):
        family = service.process.family()
        with service.client.stream("GET", f"/jobs/{job_id}/events"):
            os.killpg(service.process.popen.pid, number)
            assert service.process.popen.wait(60) == 0
        wait_for(lambda family=family: not any(map(is_alive, family)))
        assert "Traceback" not in service.process.output()
        assert service.start().until_training(job_id)["attempts"] == attempt
    with service.store() as store, store.database.read() as session:
        assert get_job(session, job_id).failed_attempts == 0


def test_after_kill_9_results_are_there_and_a_job_resumes_to_the_same_vectors(service):
    body = small_job(steps=300, device="cpu")
    unbroken = service.train(body)
    vectors = service.export(unbroken)
    broken = service.submit_until_checkpoint(body)
    family = service.process.family()
    service.process.popen.kill()
    wait_for(lambda: not any(map(is_alive, family)))
    service.start()
    assert service.export(unbroken) == vectors
    assert service.until_ended(broken)["attempts"] == 2
    assert service.get(f"/jobs/{broken}/metrics").json()["resumed_from_step"] > 0
    assert service.export(broken) == vectors


def test_a_killed_worker_is_replaced(service):
    service.until_training(job_id := service.submit(small_job(**ENDLESS)))
    (worker,) = (child for child in service.process.popen.children() if "worker.local" in child.cmdline())
    family = worker.children(recursive=True)
    worker.kill()
    wait_for(lambda: not any(map(is_alive, family)))
    assert service.until(job_id, lambda job: job["attempts"] == 2)["status"] == "running"


def test_a_folder_or_port_in_use_is_explained(service, tmp_path):
    assert "Another `stencil serve`" in serve_refusal(service.settings["data_dir"])
    assert "Try another --port" in serve_refusal(tmp_path / "other", service.port)


def test_a_bad_setting_is_named(tmp_path):
    assert "STENCIL_MAX_K" in serve_refusal(tmp_path, max_k="many")


@pytest.mark.long
def test_a_missing_gpu_is_explained(tmp_path):
    assert "CUDA devices" in serve_refusal(tmp_path, device=f"cuda:{torch.cuda.device_count()}")
