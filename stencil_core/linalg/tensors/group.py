"""The processes that share one fit, on `torch.distributed`. Outside `sharing`, each function here does nothing.

All run the same code, and must reach each collective in the same order. Only tensors pass between them, never pickles.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
import torch.distributed as dist
from torch import Tensor

from stencil_core.errors import ConfigError

LEADER = 0

_size = ContextVar("size", default=1)


@contextmanager
def sharing(workers: int) -> Iterator[None]:
    """Within it, work is divided among the default process group, unless there is to be one worker."""
    found = dist.get_world_size() if workers > 1 and dist.is_initialized() else 1
    if found != workers:
        raise ConfigError(
            f"config.workers is {workers}, but torch.distributed has {found}. Start as many processes, as torchrun "
            "does, and call init_process_group in each; or leave workers out."
        )
    token = _size.set(workers)
    try:
        yield
    finally:
        _size.reset(token)


def size() -> int:
    return _size.get()


def rank() -> int:
    return dist.get_rank() if size() > 1 else LEADER


def all_reduce(values: Tensor) -> Tensor:
    """The sum over the processes, which may be written over `values`."""
    if size() > 1 and values.numel():
        values = values.contiguous()
        dist.all_reduce(values)
    return values


def broadcast(values: Tensor, source: int = LEADER) -> Tensor:
    """One process's values, in place. Machines round differently, and may then pick another basis or another branch."""
    if size() > 1 and values.numel():
        values = values.contiguous()
        dist.broadcast(values, source)
    return values


def broadcast_number(value: float) -> float:
    return float(broadcast(torch.tensor([value], dtype=torch.float64)))


def broadcast_flag(flag: bool) -> bool:
    return broadcast_number(1.0 if flag else 0.0) == 1.0


def share_of(batch: Tensor) -> Tensor:
    """This process's rows of a batch. One that is smaller than the group is not divided."""
    if size() == 1 or len(batch) < size():
        return batch
    return batch[rank() :: size()]


def whole_batch(share: Tensor, count: int) -> Tensor:
    """What each process has made of its `share_of` so many rows.

    Only this one's rows have a gradient, which is scaled so that the group's mean is that of one process with them all.
    """
    if size() == 1 or count < size():
        return share
    own = slice(rank(), None, size())
    whole = share.new_zeros(count, *share.shape[1:], dtype=torch.float32)
    whole[own] = share.detach()
    all_reduce(whole)
    if share.requires_grad:
        whole[own] += size() * (share - share.detach())  # which is zero, but has a gradient
    return whole.to(share.dtype)
