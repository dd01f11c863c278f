"""How soon the `paper` preset reaches the paper's Micro-F1, against the same model trained full-batch."""

import time
from itertools import count
from typing import Any

from benchmarks.peers.full_batch import FullBatch
from benchmarks.timing import report
from benchmarks.timing.children import in_child
from benchmarks.timing.library import Run, fit_and_score, scores_of, tiny, warm_up
from benchmarks.timing.plan import Loader, Plan

PUBLISHED = {"acm": 0.9076, "dblp": 0.9281}
"""Micro-F1 of STENCIL-PE, from Zhu et al."""
_MARGIN = 0.01
_PATIENCE = 20
_STEPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 200)
# The preset refuses 0 steps. One at the lowest rate changes nothing, though we pay for it.
_UNTRAINED: dict[str, Any] = {"steps": 1, "learning_rate": 1e-8}
_COLUMNS = [
    *("Micro-F1 to reach", "Our seconds", "Our steps", "Our Micro-F1"),
    *("Full-batch seconds", "Its steps", "Its Micro-F1", "Times sooner"),
]


def run(plan: Plan) -> str:
    rows, untrained = [], []
    for name, load in plan.among(*PUBLISHED).items():
        bars = {"within 1 point": PUBLISHED[name] - _MARGIN, "the paper's": PUBLISHED[name]}
        ours = in_child(_sampled_runs, load, PUBLISHED[name])
        theirs = in_child(_full_batch_runs, load, PUBLISHED[name], _PATIENCE * max(run.seconds for run in ours))
        rows += [
            [f"{name}, {label}: {report.percent(bar)}", *compare(ours, theirs, bar)] for label, bar in bars.items()
        ]
        untrained.append(f"{name} {_f1(ours[0])} for ours and {_f1(theirs[0])} for full-batch")
    return report.section(
        "Time to the paper's Micro-F1",
        f"The `paper` preset against the same model in PyG, full-batch; one seed, {plan.threads} threads. Both clocks "
        "hold preparing, training and one inference, and no scoring. Ours is a fresh run for each number of steps; "
        f"full-batch is scored after every step, and stopped once past {_PATIENCE} times ours for the higher bar. "
        "Only ours pays for hard negatives. 0 steps means that the untrained model is already there.",
        report.table(_COLUMNS, rows),
        f"Micro-F1 before any training: {'; '.join(untrained)}.",
    )


def compare(ours: list[Run], theirs: list[Run], bar: float) -> list[str]:
    """A row's cells, from each side's runs in order of their steps."""
    our_first, their_first = (next((run for run in runs if _reaches(run, bar)), None) for runs in (ours, theirs))
    our_cells = _cells(our_first) if our_first else _cells(ours[-1], "not reached in ")
    their_cells = _cells(their_first) if their_first else _cells(theirs[-1], "stopped at ")
    if our_first is None:
        return [*our_cells, *their_cells, report.DASH]
    sooner = report.ratio((their_first or theirs[-1]).seconds, our_first.seconds)
    return [*our_cells, *their_cells, sooner if their_first else f"over {sooner}"]


def _sampled_runs(load: Loader, bar: float) -> list[Run]:
    dataset = load()
    warm_up("paper")
    first = fit_and_score(dataset, preset="paper", **_UNTRAINED)
    runs = [Run(first.seconds, first.scores, steps=0)]
    for steps in _STEPS:
        _note("sampled", runs[-1])
        if _reaches(runs[-1], bar):
            break
        runs.append(fit_and_score(dataset, preset="paper", steps=steps))
    return runs


def _full_batch_runs(load: Loader, bar: float, limit: float) -> list[Run]:
    """After each step, the run that would have ended there."""
    dataset, runs = load(), []
    FullBatch(tiny()).step()
    start = time.perf_counter()
    model = FullBatch(dataset)
    for steps in count():
        vectors_start = time.perf_counter()
        vectors = model.embed()
        runs.append(Run(time.perf_counter() - start, scores_of(vectors, dataset), steps))
        _note("full-batch", runs[-1])
        if _reaches(runs[-1], bar) or runs[-1].seconds >= limit:
            break
        start += time.perf_counter() - vectors_start  # a longer run would not have stopped to look
        model.step()
    return runs


def _reaches(run: Run, bar: float) -> bool:
    return run.scores["micro_f1"] >= bar


def _f1(run: Run) -> str:
    return report.percent(run.scores["micro_f1"])


def _cells(run: Run, outcome: str = "") -> list[str]:
    return [outcome + report.seconds(run.seconds), str(run.steps), _f1(run)]


def _note(side: str, run: Run) -> None:
    report.note(f"convergence: {side}, {run.steps} steps, {report.seconds(run.seconds)} s, Micro-F1 {_f1(run)}")
