"""The nodes' features: on the device where they fit, and otherwise in pinned host memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor

from stencil_core.linalg.tensors.group import broadcast_flag
from stencil_core.linalg.tensors.memory import empty, product, row_blocks
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.linalg.tensors.sparse import SparseRows
from stencil_core.model.devices import CPU
from stencil_core.tuning import model as tuning

Values = TypeVar("Values", Tensor, SparseRows)

_are_streamed = ContextVar("are_streamed", default=False)


@contextmanager
def streaming_features() -> Iterator[None]:
    """Within it, features stay on the host, however much of the GPU is free."""
    token = _are_streamed.set(True)
    try:
        yield
    finally:
        _are_streamed.reset(token)


def fits(size: int, device: torch.device) -> bool:
    """Whether features of `size` bytes may be kept on the device."""
    if device.type != "cuda":
        return True
    if _are_streamed.get():
        return False
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    free, _ = torch.cuda.mem_get_info(device)
    return size <= tuning.FEATURE_SHARE_OF_DEVICE * (free + cached)


def storage_device(size: int, device: torch.device) -> torch.device:
    """The device if the features fit there, and otherwise the host. In a group, the leader decides for all."""
    return device if broadcast_flag(fits(size, device)) else CPU


class FeatureStore(Generic[Values]):
    """A row for each node. Whatever is read from it arrives on `device`."""

    def __init__(self, values: Values, device: torch.device) -> None:
        self.values: Values = values
        self.device = device

    @staticmethod
    def of(values: Values, device: torch.device) -> "FeatureStore[Values]":
        """For values that were made on the device that `storage_device` gave."""
        return FeatureStore(values, device) if values.device.type == device.type else HostFeatureStore(values, device)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self: "FeatureStore[Tensor]") -> int:
        return self.values.shape[1]

    @property
    def is_on_device(self) -> bool:
        return self.values.device.type == self.device.type

    def __getitem__(self, nodes: Tensor) -> Values:
        return F.embedding(nodes, self.values) if isinstance(self.values, Tensor) else self.values[nodes]

    def __matmul__(self, factor: Tensor) -> Tensor:
        return product(self.values, factor) if isinstance(self.values, Tensor) else self.values @ factor

    def blocks(self) -> Iterator[tuple[slice, Values]]:
        yield slice(None), self.values


class HostFeatureStore(FeatureStore[Values]):
    """Products stream it through the device. A step gathers its rows on the host, and so waits for the device."""

    def __init__(self, values: Values, device: torch.device) -> None:
        kept: Any = values.pin_memory() if device.type == "cuda" else values
        super().__init__(kept, device)

    def __getitem__(self, nodes: Tensor) -> Values:
        return self.values[nodes.cpu()].to(self.device)

    def __matmul__(self, factor: Tensor) -> Tensor:
        result = empty(len(self), factor.shape[1], device=self.device)
        for rows, block in self.blocks():
            result[rows] = block @ factor
        return result

    def blocks(self) -> Iterator[tuple[slice, Values]]:
        row_size = self.values.shape[1] if isinstance(self.values, Tensor) else self.values.longest
        for rows in row_blocks(len(self), row_size, self.device):
            yield rows, self.values[rows].to(self.device, non_blocking=True)


def rows_of_all(x: FeatureStore[Tensor], shard: Shard, nodes: Tensor) -> Tensor:
    """`X[nodes]`, where `x` is a shard. Every process asks at once, for nodes of its own choice."""
    if shard.is_whole:
        return x[nodes]

    # Tell each process how many of its rows are wanted,
    wanted, order = nodes.sort()
    wanted_counts = torch.searchsorted(wanted, nodes.new_tensor(shard.bounds)).diff()
    owed_counts = torch.empty_like(wanted_counts)
    dist.all_to_all_single(owed_counts, wanted_counts)
    wanted_sizes = wanted_counts.tolist()
    owed_sizes = owed_counts.tolist()

    # then which they are,
    owed = nodes.new_empty(sum(owed_sizes))
    dist.all_to_all_single(owed, wanted, owed_sizes, wanted_sizes)

    # and then exchange them.
    sent = x[owed - shard.rows.start]
    received = sent.new_empty(len(nodes), sent.shape[1])
    dist.all_to_all_single(received, sent, wanted_sizes, owed_sizes)
    return torch.empty_like(received).index_copy_(0, order, received)
