"""Search by content, duplicates and outliers, each beside its simplest peer.

python -m benchmarks.content --data DIR [--records DIR]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from benchmarks import records
from benchmarks.suite import class_task
from benchmarks.timing import report
from stencil_core.analysis.outliers import Outliers
from stencil_core.graph.features import dense

_WITH_FEATURES = "cora", "yelp-business", "tolokers"
_SWAPPED, _SEEDS = 0.02, 5


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder with suite/ and tables/")
    parser.add_argument("--records", type=Path, help="the folder with the files of Fodors-Zagats and FEBRL")
    arguments = parser.parse_args(argv)
    data = arguments.data
    print(records.section(records.abt_buy(data / "tables/abt-buy")), flush=True)
    if arguments.records:
        print(records.section(records.fodors_zagats(arguments.records)), flush=True)
        print(records.section(records.febrl(arguments.records)), flush=True)
    rows = [[name, *(f"{auc:.3f}" for auc in outlier_aucs(data, name))] for name in _WITH_FEATURES]
    method = f"AUC for the {_SWAPPED:.0%} of the nodes that were given others' features; means over {_SEEDS} draws."
    print(report.section("Outliers", method, report.table(["", "Outliers", "Isolation forest"], rows)))


def outlier_aucs(data: Path, name: str) -> list[float]:
    graph, target = class_task(data, name)
    nodes, aucs = graph.nodes[target], []
    assert nodes.features is not None
    for seed in range(_SEEDS):
        order, rows = np.random.default_rng(seed).permutation(len(nodes)), np.arange(len(nodes))
        count = round(_SWAPPED * len(rows))
        rows[order[:count]] = order[count : 2 * count]
        graph.nodes[target] = replace(nodes, features=(features := nodes.features[rows]))
        forest = -IsolationForest(random_state=seed).fit(dense(features)).score_samples(dense(features))
        ours = np.nan_to_num(Outliers(graph, target).scores)
        aucs.append([roc_auc_score(rows != np.arange(len(rows)), scores) for scores in (ours, forest)])
    return list(np.mean(aucs, axis=0))


if __name__ == "__main__":
    main()
