"""Node matrices that are divided by blocks of rows among a `group`. A process that works alone has every row."""

from functools import cached_property
from itertools import pairwise

import torch
import torch.distributed as dist
from torch import Tensor

from stencil_core.linalg.tensors import group
from stencil_core.linalg.tensors.memory import empty, row_blocks
from stencil_core.linalg.tensors.sampling import sample_rows
from stencil_core.linalg.tensors.scaling import inverse_rms


class Shard:
    """This process's `rows` of `count`. A matrix `z` below has only those; what is said of it holds of the whole."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.count = count
        self.device = device
        self.rank = group.rank()
        self.bounds = [count * number // group.size() for number in range(group.size() + 1)]
        """Where each process's rows start, and then the end."""
        self.rows = slice(self.bounds[self.rank], self.bounds[self.rank + 1])

    def __len__(self) -> int:
        return self.bounds[self.rank + 1] - self.bounds[self.rank]

    @property
    def is_whole(self) -> bool:
        """Whether this process works alone."""
        return len(self.bounds) == 2

    @cached_property
    def sample(self) -> "Selection":
        """The rows that `sample_rows` names."""
        return Selection(self, sample_rows(self.count, self.device))

    def mean(self, z: Tensor) -> Tensor:
        return z.mean(dim=0) if self.is_whole else group.all_reduce(z.sum(dim=0)) / self.count

    def inverse_rms(self, z: Tensor) -> Tensor:
        return inverse_rms(self.sample(z))

    def standardise(self, z: Tensor) -> Tensor:
        """Centre the columns and scale them to a joint root mean square of 1, in place."""
        scale = self.inverse_rms(z)
        return z.sub_(self.mean(z)).mul_(scale)

    def whole(self, z: Tensor) -> Tensor:
        """Every row, in every process."""
        return _joined(z, self.bounds, self.rank)

    def collect(self, z: Tensor, out_rows: Tensor | None = None, out: Tensor | None = None) -> Tensor:
        """Every row, in the leader; the others get none. Row `i` goes to `out_rows[i]`, if those are given."""
        if self.is_whole and out_rows is None and out is None:
            return z
        if self.rank != group.LEADER:
            for rows in row_blocks(len(z), z.shape[1], z.device):
                dist.send(z[rows].contiguous(), group.LEADER)
            return z.new_empty(0, z.shape[1])

        whole = empty(self.count, z.shape[1], device=z.device) if out is None else out
        for source, (start, stop) in enumerate(pairwise(self.bounds)):
            for rows in row_blocks(stop - start, z.shape[1], z.device):
                span = slice(start + rows.start, start + rows.stop)
                if source == self.rank:
                    block = z[rows]
                else:
                    block = whole[span] if out_rows is None else torch.empty_like(whole[span])
                    dist.recv(block, source)
                whole[span if out_rows is None else out_rows[span]] = block
        return whole


class Selection:
    """Some of the rows, in rising order. Called with a matrix, it gives those to every process."""

    def __init__(self, shard: Shard, rows: Tensor) -> None:
        self._rank = shard.rank
        self.is_all = len(rows) == shard.count
        self._bounds = [0, len(rows)]
        if not shard.is_whole:
            self._bounds = torch.searchsorted(rows, rows.new_tensor(shard.bounds)).tolist()
        self.own = slice(self._bounds[shard.rank], self._bounds[shard.rank + 1])
        """Where this process's rows stand among them."""
        self.local = rows[self.own] - shard.rows.start
        """Those rows, as numbered in the shard."""

    def __len__(self) -> int:
        return self._bounds[-1]

    def __call__(self, z: Tensor) -> Tensor:
        """It may be `z` itself."""
        own_rows = z if self.is_all else z.index_select(0, self.local.to(z.device))
        return self.join(own_rows)

    def join(self, values: Tensor) -> Tensor:
        """From a row for each of `local`."""
        return _joined(values, self._bounds, self._rank)


def _joined(part: Tensor, bounds: list[int], rank: int) -> Tensor:
    """Every process's part, stacked: an all-gather of parts of unequal length."""
    if len(bounds) == 2:
        return part
    whole = empty(bounds[-1], *part.shape[1:], device=part.device)
    whole[bounds[rank] : bounds[rank + 1]] = part
    for source, (start, stop) in enumerate(pairwise(bounds)):
        group.broadcast(whole[start:stop], source)
    return whole
