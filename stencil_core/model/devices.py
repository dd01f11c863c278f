"""Where training runs, and the random numbers that it draws there."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import numpy as np
import torch

from stencil_core.errors import ConfigError, StencilError

CPU = torch.device("cpu")


class Use(IntEnum):
    """What random numbers are drawn for. The values are part of a saved model's format."""

    WEIGHTS = 0
    FEATURES = 1
    HARDNESS = 2
    STEP = 3
    SVD = 4
    PROBES = 5
    RESIDUAL = 6
    SHARE = 7
    TRUST = 8


def resolve_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type != "cuda":
        return device
    count = torch.cuda.device_count()
    if (device.index or 0) >= count:
        raise ConfigError(
            f"The device {name!r} was asked for, but torch {torch.__version__} finds {count} CUDA devices here. "
            "Check the driver and the torch build, or use 'auto' or 'cpu'."
        )
    return device


@contextmanager
def explaining_memory_errors() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise StencilError(
            "The device ran out of memory for the graph's views and vectors, so a smaller batch would not help. Lower "
            "config.dimensions, use fewer metapaths, free the device, or set config.device to 'cpu'."
        ) from error


def is_asynchronous(device: torch.device) -> bool:
    """Whether work is queued, so that reading a result, or a size that depends on one, would stall the queue."""
    return device.type != "cpu"


def seeded(device: torch.device, seed: int, use: Use, step: int = 0) -> torch.Generator:
    """A generator of its own for each use, so that a resumed run draws what an unbroken one would."""
    sequence = np.random.SeedSequence(seed, spawn_key=(use, step))
    own_seed = int(sequence.generate_state(1)[0])
    return torch.Generator(device).manual_seed(own_seed)


def uniform(generator: torch.Generator, *shape: int) -> torch.Tensor:
    return torch.rand(shape, generator=generator, device=generator.device)


def choose(count: int, size: int, generator: torch.Generator) -> torch.Tensor:
    """Up to `size` different numbers below `count`, each as likely as any other, in time that follows `size`."""
    if count <= 16 * size:
        return torch.randperm(count, generator=generator, device=generator.device)[:size]
    # One from each of `size` equal strata, all shifted together.
    bounds = torch.arange(size + 1, device=generator.device) * count // size
    draws = torch.randint(2**62, (size + 1,), generator=generator, device=generator.device)
    shift = draws[0] % count
    within_strata = draws[1:] % bounds.diff()
    return (bounds[:-1] + within_strata + shift) % count
