"""The known labels around a node, as inputs. A node's own label never comes back to it.

The labels are dealt into folds, and each fold into two halves. Diffusion is linear, so each half is spread by itself,
and a node's input is the sum over the halves that it may see. Nothing is subtracted, so no rounding error leaks.
"""

from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.labels.operators import Operators
from stencil_core.labels.targets import Indices, Targets
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.tensors.memory import empty
from stencil_core.model.devices import CPU
from stencil_core.tuning import labels as tuned
from stencil_core.tuning.analysis import FOLDS


class LabelInputs:
    """Each is `[rows, channels, code + 1]`: a diffusion's mean of the labels' codes, and the log of their mass."""

    def __init__(
        self, targets: Targets, halves: NDArray[np.intp], trained: Indices, operators: Operators, device: torch.device
    ) -> None:
        """`halves` has each label's half, two to a fold. Only the labels `trained` can be training examples."""
        nodes = len(operators.joint.is_linked)
        width = targets.code.shape[1] + 1
        channels = min(operators.diffusion_count, max(tuned.FEWEST_CHANNELS, tuned.LABEL_COLUMNS // width))
        self._trained = trained
        self._trained_folds = torch.from_numpy(halves[trained] // 2)
        self._from_other_folds = empty(nodes, channels, width, device=CPU).zero_()
        """For every node. One with no label is in no fold, and so sees all."""
        self._from_each_fold = empty(FOLDS, len(trained), channels, width, device=CPU).zero_()
        self._from_other_half = empty(len(trained), channels, width, device=CPU).zero_()
        """These two are for the trained nodes."""

        trained_rows = torch.from_numpy(targets.rows[trained])
        for fold in range(FOLDS):
            fold_rows = targets.rows[halves // 2 == fold]
            examples = torch.from_numpy(np.flatnonzero(halves[trained] // 2 == fold))
            other_halves = torch.from_numpy(1 - halves[trained][examples.numpy()] % 2)
            sources = _sources(targets, halves, fold, nodes).to(device)
            for channel, on_device in enumerate(islice(operators.diffusions(sources, len(halves)), channels)):
                by_half = on_device.cpu().view(nodes, 2, width)
                self._from_other_half[examples, channel] = by_half[trained_rows[examples], other_halves]
                diffused = torch.add(by_half[:, 0], by_half[:, 1], out=empty(nodes, width, device=CPU))
                self._from_each_fold[fold, :, channel] = diffused[trained_rows]
                diffused[fold_rows] = 0
                self._from_other_folds[:, channel] += diffused

    def train_as(self, other: "LabelInputs", indices: Indices) -> None:
        """Let these labels be trained on the inputs that they have in `other`, which is of another moment."""
        examples = torch.from_numpy(np.flatnonzero(np.isin(self._trained, indices)))
        self._from_each_fold[:, examples] = other._from_each_fold[:, examples]
        self._from_other_half[examples] = other._from_other_half[examples]

    def to_answer(self, rows: NDArray[np.intp]) -> Tensor:
        """From all labels; or for a labelled node, from those of the other folds."""
        return _normalised(self._from_other_folds[rows])

    def to_train(self, indices: Indices, held_out_fold: int) -> Tensor:
        """From all labels but those of the held-out fold and of the node's own half."""
        examples = torch.from_numpy(np.searchsorted(self._trained, indices))
        inputs = empty(len(indices), *self._from_other_half.shape[1:], device=CPU)
        for block in row_blocks(len(indices), tuned.ROWS_AT_ONCE):
            inputs[block] = self._without_fold(examples[block], held_out_fold)
        return inputs

    def _without_fold(self, examples: Tensor, held_out_fold: int) -> Tensor:
        total = self._from_other_half[examples]
        for fold in range(FOLDS):
            if fold != held_out_fold:
                is_in_fold = self._trained_folds[examples] == fold
                total += self._from_each_fold[fold, examples].masked_fill_(is_in_fold[:, None, None], 0)
        return _normalised(total)


def _sources(targets: Targets, halves: NDArray[np.intp], fold: int, nodes: int) -> Tensor:
    """`[nodes, 2 (code + 1)]`: each of a fold's labels has its code and a mass of 1, in the columns of its half.

    A wider matrix is spread in little more time, since that goes to finding its rows.
    """
    indices = np.flatnonzero(halves // 2 == fold)
    codes = np.column_stack([targets.y[indices] @ targets.code, np.ones(len(indices))])
    sources = empty(nodes, 2, codes.shape[1], device=CPU).zero_()
    sources[targets.rows[indices], halves[indices] % 2] = torch.tensor(codes, dtype=torch.float32)
    return sources.flatten(1)


def _normalised(sums: Tensor) -> Tensor:
    mass = sums[..., -1:] + tuned.LABEL_SHRINKAGE
    mean_code = sums[..., :-1] / mass
    log_mass = mass.log() / 3 + 1  # from about -1 to 1
    return torch.cat([mean_code, log_mass], dim=2)
