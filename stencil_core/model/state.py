"""Tensors to and from the named arrays of an archive."""

from collections.abc import Mapping

import torch
from torch import Tensor

from stencil_core.archive import Arrays
from stencil_core.model.devices import CPU


def arrays_of(group: str, tensors: Mapping[str, Tensor]) -> Arrays:
    return {f"{group}.{name}": tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def arrays_in(group: str, arrays: Arrays) -> Arrays:
    prefix = f"{group}."
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}


def tensors_in(group: str, arrays: Arrays, device: torch.device = CPU) -> dict[str, Tensor]:
    return {name: torch.tensor(array, device=device) for name, array in arrays_in(group, arrays).items()}
