"""A real `stencil serve` on a machine that seems to have a GPU."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.processes import is_alive, wait_for
from tests.services import STENCIL, LocalService, environment, few_labels, refusal, small_job

GB = 10**9
FREE = {"memory": [10 * GB, 10 * GB]}
BROKEN = {"error": "CUDA error: no kernel image is available for execution on the device"}


class Card:
    def __init__(self, folder):
        self.folder = folder

    def set(self, state):
        (self.folder / "next.json").write_text(json.dumps(state))
        (self.folder / "next.json").replace(self.folder / "card.json")

    def users(self):
        """The processes that have ever opened it."""
        return {int(path.name.removeprefix("context-")) for path in self.folder.glob("context-*")}


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    folder = tmp_path_factory.mktemp("card")
    shutil.copy(Path(__file__).with_name("pretended_gpu.py"), folder / "sitecustomize.py")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        patch.setenv("PRETENDED_GPU", str(folder / "card.json"))
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        yield Card(folder)


@pytest.fixture(scope="module")
def stack(card, tmp_path_factory):
    card.set(FREE)
    with LocalService(tmp_path_factory.mktemp("gpu"), device="auto") as running:
        yield running


def quick_job(**config):
    return few_labels(small_job(preset="fast", steps=0, **config))


def process_of(stack, job_id):
    return int(re.findall(rf"job={job_id} attempt=1 runs in process (\d+)", stack.process.output())[-1])


def test_a_job_takes_the_process_that_waited_and_only_gpu_work_opens_the_card(stack, card):
    (waiting,) = card.users()
    job_id = stack.train(small_job(150))  # which has labels enough for a predictor
    assert (stack.job(job_id)["device"], process_of(stack, job_id)) == ("cuda", waiting)
    stack.until_ready(job_id)
    assert stack.job(stack.train(quick_job(device="cpu")))["device"] == "cpu"
    edge = {"source_type": "paper", "target_type": "author", "source": ["p0"], "target": ["newcomer"]}
    extension = stack.post(f"/jobs/{job_id}/extend", json={"graph": {"edges": [edge]}}).raise_for_status().json()
    assert stack.until_ended(extension["id"])["status"] == "succeeded"

    (next_waiting,) = wait_for(lambda: card.users() - {waiting})
    assert is_alive(psutil.Process(next_waiting))
    assert not psutil.pid_exists(waiting)


def test_a_job_waits_for_memory_on_the_card_and_says_so(stack, card):
    card.set({"memory": [0, 10 * GB]})
    job_id = stack.submit(quick_job())
    stack.until(job_id, lambda job: job["progress"]["waiting_for"] == "memory on its GPU")
    card.set(FREE)
    job = stack.until_ended(job_id)
    assert (job["status"], job["device"], job["attempts"]) == ("succeeded", "cuda", 1)


def test_a_job_too_large_for_the_card_moves_to_the_cpu_unless_it_asked_for_a_gpu(stack, card):
    card.set({"memory": [GB // 10, GB // 10]})
    moved = stack.job(stack.train(quick_job()))
    assert (moved["device"], moved["attempts"]) == ("cpu", 1)
    assert any("on the CPU" in warning and "which has 0.1 GB" in warning for warning in moved["warnings"])
    assert process_of(stack, moved["id"]) not in card.users()
    refused = stack.until_ended(stack.submit(quick_job(device="cuda")))
    assert (refused["status"], refused["attempts"]) == ("failed", 1)
    assert "which has 0.1 GB" in refused["error"]


def test_the_estimate_is_for_the_device_that_the_job_would_get(stack):
    on_gpu = stack.post("/jobs/estimate", json=small_job()).json()
    on_cpu = stack.post("/jobs/estimate", json=small_job(device="cpu")).json()
    assert (on_gpu["device"], on_cpu["device"], on_cpu["device_memory_bytes"]) == ("cuda", "cpu", None)
    assert 0 < on_gpu["device_memory_bytes"] < GB
    huge = stack.post("/jobs/estimate", json=small_job(9000, batch_size=8000, walks=256, dimensions=2048)).json()
    assert any("the largest online has 10.0 GB" in warning for warning in huge["warnings"])


@pytest.mark.long
def test_a_broken_gpu_leaves_an_automatic_service_on_the_cpu_and_everything_says_why(card, tmp_path):
    card.set(BROKEN)
    with LocalService(tmp_path, device="auto") as service:
        job = service.job(service.train(quick_job()))
        doctor = subprocess.run([STENCIL, "doctor"], env=environment(service.settings), capture_output=True, text=True)
        assert (job["device"], doctor.returncode) == ("cpu", 0)
        for text in " ".join(job["warnings"]), service.process.output(), doctor.stdout:
            assert "no kernel image" in text
            assert "driver" not in text


@pytest.mark.long
def test_a_broken_gpu_that_was_asked_for_is_refused(card, tmp_path):
    card.set(BROKEN)
    message = refusal("serve", "--port", 0, "--data-dir", tmp_path, device="cuda")
    assert "STENCIL_DEVICE cannot be used. A small fit on cuda failed" in message
