import subprocess
import sys

SCRIPT = """
import sys
import worker.runner.preload
preloaded = set(sys.modules)

import torch
from stencil_core import Graph, Stencil
from stencil_core.graph.example import example_job
for preset in "default", "paper":
    Stencil(["PAP"], preset=preset, steps=2, device="cpu").fit(Graph.from_dict(example_job(40)["graph"])).embed()
torch.optim.AdamW([torch.zeros(1, requires_grad=True)]).step()
print(*set(sys.modules) - preloaded)
"""


def test_the_preload_leaves_training_little_to_import():
    ended = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    imported_late = ended.stdout.split()
    assert len(imported_late) < 10, imported_late
