"""Nodes that an update gives other nodes' features and edges, against the same nodes in a full retrain."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import Dataset
from benchmarks.timing import report
from benchmarks.uses.extending import micro_f1
from stencil_core import Graph, Stencil
from stencil_core.graph.columns import take
from stencil_core.graph.metapaths import undirected_hops
from stencil_core.graph.updating import update_graph
from stencil_core.model.extension import embed_changed

_CHANGED = 0.1


def run(load: Callable[[str], Dataset], graphs: list[str], seeds: int) -> str:
    rows = []
    for name in graphs:
        means = np.mean([_figures(load(name), seed) for seed in range(seeds)], axis=0)
        rows.append([name, *(f"{100 * f1:.1f}" for f1 in means)])
    return report.section(
        "Changed nodes",
        f"Micro-F1 of the {_CHANGED:.0%} of the target nodes that took others' features, edges and labels, by their 5 "
        f"nearest among a fifth of the rest. Means over {seeds} seeds.",
        report.table(["", "Updated", "Retrained", "Left as they were"], rows),
    )


def taking_places(graph: Graph, kind: str, rows: NDArray[np.intp], donors: NDArray[np.intp]) -> dict[str, Any]:
    """The update that gives each of `rows` the features and edges of its donor."""
    nodes, added, removed = graph.nodes[kind], [], []
    ids = list(take(nodes.ids, rows))
    for hop in (hop for hop in undirected_hops(graph) if hop.step.source_type == kind):
        named = {"source_type": kind, "relation": hop.relation.name, "target_type": hop.step.target_type}
        others = graph.nodes[hop.step.target_type].ids
        old, new = (hop.matrix()[some].tocoo() for some in (rows, donors))
        source, target = _ends(old, ids, others)
        back = hop.direction == "both"
        removed.append(named | {"source": source + target * back, "target": target + source * back})
        source, target = _ends(new, ids, others)
        added.append(named | {"source": source, "target": target, "weights": new.data})
    listed = {"ids": ids} | ({} if nodes.features is None else {"features": nodes.features[donors]})
    return {"graph": {"nodes": {kind: listed}, "edges": added}, "remove": {"edges": removed}}


def _ends(edges: Any, sources: Sequence[str], targets: Sequence[str]) -> tuple[list[str], list[str]]:
    return list(take(sources, edges.row)), list(take(targets, edges.col))


def _figures(dataset: Dataset, seed: int) -> list[float]:
    graph, target = dataset.graph, dataset.target_type
    order = np.random.default_rng(seed).permutation(len(dataset.targets))
    unchanged = len(order) - (count := round(_CHANGED * len(order)))
    rows, donors, labels = order[unchanged:], order[:count], np.array(graph.nodes[target].labels)
    labels[rows] = labels[donors]
    old = (model := Stencil(dataset.metapaths, seed=seed, device="cpu").fit(graph)).embed()
    change = update_graph(graph, taking_places(graph, target, rows, donors))
    retrained = Stencil(dataset.metapaths, seed=seed, device="cpu").fit(change.graph).embed()
    judged = order[count:]  # without the donors, which would be their twins
    all_three = embed_changed(model, change, old), retrained, old
    return [micro_f1(vectors[judged], labels[judged], unchanged - count) for vectors in all_three]
