"""What a worker says of a GPU that it cannot use. The errors are in the words of CUDA and torch."""

import warnings

import pytest
import torch

from stencil_core import ConfigError
from stencil_service.settings import Settings
from worker.runner import gpu
from worker.runner.devices import Device

OLD_DRIVER = "CUDA initialization: The NVIDIA driver on your system is too old (found version 11040)."


def test_a_gpu_that_is_listed_but_cannot_work_is_refused(monkeypatch):
    assert gpu.try_device("cpu") == Device()
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 100)
    with pytest.raises(ConfigError, match="A small fit on cuda:99 failed"):
        gpu.try_device("cuda:99")


@pytest.mark.parametrize(
    ("words", "mend"),
    [
        (OLD_DRIVER, "Update the NVIDIA driver."),
        ("CUDA error: CUDA driver version is insufficient for CUDA runtime version", "Update the NVIDIA driver."),
        ("CUDA error: no kernel image is available for execution on the device", "built for this GPU."),
        ("CUDA error: out of memory\nCUDA kernel errors might be asynchronously reported", "Free it."),
        ("CUDA error: initialization error", "RuntimeError: CUDA error: initialization error."),
        ("CUDA driver error: unknown error", "RuntimeError: CUDA driver error: unknown error."),
    ],
)
def test_the_driver_is_blamed_only_when_it_is_at_fault(words, mend):
    assert gpu.describe_fault(RuntimeError(words)).endswith(mend)


def test_a_driver_that_torch_only_warns_of_is_reported(monkeypatch):
    def is_available():
        warnings.warn(OLD_DRIVER, stacklevel=1)
        return False

    monkeypatch.setattr(torch.cuda, "is_available", is_available)
    with pytest.raises(ConfigError, match=r"too old.*Update the NVIDIA driver"):
        gpu.open_device(Settings(device="auto"))


@pytest.mark.parametrize(("is_built", "cause"), [(False, "built for the CPU alone"), (True, "CUDA finds no device")])
def test_a_card_that_torch_does_not_list_is_reported(monkeypatch, is_built, cause):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: is_built)
    monkeypatch.setattr(gpu, "_has_visible_card", lambda: False)
    assert gpu.open_device(Settings(device="auto")) == Device()
    monkeypatch.setattr(gpu, "_has_visible_card", lambda: True)
    with pytest.raises(ConfigError, match=cause):
        gpu.open_device(Settings(device="auto"))
