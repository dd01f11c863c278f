"""A node's inputs and their diffusion over the relations, side by side, as in SIGN (arXiv:2004.11198).

    F = [S_0 ‖ c_1 Q S ‖ c_2 Q L S ‖ c_4 Q L³ S ‖ c_8 Q L⁷ S],   with the lazy walk L = λ I + (1 − λ) Q

`Q` is the random walk over all relations, and `Q L^(r−1) S` is round `r`. `S` is `[features ‖ log degrees ‖ spectral
coordinates]`, and `S_0` the first two. `F` is only ever held for a sample of the nodes.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from stencil_core.linalg.blocks import row_blocks as blocks_of
from stencil_core.linalg.tensors.decompositions import principal_axes
from stencil_core.linalg.tensors.group import broadcast, broadcast_number
from stencil_core.linalg.tensors.memory import empty, product, row_blocks, side_by_side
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
    """A part of `F`: one round of one source."""

    source: int
    round: int
    """0 for the source itself."""
    scale: float
    """`c`"""
    sample: Tensor
    """The sampled rows, scaled."""
    values: Tensor
    """What it is a diffusion of: its source's values, or some directions of those."""
    axes: Tensor | None = None
    """Those directions."""
    smoothed: Tensor | None = None
    """`L^(r−1) values`, where that was narrow enough to keep."""

    @property
    def width(self) -> int:
        return self.sample.shape[1]

    def without_sample(self) -> "Block":
        """So that the sample's memory is freed."""
        return self._replace(sample=self.sample.new_empty(0, self.width))

    def map_of_source(self, block_map: Tensor) -> Tensor:
        """From a linear map of this block's columns to the same map of its source's."""
        if self.axes is not None:
            block_map = self.axes @ block_map
        return block_map * self.scale


class Diffusion(NamedTuple):
    blocks: list[Block]
    chance: dict[int, float]
    """By round, the share of its variance that the walk leaves of noise."""


class _Directions(NamedTuple):
    """What is diffused of a source: `values` are its own, times any `axes`."""

    values: Tensor
    axes: Tensor | None = None


class _Round(NamedTuple):
    block: Block
    """Not scaled yet."""
    variance: float
    """Before it was diffused."""
    kept_share: float
    """The share of that which is left."""


def sampled_diffusion(
    walk: RandomWalkOperator, sources: list[Source], recipe: tuning.Recipe, generator: torch.Generator
) -> Diffusion:
    """The blocks of `F`. Gaussian noise is diffused beside the sources, to show what the walk leaves by chance."""
    shard = walk.shard
    noise_values = normal_rows(shard.count, recipe.noise_columns, generator, shard.device, shard.rows)
    noise = Source(noise_values, own_weight=0, diffused_weight=0)
    noise_number = len(sources)
    varied = {number: source for number, source in enumerate([*sources, noise]) if _varies(source, shard)}

    rounds = _measure_rounds(walk, varied, recipe)
    chance = {one.block.round: one.kept_share for one in rounds if one.block.source == noise_number}

    blocks = []
    for number, source in enumerate(sources):
        if number not in varied:
            continue
        blocks.append(_own_block(number, source, shard))
        for one in rounds:
            if one.block.source == number:
                blocks.append(_diffused_block(one, source.diffused_weight, chance[one.block.round]))
    return Diffusion([block for block in blocks if block.scale != 0], chance)


def _varies(source: Source, shard: Shard) -> bool:
    variance = total_variance(shard.sample(source.values))
    return broadcast_number(variance) > tuning.LEAST_VARIANCE


def _own_block(number: int, source: Source, shard: Shard) -> Block:
    """Round 0, scaled so that its standard deviation is the source's own weight."""
    sample = shard.sample(source.values)
    scale = source.own_weight / total_variance(sample) ** 0.5
    return Block(source=number, round=0, scale=scale, sample=sample * scale, values=source.values)


