"""Scores vectors by classification on six more graphs, beside the features alone and plain propagation.

    python -m benchmarks.vectors --data DIR

A cell is a logistic regression / 15 nearest neighbours, fitted on half of up to 12,000 labels: accuracy, or AUC.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.suite import CLASS_SETS, class_task
from benchmarks.timing import report
from stencil_core import Graph, Stencil
from stencil_core.analysis.search import Vectors
from stencil_core.config import Preset
from stencil_core.graph.nodes import labelled
from stencil_core.graph.ranking import choose_metapaths
from stencil_core.graph.views import select_views
from stencil_core.model.baselines import Baselines

_SETS = *CLASS_SETS, "actor"
_MOST_SCORED, _SPLITS = 12_000, 3
_BASELINES = "propagation", "features"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="a folder with suite/")
    parser.add_argument("--sets", nargs="+", choices=_SETS, default=_SETS)
    parser.add_argument("--presets", nargs="*", default=["default", "fast"])
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    rows = [[name, *compare(*class_task(given.data, name), given.presets, given.seeds)] for name in given.sets]
    print(report.section("Vectors on other graphs", report.table(["", *given.presets, *_BASELINES], rows)))


def compare(graph: Graph, target: str, presets: list[Preset], seeds: int) -> list[str]:
    metapaths, (rows, labels) = choose_metapaths(graph, target), labelled(graph.nodes[target])
    runs = [
        [Stencil(metapaths, preset=one, seed=seed).fit(graph).embed()[rows] for seed in range(seeds)] for one in presets
    ]
    baselines = Baselines(rows).of(graph, list(select_views(graph, metapaths)[0].values()))
    runs += [[baselines[name]] if name in baselines else [] for name in _BASELINES]
    means = (np.mean([_scores(vectors, np.array(labels)) for vectors in run], axis=0) if run else None for run in runs)
    return [report.DASH if mean is None else f"{mean[0]:.1f} / {mean[1]:.1f}" for mean in means]


def _scores(vectors: Vectors, labels: NDArray[np.str_]) -> NDArray[np.float64]:
    found = np.empty((_SPLITS, 2))
    for split in range(_SPLITS):
        known, hidden = np.array_split(np.random.default_rng(split).permutation(len(labels))[:_MOST_SCORED], 2)
        linear = LogisticRegressionCV(Cs=[1, 10, 100], cv=KFold(3), max_iter=300, tol=1e-3)
        for column, model in enumerate([linear, KNeighborsClassifier(15, weights="distance")]):
            shares = model.fit(vectors[known], labels[known]).predict_proba(vectors[hidden])
            is_right = model.classes_[shares.argmax(axis=1)] == labels[hidden]
            found[split, column] = (
                roc_auc_score(labels[hidden], shares[:, 1]) if shares.shape[1] == 2 else is_right.mean()
            )
    return np.asarray(100 * found.mean(axis=0))


if __name__ == "__main__":
    main()
