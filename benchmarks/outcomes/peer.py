"""Gives Featuretools our examples, in a process of its own, and keeps its answers, since it is slow."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.outcomes.tasks import Task, files_of
from stencil_core.outcomes import DatedExamples
from stencil_core.outcomes.fitting import examples_and_split


def peer_fits(python: Path, folder: Path, tasks: list[Task], kept: Path, cap: float) -> dict[str, list[Any]]:
    """By task, what `featuretools_run` says of each fold. `kept` is the folder for its answers."""
    answer = kept / f"featuretools-{folder.name}.json"
    if not answer.exists():
        kept.mkdir(parents=True, exist_ok=True)
        files = {name: str(path) for name, path in files_of(folder).items()}
        _run(python, {"set": folder.name, "files": files, "fits": _fits(tasks), "cap": cap}, answer)
    fits = iter(json.loads(answer.read_text()))
    return {task.name: [next(fits) for _ in task.folds] for task in tasks}


def _fits(tasks: list[Task]) -> list[dict[str, Any]]:
    fits = []
    for task in tasks:
        for fold in task.folds:
            examples, _ = examples_and_split(task.history(), task.node_type, fold.question)
            tested = task.test.take(fold.tested)
            fits.append({"metric": task.metric, "fitted": _columns(task, examples), "tested": _columns(task, tested)})
    return fits


def _columns(task: Task, examples: DatedExamples) -> dict[str, list[Any]]:
    ids = list(task.graph.nodes[task.node_type].ids)
    nodes = [ids[row] for row in examples.rows]
    return {"nodes": nodes, "times": examples.times.tolist(), "values": examples.values.tolist()}


def _run(python: Path, request: dict[str, Any], answer: Path) -> None:
    script = Path(__file__).with_name("featuretools_run.py")
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "request.json")
        path.write_text(json.dumps(request))
        subprocess.run([python, "-I", script, path, answer], env=one_thread, check=True)
