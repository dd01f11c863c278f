"""Tensors to and from the named arrays of an archive."""

from collections.abc import Mapping

import torch
from torch import Tensor

from stencil_core.archive import Arrays


def arrays_of(group: str, tensors: Mapping[str, Tensor]) -> Arrays:
    return {f"{group}.{name}": tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def tensors_in(group: str, arrays: Arrays) -> dict[str, Tensor]:
    prefix = f"{group}."
    return {key.removeprefix(prefix): torch.tensor(array) for key, array in arrays.items() if key.startswith(prefix)}
