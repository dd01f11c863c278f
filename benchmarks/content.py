"""Search by content, duplicates and outliers, each beside its simplest peer.

python -m benchmarks.content --data DIR
"""

import argparse
import csv
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

from benchmarks.suite import class_task
from benchmarks.timing import report
from stencil_core.analysis.content import Content
from stencil_core.analysis.duplicates import candidate_pairs, find_duplicates
from stencil_core.analysis.outliers import Outliers
from stencil_core.graph.features import dense
from stencil_tables import parse_mapping, read_tables

_PRODUCTS = """
tables:
  - {file: products.csv, type: product, id: id, name: name, links: brand, features: {name: text, description: text}}
"""
_WITH_FEATURES = "cora", "yelp-business", "tolokers"
_SWAPPED, _SEEDS = 0.02, 5


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder with suite/ and tables/")
    data = parser.parse_args(argv).data
    print(matches(data / "tables/abt-buy"), flush=True)
    rows = [[name, *(f"{auc:.3f}" for auc in outlier_aucs(data, name))] for name in _WITH_FEATURES]
    method = f"AUC for the {_SWAPPED:.0%} of the nodes that were given others' features; means over {_SEEDS} draws."
    print(report.section("Outliers", method, report.table(["", "Outliers", "Isolation forest"], rows)))


def matches(folder: Path) -> str:
    abt, buy, pairs = (_rows(folder / f"{name}.csv") for name in ("Abt", "Buy", "abt_buy_perfectMapping"))
    with tempfile.TemporaryDirectory() as scratch:
        with (path := Path(scratch, "products.csv")).open("w", newline="", encoding="utf-8") as file:
            products = ([one["id"], one["name"], one["description"], one["name"].split()[0]] for one in abt + buy)
            csv.writer(file).writerows([["id", "name", "description", "brand"], *products])
        graph = read_tables(parse_mapping(_PRODUCTS), {path.name: path}).graph
    nodes, split = graph.nodes["product"], len(abt)
    rows, is_match = {node: row for row, node in enumerate(nodes.ids)}, np.zeros((len(nodes), len(nodes)), bool)
    is_match[[rows[pair["idAbt"]] for pair in pairs], [rows[pair["idBuy"]] for pair in pairs]] = True
    is_match |= is_match.T
    content, everyone = Content(nodes, has_text=True), np.arange(len(nodes))
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5)).fit_transform(nodes.names)
    ours = np.array([content.scores(content.rows.take(row)) for row in everyone[:, None]])
    found = find_duplicates(graph, "product", len(pairs), has_text=True)

    def figures(scores: Any, best_pairs: Any = None) -> list[str]:
        np.fill_diagonal(scores, -1)
        best_pairs = best_pairs or np.divmod(np.argsort(-np.triu(scores), axis=None)[: len(pairs)], len(nodes))
        shares = (
            is_match[everyone[:split], split + scores[:split, split:].argmax(axis=1)],
            is_match[everyone[split:], scores[split:, :split].argmax(axis=1)],
            is_match[everyone, scores.argmax(axis=1)],
            is_match[best_pairs],
        )
        return [f"{100 * hits.mean():.1f}" for hits in shares]

    table = [
        ["By features", *figures(ours, ([one.first for one in found], [one.second for one in found]))],
        ["Character TF-IDF", *figures((grams @ grams.T).toarray())],
    ]
    compared = len(candidate_pairs(content)[0]) / (len(nodes) * (len(nodes) - 1) / 2)
    return report.section(
        "Abt-Buy",
        f"How often the true match is first, and the true pairs among the {len(pairs):,} likeliest. Our search for "
        f"duplicates compares {compared:.1%} of all pairs; the peer's compares all.",
        report.table(["", "Abt among Buy", "Buy among Abt", "Any among all", "Duplicates"], table),
    )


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


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="latin-1") as file:
        return list(csv.DictReader(file))


if __name__ == "__main__":
    main()
