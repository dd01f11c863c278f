"""The tasks in a folder `timed/`, on the graphs of their unedited drafts."""

import csv
import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score

from stencil_core import Graph
from stencil_core.features.windows import Floats, Indices
from stencil_core.graph.moments import read_duration, read_moment
from stencil_core.outcomes import DatedExamples, History, Outcome
from stencil_tables import draft_mapping, parse_mapping, read_tables
from stencil_tables.mapping import NodeTable

SETS = ("f1", "cdnow", "groceries", "loans")
METRICS = {"auc": "AUC", "r2": "R²", "mae": "MAE"}


class Fold(NamedTuple):
    question: Outcome | DatedExamples
    tested: Indices
    """Among the task's test cases."""


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    metric: str
    graph: Graph
    table_names: dict[str, str]
    node_type: str
    test: DatedExamples
    folds: list[Fold]

    def history(self) -> History:
        """A new one, so that each run pays for its own indexes."""
        return History(self.graph, self.table_names)

    def score(self, answers: Floats) -> float:
        """Of each test case's number, or its probability of "true"."""
        if self.metric == "mae":
            return float(mean_absolute_error(self.test.values, answers))
        scorer = roc_auc_score if self.metric == "auc" else r2_score
        return 100 * float(scorer(self.test.values, answers))


def files_of(folder: Path) -> dict[str, Path]:
    return {Path(path).name: folder / path for path in _listing(folder)["tables"]}


def read_tasks(folder: Path) -> list[Task]:
    """Those that ask for a class or a number."""
    entries = {name: entry for name, entry in _listing(folder)["tasks"].items() if entry["metric"] in METRICS}
    (node_type,) = {entry["type"] for entry in entries.values()}
    files = files_of(folder)
    draft = draft_mapping(files, target=node_type)
    draft.pop("predict", None)
    mapping = parse_mapping(draft)
    graph = read_tables(mapping, files).graph
    table_names = {table.layout.name: table.type for table in mapping.tables if isinstance(table, NodeTable)}
    row_of = {node: row for row, node in enumerate(graph.nodes[node_type].ids)}

    tasks = []
    for name, entry in entries.items():
        test = _read_examples(folder / entry["test"], entry["metric"], row_of)
        folds = list(_folds(folder, entry, test, row_of))
        tasks.append(Task(f"{folder.name}:{name}", entry["metric"], graph, table_names, node_type, test, folds))
    return tasks


def _listing(folder: Path) -> Any:
    return json.loads((folder / "tasks.json").read_text())


def _folds(folder: Path, entry: Any, test: DatedExamples, row_of: dict[str, int]) -> Iterator[Fold]:
    cases = np.arange(len(test))
    if "folds" in entry:
        for number in range(entry["folds"]):
            is_tested = cases % entry["folds"] == number
            yield Fold(_by_time(test.take(~is_tested), 0), cases[is_tested])
    elif "outcome" in entry:
        yield Fold(Outcome.read(entry["outcome"]), cases)
    else:
        examples = _read_examples(folder / entry["examples"], entry["metric"], row_of)
        yield Fold(_by_time(examples, read_duration(entry["within"], "within")), cases)


def _read_examples(path: Path, metric: str, row_of: dict[str, int]) -> DatedExamples:
    """In the file's order, which decides the folds."""
    with gzip.open(path, "rt") as file:
        cases = list(csv.DictReader(file))
    rows = np.array([row_of[case["node"]] for case in cases])
    times = np.array([read_moment(case["time"], "time") for case in cases])
    values = np.array([case["label"] == "true" if metric == "auc" else case["label"] for case in cases], dtype=float)
    return DatedExamples(rows, times, values, ["false", "true"] if metric == "auc" else [], 0)


def _by_time(examples: DatedExamples, within: float) -> DatedExamples:
    labels = [examples.classes[int(value)] if examples.classes else value for value in examples.values]
    return DatedExamples.of(examples.rows, examples.times, labels, within)
