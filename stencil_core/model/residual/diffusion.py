"""A node's inputs and their diffusion over the relations, side by side, as in SIGN (arXiv:2004.11198).

    F = [S_0 ‖ c_1 Q S ‖ c_2 Q L S ‖ c_4 Q L³ S ‖ c_8 Q L⁷ S],   with the lazy walk L = λ I + (1 − λ) Q

`S` is `[features ‖ log degrees ‖ spectral coordinates]`, and `S_0` the first two. `F` is only ever held for a sample.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.tensors.decompositions import principal_axes
from stencil_core.linalg.tensors.group import broadcast, broadcast_number
from stencil_core.linalg.tensors.memory import empty, product, side_by_side
from stencil_core.linalg.tensors.memory import row_blocks as tensor_blocks
from stencil_core.linalg.tensors.sampling import normal_rows
from stencil_core.linalg.tensors.scaling import total_variance
from stencil_core.linalg.tensors.shards import Selection, Shard
from stencil_core.propagation.random_walk import RandomWalkOperator
from stencil_core.tuning import model as tuning


class Source(NamedTuple):
    """A part of `S`."""

    values: Tensor
    """`[nodes, columns]`, centred."""
    own_weight: float
    diffused_weight: float
    is_smooth: bool = False
    """Whether the walk hardly changes it, so that a large graph does without its later rounds."""


class Block(NamedTuple):
    """A part of `F`."""

    source: int
    round: int
    scale: float
    sample: Tensor
    """The sampled rows, scaled."""
    values: Tensor
    """What it is a diffusion of: its source's, or some directions of those."""
    axes: Tensor | None = None
    """Those directions."""
    smoothed: Tensor | None = None
    """`L^(r−1) values`, where that was narrow enough to keep."""

    def from_source(self, factor: Tensor) -> Tensor:
        """A map of its columns, as one of its source's."""
        return (factor if self.axes is None else self.axes @ factor) * self.scale


class Diffusion(NamedTuple):
    blocks: list[Block]
    chance: dict[int, float]
    """By round, the share of its variance that the walk leaves of noise."""


def _reliability(kept: float, chance: float) -> float:
    """From 0 to 1: how far the share of its variance that a block keeps exceeds chance.

    It does where a node's neighbours are like one another, even if they are unlike the node; and it does not where the
    links are random.
    """
    return min(1, max(0, 1 - chance / max(kept, 1e-12)) / tuning.FULL_RELIABILITY)


def sampled_diffusion(
    relations: RandomWalkOperator, sources: list[Source], recipe: tuning.Recipe, generator: torch.Generator
) -> Diffusion:
    """Each block has a total variance of its weight squared, times its reliability."""
    shard = relations.shard
    noise = Source(normal_rows(shard.count, recipe.noise_columns, generator, shard.device, shard.rows), 0, 0)
    varied = {n: one for n, one in enumerate([*sources, noise]) if _variance(shard, one) > tuning.LEAST_VARIANCE}
    rounds = _rounds(relations, varied, recipe)
    chance = {block.round: kept for block, _, kept in rounds if block.source == len(sources)}
    blocks = []
    for number, source in enumerate(sources):
        if number in varied:
            scale = source.own_weight / total_variance(own := shard.sample(source.values)) ** 0.5
            blocks.append(Block(number, 0, scale, own * scale, source.values))
        for block, variance, kept in (one for one in rounds if one.block.source == number):
            scale = source.diffused_weight * _reliability(kept, chance[block.round])
            scale = broadcast_number(scale / (variance * max(kept, tuning.LEAST_KEPT_VARIANCE)) ** 0.5)
            blocks.append(block._replace(scale=scale, sample=block.sample.mul_(scale)))
    return Diffusion([block for block in blocks if block.scale], chance)


def _variance(shard: Shard, source: Source) -> float:
    return broadcast_number(total_variance(shard.sample(source.values)))


class _Round(NamedTuple):
    block: Block
    """Not scaled yet."""
    variance: float
    """Before it was diffused."""
    kept: float
    """The share of that which is left."""