def _diffused_block(measured: _Round, weight: float, chance: float) -> Block:
    """Scaled, in place, so that its standard deviation is its weight times its reliability."""
    variance_left = measured.variance * max(measured.kept_share, tuning.LEAST_KEPT_VARIANCE)
    scale = weight * _reliability(measured.kept_share, chance) / variance_left**0.5
    scale = broadcast_number(scale)
    return measured.block._replace(scale=scale, sample=measured.block.sample.mul_(scale))


def _reliability(kept_share: float, chance: float) -> float:
    """From 0 to 1: how far the share of its variance that a block keeps exceeds chance.

    It does where a node's neighbours are like one another, even if they are unlike the node; and it does not where the
    links are random.
    """
    past_chance = max(0, 1 - chance / max(kept_share, 1e-12))
    return min(1, past_chance / tuning.FULL_RELIABILITY)


def _measure_rounds(walk: RandomWalkOperator, sources: dict[int, Source], recipe: tuning.Recipe) -> list[_Round]:
    """Every round of every source, the last of which is noise.

    In a large graph, the first round is taken whole. Later ones take only the directions that it shows to be of use.
    """
    shard = walk.shard
    whole = {number: _Directions(source.values) for number, source in sources.items()}
    is_narrowed = recipe.late_share < 1
    if not is_narrowed or recipe.rounds[:1] != (1,):
        return _diffuse_together(walk, whole, recipe.rounds, may_keep=is_narrowed)

    first_rounds = []
    for number, directions in whole.items():
        diffused = walk.at(shard.sample, directions.values)
        first_rounds.append(_measured(number, 1, diffused, directions, shard))

    *of_sources, of_noise = first_rounds
    narrowed = {}
    for first in of_sources:
        block = first.block
        if not sources[block.source].is_smooth:
            axes = _shared_axes(shard.sample(block.values), block.sample, of_noise.kept_share, recipe.late_share)
            narrowed[block.source] = _Directions(product(block.values, axes), axes)
    narrowed[of_noise.block.source] = whole[of_noise.block.source]
    return first_rounds + _diffuse_together(walk, narrowed, recipe.rounds[1:], may_keep=True)


def _shared_axes(own: Tensor, diffused: Tensor, chance: float, share: float) -> Tensor:
    """The fewest principal axes of `diffused` that hold this share of its variance past chance."""
    axes = principal_axes(diffused, diffused.shape[1])
    variances = (diffused @ axes).var(dim=0)
    by_chance = chance * (own @ axes).var(dim=0)
    running_excess = (variances - by_chance).clamp(min=0).cumsum(0)
    falls_short = running_excess < share * running_excess[-1]
    count = 1 + int(broadcast(falls_short.count_nonzero()))
    return axes[:, :count]


def _diffuse_together(
    walk: RandomWalkOperator, sources: dict[int, _Directions], rounds: tuple[int, ...], *, may_keep: bool
) -> list[_Round]:
    """With `may_keep`, narrow rounds are kept for all nodes, which spares `messages` from diffusing them again."""
    shard = walk.shard
    matrices = [directions.values for directions in sources.values()]
    spans = _column_spans(matrices)
    kept_width = spans[-1].start  # all but the noise, of which nothing is made
    smoothed = None
    if may_keep and 0 < len(rounds) * kept_width <= tuning.KEPT_COLUMNS:
        smoothed = empty(len(rounds), len(shard), kept_width, device=shard.device)
    samples = diffused_at(walk, matrices, shard.sample, rounds, tuning.LAZINESS, smoothed)

    found = []
    for index, round_number in enumerate(rounds):
        for (number, directions), columns in zip(sources.items(), spans, strict=True):
            kept = None if smoothed is None else smoothed[index, :, columns]
            found.append(_measured(number, round_number, samples[index, :, columns], directions, shard, kept))
    return found


