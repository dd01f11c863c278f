"""Nodes that arrive after training, against the same nodes in a full retrain; and a retrain that starts warm."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.datasets import Dataset
from benchmarks.peers.base import Vectors
from benchmarks.timing import report
from stencil_core import Graph, Stencil
from stencil_core.analysis.alignment import measure_drift
from stencil_core.model.extension import embed_new

_HELD_OUT = 0.1
_COLUMNS = ["", "Extended", "Retrained", "Retrained from the first model", "Its drift: cosine", "Afresh, aligned"]


def run(load: Callable[[str], Dataset], graphs: list[str], seeds: int) -> str:
    rows = []
    for name in graphs:
        means = np.mean([list(_figures(load(name), seed)) for seed in range(seeds)], axis=0)
        rows.append([name, *(f"{100 * f1:.1f}" for f1 in means[:3]), *(f"{cosine:.3f}" for cosine in means[3:])])
    return report.section(
        "New nodes",
        f"Micro-F1 of the {_HELD_OUT:.0%} of the target nodes that the first model never saw, by their 5 nearest among "
        f"a fifth of the others; and the others' mean cosine to their first vectors. Means over {seeds} seeds.",
        report.table(_COLUMNS, rows),
    )


def _figures(dataset: Dataset, seed: int) -> Iterator[float]:
    order = np.random.default_rng(seed).permutation(len(dataset.targets))
    earlier, target = round(len(order) * (1 - _HELD_OUT)), dataset.target_type
    whole = keeping(dataset.graph, target, order)
    first = Stencil(dataset.metapaths, seed=seed, device="cpu").fit(keeping(dataset.graph, target, order[:earlier]))
    old = first.embed()
    retrained = [
        Stencil(dataset.metapaths, seed=seed, device="cpu").fit(whole, start_from=start) for start in (None, first)
    ]
    extended = np.concatenate([old, embed_new(first, whole, earlier, old.__getitem__).vectors])
    for vectors in extended, *(model.embed() for model in retrained):
        yield micro_f1(vectors, np.array(whole.nodes[target].labels), earlier)
    for model in reversed(retrained):
        yield measure_drift(model.align(np.arange(earlier), old), old, earlier).mean_cosine


def keeping(graph: Graph, node_type: str, rows: NDArray[np.intp]) -> Graph:
    """With only these nodes of one type, in this order."""
    kept = {kind: rows if kind == node_type else np.arange(len(nodes)) for kind, nodes in graph.nodes.items()}
    relations = [replace(r, matrix=r.matrix[kept[r.source_type]][:, kept[r.target_type]]) for r in graph.relations]
    return Graph(graph.nodes | {node_type: graph.nodes[node_type].take(rows)}, relations)


def micro_f1(vectors: Vectors, labels: NDArray[np.object_], earlier: int) -> float:
    labelled = np.flatnonzero([label is not None for label in labels])
    old, new = labelled[labelled < earlier], labelled[labelled >= earlier]
    knowns = (np.random.default_rng(seed).permutation(old)[: len(old) // 5] for seed in range(10))
    voters = (KNeighborsClassifier(5).fit(vectors[known], labels[known]) for known in knowns)
    return float(np.mean([voter.score(vectors[new], labels[new]) for voter in voters]))
