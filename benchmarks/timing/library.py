"""Times the library, in the calling process."""

import time
from dataclasses import asdict, dataclass
from typing import Any

import torch

from benchmarks.datasets import Dataset
from benchmarks.generated import planted
from benchmarks.peers.base import Vectors
from stencil_core import Stencil
from stencil_core.analysis.scores import score


@dataclass(frozen=True)
class Run:
    seconds: float
    scores: dict[str, float]
    steps: int = 0


def tiny() -> Dataset:
    """For a run off the clock, which pays for a process's lazy imports, thread pools and CUDA context."""
    return planted(100)


def warm_up(preset: str, device: str = "cpu") -> None:
    fit(tiny(), preset=preset, device=device, steps=None if preset == "fast" else 2)


def fit(dataset: Dataset, device: str = "cpu", **options: Any) -> tuple[float, Vectors, int]:
    """The wall time from a graph in memory to vectors in memory, the vectors, and the steps taken."""
    start = _now(device)
    model = Stencil(dataset.metapaths, device=device, **options).fit(dataset.graph)
    vectors = model.embed()
    return _now(device) - start, vectors, len(model.losses)


def fit_and_score(dataset: Dataset, **options: Any) -> Run:
    seconds, vectors, steps = fit(dataset, **options)
    return Run(seconds, scores_of(vectors, dataset), steps)


def scores_of(vectors: Vectors, dataset: Dataset) -> dict[str, float]:
    return asdict(score(vectors, dataset.targets.labels or []))


def _now(device: str) -> float:
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()
