"""Turns on a GPU. A card's free memory is played by a list of readings; the last test takes a real one."""

import pytest
import torch

from stencil_core.graph.forecast.gpu import GpuMemory
from stencil_core.model.feature_store import fits
from stencil_service.settings import Settings
from worker.runner.devices import GpuUnusableError
from worker.tasks.shared import admission

GB = 10**9
CUDA = torch.device("cuda")


@pytest.fixture
def admit(monkeypatch):
    """Gives the gigabytes that were reserved, whether the features are streamed, and how often it waited."""

    def admit(whole, streamed, free, patience=60):
        readings, reserved, waits = list(free), [], []

        def read_memory(_):
            reading = readings.pop(0) if len(readings) > 1 else readings[0]
            if isinstance(reading, Exception):
                raise reading
            return reading * GB, 10 * GB

        monkeypatch.setattr(torch.cuda, "mem_get_info", read_memory)
        monkeypatch.setattr(torch.cuda, "memory_reserved", lambda _: 0)
        monkeypatch.setattr(torch.cuda, "memory_allocated", lambda _: 0)
        monkeypatch.setattr(admission, "_reserve", lambda _, size: reserved.append(size / GB))
        monkeypatch.setattr(admission, "_RETRY_SECONDS", 0)
        need = GpuMemory(whole * GB, streamed * GB)
        with admission.admitted("cuda", need, Settings(gpu_wait_seconds=patience), lambda: waits.append(1)):
            return reserved, not fits(1, CUDA), len(waits)

    return admit


def test_work_that_fits_reserves_its_need(admit):
    assert admit(4, 2, free=[8]) == ([4], False, 0)


def test_work_that_fits_only_without_its_features_streams_them(admit):
    assert admit(4, 2, free=[3]) == ([2], True, 0)


def test_work_waits_its_turn_even_if_no_context_opens(admit):
    assert admit(4, 2, free=[1, RuntimeError("CUDA error: out of memory"), 1, 9]) == ([4], False, 3)


def test_work_that_may_just_fit_gets_the_whole_card(admit):
    assert admit(11, 11, free=[8, 9.5]) == ([9], False, 1)


@pytest.mark.parametrize(
    ("need", "free", "cause"),
    [
        (30, 10, "needs about 30.0 GB of cuda, which has 10.0 GB"),
        (4, 1, "other work held too much of the card for 0 seconds"),
        (4, RuntimeError("CUDA error: unspecified launch failure"), "failed with RuntimeError: CUDA error: unspec"),
    ],
)
def test_work_that_cannot_get_on_fails_with_the_cause(admit, need, free, cause):
    with pytest.raises(GpuUnusableError, match=cause):
        admit(need, need, free=[free], patience=0)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_a_reservation_is_taken_from_the_card_and_serves_later_tensors():
    torch.cuda.empty_cache()
    before = torch.cuda.memory_reserved()
    with admission.admitted("cuda", GpuMemory(GB, GB), Settings(), lambda: None):
        reserved = torch.cuda.memory_reserved()
        torch.empty(GB // 2, dtype=torch.uint8, device="cuda")
        assert torch.cuda.memory_reserved() == reserved >= before + GB