def _measured(
    source: int,
    round_number: int,
    diffused: Tensor,
    directions: _Directions,
    shard: Shard,
    smoothed: Tensor | None = None,
) -> _Round:
    block = Block(
        source=source,
        round=round_number,
        scale=1,
        sample=diffused,
        values=directions.values,
        axes=directions.axes,
        smoothed=smoothed,
    )
    variance = max(total_variance(shard.sample(directions.values)), 1e-12)
    return _Round(block, variance, kept_share=total_variance(diffused) / variance)


def diffused_at(
    walk: RandomWalkOperator,
    matrices: list[Tensor],
    rows: Selection,
    rounds: tuple[int, ...],
    laziness: float,
    smoothed: Tensor | None = None,
) -> Tensor:
    """`[rounds, rows, columns]`: each `Q L^(r−1) Z`, where `Z` is the matrices side by side.

    They are diffused together, since a few columns take as long as a cache line of them. If `smoothed` is given,
    of `[rounds, nodes, some columns]`, it is filled with the first columns of each `L^(r−1) Z`.
    """
    width = sum(matrix.shape[1] for matrix in matrices)
    samples = empty(len(rounds), len(rows), width, device=matrices[0].device)
    if not rounds:
        return samples
    for columns in blocks_of(width, tuning.CCA_COLUMNS_AT_ONCE):
        z = _joined_columns(matrices, columns)
        for round_number in range(1, rounds[-1] + 1):  # in which `z` is `L^(r−1) Z`
            if round_number not in rounds:
                walk.lazy_step(z, laziness)
                continue
            index = rounds.index(round_number)
            if smoothed is not None:
                kept = smoothed[index, :, columns]
                kept.copy_(z[:, : kept.shape[1]])
            sample = samples[index, :, columns]
            if round_number == rounds[-1]:
                sample.copy_(walk.at(rows, z))
            else:
                # `Q Z = (L Z − λ Z) / (1 − λ)`, and the next round needs `L Z` in any case.
                sample.copy_(rows(z)).mul_(-laziness)
                walk.lazy_step(z, laziness)
                sample.add_(rows(z)).div_(1 - laziness)
        del z  # before the next is made
    return samples


def _column_spans(matrices: list[Tensor]) -> list[slice]:
    """Where each matrix stands when they are side by side."""
    ends = accumulate(matrix.shape[1] for matrix in matrices)
    return [slice(start, stop) for start, stop in pairwise([0, *ends])]


def _joined_columns(matrices: list[Tensor], columns: slice) -> Tensor:
    """`[A ‖ B ‖ …][:, columns]`, in new memory."""
    parts = []
    for matrix, span in zip(matrices, _column_spans(matrices), strict=True):
        start = max(0, columns.start - span.start)
        stop = max(0, columns.stop - span.start)
        parts.append(matrix[:, start:stop])
    return side_by_side(parts)


def messages(walk: RandomWalkOperator, blocks: list[Block], block_maps: Sequence[Tensor], width: int) -> Tensor:
    """`M = Σ_r L^(r−1) S W_r`, so that `Q M` is the diffused blocks' part of `F W`.

    `block_maps` has each block's rows of `W`. The sum is taken by Horner's rule: `M = S W_1 + L (S W_2 + L (…))`.
    """
    terms: dict[int, list[tuple[Tensor, Tensor]]] = defaultdict(list)  # by the power of `L` that they still lack
    for block, block_map in zip(blocks, block_maps, strict=True):
        if block.smoothed is not None:
            terms[0].append((block.smoothed, block_map * block.scale))
        elif block.round > 0:
            terms[block.round - 1].append((block.values, block_map * block.scale))

    total = empty(len(walk.shard), width, device=walk.shard.device).zero_()
    highest_power = max(terms, default=0)
    for power in reversed(range(highest_power + 1)):
        for rows in row_blocks(len(total), width, total.device):
            for values, scaled_map in terms[power]:
                total[rows].addmm_(values[rows], scaled_map)
        if power > 0:
            walk.lazy_step(total, tuning.LAZINESS)
    return total