def _rounds(relations: RandomWalkOperator, sources: dict[int, Source], recipe: tuning.Recipe) -> list[_Round]:
    """The last of the sources is noise."""
    sample, rounds = relations.shard.sample, recipe.rounds

    def measured(number: int, step: int, diffused: Tensor, values: Tensor, axes: Tensor | None = None) -> _Round:
        variance = max(total_variance(sample(values)), 1e-12)
        return _Round(Block(number, step, 1, diffused, values, axes), variance, total_variance(diffused) / variance)

    found = []
    late: dict[int, tuple[Tensor, Tensor | None]] = {n: (one.values, None) for n, one in sources.items()}
    if recipe.late_share < 1 and rounds[:1] == (1,):
        found = [measured(n, 1, relations.at(sample, one.values), one.values) for n, one in sources.items()]
        rounds, chance = rounds[1:], found[-1].kept
        for first, *_ in found[:-1]:
            del late[first.source]
            if not sources[first.source].is_smooth:
                axes = _shared_axes(sample(first.values), first.sample, chance, recipe.late_share)
                late[first.source] = product(first.values, axes), axes
        late = dict(sorted(late.items()))  # with the noise last again
    matrices = [values for values, _ in late.values()]
    widths = [matrix.shape[1] for matrix in matrices]
    kept_width = sum(widths[:-1])  # nothing is made of the noise
    is_kept = recipe.late_share < 1 and 0 < len(rounds) * kept_width <= tuning.KEPT_COLUMNS
    shard = relations.shard
    smoothed = empty(len(rounds), len(shard), kept_width, device=shard.device) if is_kept else None
    samples = diffused_at(relations, matrices, sample, rounds, tuning.LAZINESS, smoothed)
    starts = [0, *accumulate(widths)]
    for place, step in enumerate(rounds):
        for number, (start, stop) in zip(late, pairwise(starts), strict=True):
            one = measured(number, step, samples[place, :, start:stop], *late[number])
            if smoothed is not None:
                one = one._replace(block=one.block._replace(smoothed=smoothed[place, :, start:stop]))
            found.append(one)
    return found


def _shared_axes(own: Tensor, diffused: Tensor, chance: float, share: float) -> Tensor:
    """The fewest principal axes of `diffused` that hold this share of its variance past chance."""
    axes = principal_axes(diffused, diffused.shape[1])
    excess = ((diffused @ axes).var(dim=0) - chance * (own @ axes).var(dim=0)).clamp(min=0).cumsum(0)
    return axes[:, : 1 + int(broadcast((excess < share * excess[-1]).sum()))]


def messages(relations: RandomWalkOperator, blocks: list[Block], maps: Sequence[Tensor], width: int) -> Tensor:
    """`M = Σ_r L^(r−1) S W_r` by Horner's rule, so that `Q M` is the diffused blocks' part of `F W`.

    `maps` has each block's rows of `W`.
    """
    terms: dict[int, list[tuple[Tensor, Tensor]]] = defaultdict(list)  # by the power of `L` that they still lack
    for block, factor in zip(blocks, maps, strict=True):
        if block.smoothed is not None:
            terms[0].append((block.smoothed, factor * block.scale))
        elif block.round > 0:
            terms[block.round - 1].append((block.values, factor * block.scale))
    total = empty(len(relations.shard), width, device=relations.shard.device).zero_()
    for power in range(max(terms, default=0), -1, -1):
        for rows in tensor_blocks(len(total), width, total.device):
            for values, factor in terms[power]:
                total[rows].addmm_(values[rows], factor)
        if power > 0:
            relations.lazy_step(total, tuning.LAZINESS)
    return total


def diffused_at(
    relations: RandomWalkOperator,
    matrices: list[Tensor],
    rows: Selection,
    rounds: tuple[int, ...],
    laziness: float,
    smoothed: Tensor | None = None,
) -> Tensor:
    """`[rounds, rows, columns]`: each `Q L^(r−1) Z`, for the matrices side by side.

    They are diffused together, since a few columns take as long as a cache line of them. If `smoothed` is given,
    of `[rounds, nodes, some columns]`, it is filled with the first columns of each `L^(r−1) Z`.
    """
    starts = [0, *accumulate(matrix.shape[1] for matrix in matrices)]
    samples = empty(len(rounds), len(rows), starts[-1], device=matrices[0].device)
    for columns in row_blocks(starts[-1], tuning.CCA_COLUMNS_AT_ONCE) if rounds else ():
        spans = (slice(max(0, columns.start - start), max(0, columns.stop - start)) for start in starts)
        z = side_by_side([matrix[:, span] for matrix, span in zip(matrices, spans, strict=False)])
        for step in range(1, rounds[-1] + 1):
            if step not in rounds:
                relations.lazy_step(z, laziness)
                continue
            place = rounds.index(step)
            if smoothed is not None:
                kept = smoothed[place, :, columns]
                kept.copy_(z[:, : kept.shape[1]])
            sample = samples[place, :, columns]
            if step == rounds[-1]:
                sample.copy_(relations.at(rows, z))
            else:
                # `Q Z = (L Z − λ Z) / (1 − λ)`, and the next round needs `L Z` in any case.
                sample.copy_(rows(z)).mul_(-laziness)
                relations.lazy_step(z, laziness)
                sample.add_(rows(z)).div_(1 - laziness)
        del z
    return samples
