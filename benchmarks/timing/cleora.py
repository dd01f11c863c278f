"""The `fast` preset against pycleora, library to library."""

import time
from collections.abc import Callable
from statistics import median

import numpy as np
import pycleora
from pycleora.pycleora import SparseMatrix

from benchmarks.datasets import Dataset
from benchmarks.peers.base import DIMENSIONS, Vectors, centred_unit
from benchmarks.peers.cleora import _lines
from benchmarks.timing import report
from benchmarks.timing.children import in_child, peak_memory
from benchmarks.timing.library import Run, fit, scores_of, tiny
from benchmarks.timing.plan import Loader, Plan

_REPEATS = 3


def run(plan: Plan) -> str:
    rows = []
    for name, load in plan.graphs.items():
        report.note(f"cleora: {name}")
        (ours, our_peak), (peer, peer_peak) = (in_child(_measure, m, load, plan.threads) for m in (_fast, _cleora))
        for label, result, peak in ("`fast`", ours, our_peak), ("pycleora", peer, peer_peak):
            times = report.seconds(result.seconds), f"{result.seconds / peer.seconds:.2f}"
            rows.append([f"{name}, {label}", *times, report.gigabytes(peak), report.scores(result.scores)])
    return report.section(
        "The fast preset against pycleora",
        f"Wall time, the median of {_REPEATS} runs on {plan.threads} threads. pycleora has its defaults and "
        f"{DIMENSIONS} dimensions, and reads no features. Its clock runs from ready lines of text to its own array. "
        "Both processes have torch loaded, which counts in their memory.",
        report.table(["", "Seconds", "Of pycleora's time", "Peak GB", report.SCORES], rows),
    )


def _measure(method: Callable[[Dataset, int], tuple[float, Vectors]], load: Loader, threads: int) -> tuple[Run, int]:
    dataset = load()
    method(tiny(), threads)
    runs = [method(dataset, threads) for _ in range(_REPEATS)]
    peak = peak_memory()
    return Run(median(seconds for seconds, _ in runs), scores_of(runs[-1][1], dataset)), peak


def _fast(dataset: Dataset, threads: int) -> tuple[float, Vectors]:
    return fit(dataset, preset="fast")[:2]


def _cleora(dataset: Dataset, threads: int) -> tuple[float, Vectors]:
    """As `peers.cleora.embed`, with our conversions on either side kept off the clock."""
    lines = list(_lines(dataset.graph))
    start = time.perf_counter()
    matrix = SparseMatrix.from_iterator(iter(lines), "complex::reflexive::node", num_workers=threads)
    vectors = pycleora.embed(matrix, feature_dim=DIMENSIONS, seed=0, num_workers=threads)
    seconds = time.perf_counter() - start
    found, target_type = dict(zip(matrix.entity_ids, vectors, strict=True)), dataset.target_type
    unlinked = np.zeros(DIMENSIONS, dtype=np.float32)
    rows = [found.get(f"{target_type}_{row}", unlinked) for row in range(len(dataset.targets))]
    return seconds, centred_unit(np.array(rows))
