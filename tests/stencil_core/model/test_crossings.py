"""Arrays on their way between the host and a device. This file runs on a bare GPU box, as test_devices.py does."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from stencil_core.archive import ALIGNMENT
from stencil_core.model.formats import tensors_in
from tests.stencil_core.models import CPU

ON_CUDA = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]


@pytest.mark.parametrize(
    "device", [pytest.param("simulated", marks=pytest.mark.long), pytest.param("cuda", marks=ON_CUDA)]
)
def test_the_library_works_on_a_second_device_as_on_the_cpu(pytestconfig, device):
    # In a process of its own, since torch cannot forget the simulated device.
    options = ["--disable-plugin-autoload", "-p", "no:cacheprovider", "-q", "--tb=short"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, Path(__file__).with_name("crossings.py")],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"STENCIL_TEST_DEVICE": device, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("is_aligned", [True, False])
def test_on_the_cpu_only_an_array_that_is_not_aligned_is_copied(is_aligned):
    memory = np.arange(ALIGNMENT, dtype=np.float32)
    first_aligned = -memory.ctypes.data % ALIGNMENT // memory.itemsize
    array = memory[first_aligned if is_aligned else first_aligned + 1 :]
    tensor = tensors_in({"key": array}, {"key": "attribute"}, CPU)["attribute"]
    assert np.shares_memory(tensor.numpy(), array) == is_aligned
    assert tensor.data_ptr() % ALIGNMENT == 0
    np.testing.assert_array_equal(tensor, array, strict=True)
