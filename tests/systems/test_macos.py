"""Each difference of macOS, emulated on Linux. `make check-macos` runs a whole service so."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from worker.runner import devices
from worker.tasks import KINDS


def as_on_macos(script, *arguments):
    """In a process of its own, since the emulation cannot be undone."""
    path = os.pathsep.join([str(Path(__file__).parent / "macos"), *sys.path])
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True, timeout=120)


FILES_AND_MEMORY = """
import resource, sys
from pathlib import Path

import numpy as np
import psutil

from stencil_core.linalg.scratch import Scratch
from stencil_service.memory import give_way, limit_growth, memory_for_jobs, private_bytes
from stencil_service.processes import child, start_fork_server
from stencil_service.settings import Settings
from stencil_service.store.artifacts import Artifacts

settings = Settings(data_dir=Path(sys.argv[1]))
give_way()
assert memory_for_jobs(settings) == psutil.virtual_memory().total

# A child is not forked, and may open more than 256 files.
start_fork_server(settings)
with child("resource:getrlimit", resource.RLIMIT_NOFILE) as call:
    assert call.answer()[0] > 256

# An upload is kept with no O_TMPFILE and no /proc.
artifacts = Artifacts(settings)
with artifacts.unnamed_file() as upload:
    upload.write(b"rows")
    upload.seek(0)
    artifacts.copy_in("uploads/one", upload)
assert artifacts.local_path("uploads/one").read_bytes() == b"rows"

# The scratch file needs no `fallocate`, and does not count as memory.
limit_growth(2**25)
before = private_bytes(psutil.Process())
with Scratch(2**20, settings.data_dir) as scratch:
    kept, dropped = scratch.take(2**26, np.dtype("u1")), scratch.take(2**19, np.dtype("u1"))
    kept[:] = 1
    del dropped
    scratch.release()
    assert kept.all() and 0 < before and private_bytes(psutil.Process()) < before + 2**24

print("within the limit", flush=True)
hoard = np.ones(2**26, "u1")
import time; time.sleep(60)
"""


def test_children_files_and_memory_limits_work(tmp_path):
    ended = as_on_macos(FILES_AND_MEMORY, tmp_path)
    assert (ended.stdout, ended.returncode) == ("within the limit\n", -signal.SIGKILL), ended.stderr


TREES = """
import sys
import faiss
import numpy as np

from stencil_core.analysis.boosting import Trees
from stencil_core.errors import StencilError

inputs = np.arange(100.0).reshape(50, 2)
trees = Trees.fit(inputs, inputs[:, 0] > 50, np.ones(50), {"min_data_in_leaf": 1, "num_iterations": 30})
assert trees.predict(inputs[[0, -1]]).round().tolist() == [0, 1]
assert trees.predict(inputs, pred_contrib=True).shape == (50, 3) and trees.gains.sum() > 0
try:
    trees.predict(np.ones((1, 5)))
except StencilError as error:
    print(error)
assert len(trees.predict(inputs)) == 50 and "lightgbm" not in sys.modules
"""


def test_lightgbm_is_never_loaded_beside_another_openmp():
    ended = as_on_macos(TREES)
    assert ended.returncode == 0, ended.stderr
    assert "LightGBM failed with LightGBMError: The number of features" in ended.stdout


def test_an_index_is_built_in_a_process_with_no_torch(monkeypatch):
    kind = KINDS["worker.tasks.build_index"]
    start_bare = devices.bare_child
    monkeypatch.setattr(devices, "bare_child", lambda *call: call)
    function, _, module, _ = devices.TaskProcesses.start(SimpleNamespace(_settings=None), kind, None, is_for_gpu=False)
    needed = [function.partition(":")[0], module, "stencil_service.store.results.vectors.ivf"]
    with start_bare("builtins:eval", f"[*map(__import__, {needed})] and list(__import__('sys').modules)") as call:
        assert {"faiss", "torch", "lightgbm", "sklearn"} & set(call.answer()) == {"faiss"}


def test_a_worker_that_has_died_as_it_started_is_let_go(monkeypatch, tmp_path):
    from stencil_cli import serve

    def refuse(pid, number):
        os.kill(pid, number)
        raise PermissionError

    worker = subprocess.Popen(["sleep", "60"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    monkeypatch.setattr(serve, "_start_worker", lambda *_: worker)
    monkeypatch.setattr(os, "killpg", refuse)
    with serve.kept_worker(tmp_path):
        pass
    assert worker.poll() == -signal.SIGKILL
