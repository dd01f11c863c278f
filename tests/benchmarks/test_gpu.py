import os
import subprocess
import sys
import time

import pytest

from benchmarks.gpu.card import BusyWatch, card_names
from benchmarks.gpu.check import Check
from benchmarks.gpu.deadline import Deadline, OutOfTimeError
from benchmarks.gpu.driver import Driver
from benchmarks.gpu.marked import marked_files
from benchmarks.gpu.rows import Bar, Row, Run
from benchmarks.service import Service

TWO_CARDS = """
import sys, time
if sys.argv[1] == "--query-gpu=name":
    print("NVIDIA H100\\nNVIDIA T4")
    sys.exit()
assert sys.argv[1:4] == ["--query-gpu=index,utilization.gpu", "--format=csv,noheader,nounits", "-lms"]
for percent in 20, 60:
    print(f"0, 3\\n2, [N/A]\\n1, {percent}")
time.sleep(60)
"""


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    def install(script):
        program = tmp_path / "nvidia-smi"
        program.write_text(f"#!{sys.executable}\n{script}")
        program.chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    return install


@pytest.mark.long
def test_the_small_form_passes_with_no_development_packages(pytestconfig):
    absent = ["benchmarks.peers", "implicit", "matplotlib", "pycleora"]
    script = f"import runpy, sys; sys.modules |= dict.fromkeys({absent}); "
    script += "runpy.run_module('benchmarks.gpu', run_name='__main__')"
    command = [sys.executable, "-c", script, "--small"]
    run = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    for step in "Train", "Resume", "Extend", "Update", "Labels", "Recommend":
        assert f"| {step}, " in run.stdout


def test_the_busy_share_is_the_mean_of_the_busiest_card(nvidia_smi):
    nvidia_smi(TWO_CARDS)
    assert card_names() == ["NVIDIA H100", "NVIDIA T4"]
    watch, start = BusyWatch(), time.monotonic()
    with watch.sampling(), Deadline(30).limit(30):
        while watch.share(start, time.monotonic()) != 0.4:
            time.sleep(0.01)
    assert watch.share(start - 1, start) is None


def test_a_driver_with_no_card_is_no_fault(nvidia_smi):
    nvidia_smi("print('No devices were found'); raise SystemExit(6)")
    assert card_names() == []


def test_a_broken_driver_is_a_fault(nvidia_smi):
    nvidia_smi("print('Driver/library version mismatch'); raise SystemExit(18)")
    check = Check(Deadline(60))
    check.find_cards()
    assert "version mismatch" in check.faults[0]


def test_a_card_that_a_job_does_not_use_is_a_fault(tmp_path):
    driver = Driver(Service(None, 0, tmp_path), has_card=True)
    driver._check_device({"config": {"device": "auto"}, "device": "cuda:0", "warnings": []})
    driver._check_device({"config": {"device": "cpu"}, "device": "cpu", "warnings": []})
    assert driver.faults == []
    driver._check_device({"config": {"device": "auto"}, "device": "cpu", "warnings": []})
    assert "has a card, but the job ran on cpu" in driver.faults[0]


@pytest.mark.parametrize(
    ("own", "cpu", "faults"), [(0.9, 0.905, 0), (0.9, 0.92, 1), (0.92, 0.9, 1), (0.1, 0.1, 1), (float("nan"), 0.9, 2)]
)
def test_a_score_must_be_near_the_cpus_and_above_the_floor(own, cpu, faults):
    row = Row("Train", Bar("Micro-F1", tolerance=1, floor=50), Run(0, 1, own, "a"), Run(0, 1, cpu, "b"))
    assert len(row.faults()) == faults


def test_the_deadline_interrupts_one_step_and_refuses_the_next():
    deadline = Deadline(0.5)
    with pytest.raises(OutOfTimeError, match="deadline"), deadline.limit(60):
        time.sleep(60)
    with pytest.raises(OutOfTimeError, match="not begun"), deadline.limit(60):
        pass


def test_only_files_with_gpu_tests_are_collected():
    names = [path.name for path in marked_files()]
    assert "test_devices.py" in names
    assert "test_compose.py" not in names
