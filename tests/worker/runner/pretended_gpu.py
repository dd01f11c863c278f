"""Run at the start of every process of a service, as `sitecustomize`, so that torch seems to have a GPU.

Like the real one, its driver opens when a library asks about it, and is then of no use in a forked process. What is
sent to the card is computed on the CPU. Its state is read from the file that `PRETENDED_GPU` names.
"""

import importlib.abc
import importlib.util
import json
import os
import sys
from pathlib import Path

CARD = Path(os.environ["PRETENDED_GPU"])
opened_in = []


def is_visible():
    return os.environ.get("CUDA_VISIBLE_DEVICES") != ""


def use_card(*_):
    """The card's state, after noting which process asked."""
    if opened_in and opened_in[0] != os.getpid():
        raise RuntimeError("CUDA error: initialization error")
    state = json.loads(CARD.read_text())
    if "error" in state:
        raise RuntimeError(state["error"])
    CARD.with_name(f"context-{os.getpid()}").touch()
    return state


def patch_torch(torch):
    opened_in.append(os.getpid())
    torch.cuda.is_available = is_visible
    torch.cuda.device_count = lambda: int(is_visible())
    torch.cuda.set_device = use_card
    torch.cuda.mem_get_info = lambda *_: tuple(use_card()["memory"])


def patch_model(stencil):
    stencil.resolve_device = lambda _: stencil.CPU


def patch_admission(admission):
    admission._reserve = use_card


PATCHES = {
    "torch": patch_torch,
    "stencil_core.model.stencil": patch_model,
    "worker.tasks.shared.admission": patch_admission,
}


class PatchingFinder(importlib.abc.MetaPathFinder):
    def find_spec(self, name, path, target=None):
        patch = PATCHES.pop(name, None)
        if patch is None:
            return None
        spec = importlib.util.find_spec(name)
        PATCHES[name] = patch
        execute = spec.loader.exec_module

        def execute_and_patch(module):
            execute(module)
            patch(module)

        spec.loader.exec_module = execute_and_patch
        return spec


sys.meta_path.insert(0, PatchingFinder())
