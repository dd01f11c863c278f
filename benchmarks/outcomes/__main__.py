"""Scores forecasts on eight tasks of four public databases, with an ablation, and beside Featuretools.

    python -m benchmarks.outcomes --data DIR [--featuretools ENV/bin/python]

Featuretools needs an older pandas, and so an environment of its own:

    python -m venv ENV && ENV/bin/pip install featuretools lightgbm "pandas<2.3" "setuptools<80"
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import lightgbm  # noqa: F401  (loaded now, so that it is limited to one thread, and no task pays for the import)
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.outcomes.ablation import ablation
from benchmarks.outcomes.peer import peer_fits
from benchmarks.outcomes.tasks import METRICS, SETS, Task, read_tasks
from benchmarks.timing import report
from stencil_core.outcomes import fit_forecaster


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="a folder with timed/")
    parser.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    parser.add_argument("--no-ablation", action="store_true")
    parser.add_argument("--featuretools", type=Path, metavar="PYTHON", help="an interpreter that has Featuretools")
    parser.add_argument("--cap", type=float, default=240, help="its CPU seconds for one database's features")
    parser.add_argument("--out", type=Path, default=Path("build/outcomes"), help="where its answers are kept")
    options = parser.parse_args()

    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for name in options.sets:
        folder = options.data / "timed" / name
        tasks = read_tasks(folder)
        peer = options.featuretools and peer_fits(options.featuretools, folder, tasks, options.out, options.cap)
        for task in tasks:
            with threadpool_limits(1):
                column = ours(task) | (_peers(task, peer[task.name]) if peer else {})
                scores = {} if options.no_ablation else ablation(task)
            column |= {step: _score_text(task, score) for step, score in scores.items()}
            report.note(f"{task.name}: {column}")
            for row, cell in column.items():
                cells[row][f"`{task.name}`, {METRICS[task.metric]}"] = cell
    columns = list(cells["Stencil"])
    rows = [[row, *(found.get(column, report.DASH) for column in columns)] for row, found in cells.items()]
    print(report.section("Questions about the future", report.table(["", *columns], rows)))


def ours(task: Task) -> dict[str, str]:
    """The seconds are for one fold: its indexes, its backtest, its model and its answers."""
    answers = np.zeros(len(task.test))
    start = time.process_time()
    for question, tested in task.folds:
        history = task.history()
        forecaster = fit_forecaster(history, task.node_type, question)
        table = forecaster.predict(history, task.test.rows[tested], task.test.times[tested])
        answers[tested] = table[:, 1 if forecaster.classes else 0]
    seconds = (time.process_time() - start) / len(task.folds)
    return {"Stencil": _score_text(task, task.score(answers)), "Our CPU seconds": report.seconds(seconds)}


def _peers(task: Task, fits: list[Any]) -> dict[str, str]:
    answers = np.zeros(len(task.test))
    for fold, fit in zip(task.folds, fits, strict=True):
        answers[fold.tested] = fit["answers"]
    seconds = float(np.mean([fit["seconds"] for fit in fits]))
    cells = {"Featuretools": _score_text(task, task.score(answers)), "Its CPU seconds": report.seconds(seconds)}
    reached, cutoffs = len(fits[0]["reached_times"]), fits[0]["cutoffs"]
    return cells | ({"Its cutoffs, where capped": f"{reached} of {cutoffs}"} if reached < cutoffs else {})


def _score_text(task: Task, score: float) -> str:
    return f"{score:.{2 if task.metric == 'mae' else 1}f}"


if __name__ == "__main__":
    main()
