"""Lets a task onto a GPU only once it holds the memory that it is expected to need.

The card itself keeps the account: a task allocates its whole need at once, and torch's cache keeps that for it. So
two tasks can never count on the same bytes, whichever workers or containers they belong to.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import torch

from stencil_core.graph.forecast.gpu import GpuMemory
from stencil_core.model.feature_store import streaming_features
from stencil_service.settings import Settings
from worker.runner.devices import GpuUnusableError
from worker.runner.gpu import describe_fault

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5
_USABLE_SHARE = 0.9  # of a card; the rest is for the CUDA contexts of this process and the waiting one
_FORECAST_MARGIN = 1.5  # a forecast may be too high, so a task that is only a little too large gets its chance


@contextmanager
def admitted(device: str, need: GpuMemory, settings: Settings, on_waiting: Callable[[], None]) -> Iterator[None]:
    """The block has its memory, and streams the features if it must. Otherwise this raises `GpuUnusableError`."""
    is_streamed = _wait_for_memory(device, need, settings, on_waiting)
    with streaming_features() if is_streamed else nullcontext():
        yield


def _wait_for_memory(device: str, need: GpuMemory, settings: Settings, on_waiting: Callable[[], None]) -> bool:
    deadline = time.monotonic() + settings.gpu_wait_seconds
    while True:
        is_streamed = _reserve_either(device, need)
        if is_streamed is not None:
            return is_streamed
        if time.monotonic() > deadline:
            raise GpuUnusableError(
                f"It needs about {need.streamed / 1e9:.1f} GB of {device}, and other work held too much of the card "
                f"for {settings.gpu_wait_seconds:g} seconds. Free the card, or raise STENCIL_GPU_WAIT_SECONDS."
            )
        on_waiting()
        time.sleep(_RETRY_SECONDS)


def _reserve_either(device: str, need: GpuMemory) -> bool | None:
    """Whether it was the streamed need that fitted; None if neither does for now."""
    try:
        torch.cuda.empty_cache()  # what this task has used and dropped would otherwise count against it
        free, total = torch.cuda.mem_get_info(device)
        usable = int(_USABLE_SHARE * total)
        if need.streamed > _FORECAST_MARGIN * usable:
            raise GpuUnusableError(
                f"It needs about {need.streamed / 1e9:.1f} GB of {device}, which has {total / 1e9:.1f} GB. "
                "Lower config.dimensions, use fewer metapaths, or use a larger GPU."
            )
        if need.whole <= min(free, usable):
            _reserve(device, need.whole)
            return False
        least = min(need.streamed, usable)
        if least <= free:
            _reserve(device, least)
            return need.streamed < need.whole
    except RuntimeError as error:
        # Another task may have been quicker; and on a full card, not even a context opens.
        if "out of memory" not in str(error):
            raise GpuUnusableError(f"{device} failed with {describe_fault(error)}") from error
    return None


def _reserve(device: str, size: int) -> None:
    torch.empty(size, dtype=torch.uint8, device=device)  # dropped at once, into the cache
    torch.cuda.reset_peak_memory_stats(device)
    logger.info("Reserved %.2f GB of %s", size / 1e9, device)
