"""Opens a worker's device in a fresh process, and says what is wrong with a GPU that cannot be used."""

import os
import re
import warnings
from importlib import import_module
from pathlib import Path

import torch

from stencil_core import ConfigError, Graph
from stencil_core.graph.example import example_job
from stencil_core.model.devices import resolve_device
from stencil_service.memory import give_way
from stencil_service.settings import Settings
from worker.runner.devices import Device

# By the words of CUDA's and torch's errors. Many others name the driver too, which then only passed them on.
_MENDS = {
    "driver on your system is too old|driver version is insufficient|unsupported display driver"
    "|forward compatibility was attempted|unsupported toolchain": "Update the NVIDIA driver.",
    "Found no NVIDIA driver": "Install the NVIDIA driver, or in a container the NVIDIA Container Toolkit.",
    "no kernel image|not compiled with CUDA": "Install a torch that is built for this GPU.",
    "out of memory|ALLOC_FAILED|busy or unavailable": "Another program holds the GPU, which nvidia-smi shows. Free it.",
}
_LONGEST_CAUSE = 300


def open_device(settings: Settings) -> Device:
    """Do all that a job would wait for: the imports, the CUDA context, and the first call of each of its libraries."""
    give_way()  # first, since the threads that torch starts keep the priority that they find
    name = _listed_device(settings.device)
    if name == "cpu" and not settings.fresh_processes:
        return Device()
    for module in "stencil_service.preload", *settings.store_modules, "worker.runner.preload":
        import_module(module)
    return try_device(name)


def try_device(name: str) -> Device:
    """torch lists a GPU that it was not built for, or that is full. Only work shows that."""
    from stencil_core.model.stencil import Stencil  # only now, since a machine with no GPU never gets here

    example = example_job(60)
    try:
        if name != "cpu":
            torch.cuda.set_device(torch.device(name).index or 0)  # or a second context would open on card 0
        Stencil(example["metapaths"], steps=2, device=name).fit(Graph.from_dict(example["graph"])).embed()
        if name == "cpu":
            return Device()
        torch.cuda.empty_cache()
        return Device(name, memory_bytes=torch.cuda.mem_get_info()[1])
    except Exception as error:
        raise ConfigError(f"A small fit on {name} failed with {describe_fault(error)}") from error


def describe_fault(error: BaseException) -> str:
    """The error's own words, and the mend where they tell it."""
    error = error.__cause__ or error
    first_line = str(error).strip().partition("\n")[0]
    words = f"{type(error).__name__}: {first_line[:_LONGEST_CAUSE].rstrip('.')}."
    for pattern, mend in _MENDS.items():
        if re.search(pattern, first_line):
            return f"{words} {mend}"
    return words


def _listed_device(asked: str) -> str:
    if asked == "cpu":
        return asked
    # Where CUDA does not start, torch only warns, and counts no device.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        is_available = torch.cuda.is_available()
    if caught and not is_available:
        raise ConfigError(f"CUDA did not start. {describe_fault(UserWarning(caught[0].message))}")
    name = str(resolve_device(asked))
    if name == "cpu" and _has_visible_card():
        if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
            raise ConfigError(f"torch {torch.__version__} is built for the CPU alone. Install a build for CUDA.")
        raise ConfigError("There is an NVIDIA card, but CUDA finds no device. See what nvidia-smi says.")
    return name


def _has_visible_card() -> bool:
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and any(Path("/dev").glob("nvidia[0-9]*"))
