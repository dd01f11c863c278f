"""Graphs saved for upload. A child makes each, so that the benchmark holds none while a job is measured."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing.children import in_child
from benchmarks.timing.plan import Loader
from stencil_core.analysis.scores import score


@dataclass(frozen=True)
class GraphFile:
    path: Path
    metapaths: list[str]
    edges: int
    raw_micro_f1: float | None
    """Of the target's features as they stand, if they are dense."""


@contextmanager
def saved(load: Loader) -> Iterator[GraphFile]:
    with TemporaryDirectory(prefix="stencil-speed-") as folder:
        yield in_child(_save, load, Path(folder) / "graph.npz")


@contextmanager
def saved_by(checkout: Path | None, expression: str) -> Iterator[Path]:
    """A graph in the format of another checkout, or with None of this one. `expression` gives it, in that code."""
    program = f"import sys; from pathlib import Path; from benchmarks import datasets, generated, suite; {expression}"
    with TemporaryDirectory(prefix="stencil-speed-") as folder:
        path = Path(folder) / "graph.npz"
        root = checkout or Path(__file__).parents[2]
        subprocess.run([sys.executable, "-c", f"{program}.save(sys.argv[1])", path], cwd=root, check=True)
        yield path


def _save(load: Loader, path: Path) -> GraphFile:
    dataset = load()
    dataset.graph.save(path)
    features, labels = dataset.targets.features, dataset.targets.labels or []
    raw_micro_f1 = score(features, labels).micro_f1 if isinstance(features, np.ndarray) else None
    return GraphFile(path, dataset.metapaths, dataset.graph.edge_count, raw_micro_f1)
