"""How good a fitted model's vectors are: by their labels, or else by held-out links. Nothing here steers a fit."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.probe import commonest_hits, probe_hits
from stencil_core.analysis.sampling import stratified_sample
from stencil_core.errors import MetapathError, StencilError, quote
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.evaluation.link_probe import hide_links, link_aucs, sample_subgraph
from stencil_core.graph.columns import Coded, take
from stencil_core.graph.graph import Graph
from stencil_core.graph.labels import all_classes, classes_in, rows_with_labels
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.views import View, select_views
from stencil_core.model.baselines import Baselines
from stencil_core.model.stencil import Stencil
from stencil_core.propagation.random_walk import hops_of
from stencil_core.tuning import analysis as tuned

_MENDS = {
    "features": "The graph adds little to the features here. Check its edges, or add relations.",
    "propagation": "Averaging over neighbours does about as well here. The vectors are still usable.",
    "commonest_class": "The vectors say little about these labels. Add features or relations that are relevant.",
    "popular": "To recommend, give the job a hop to predict.",
    "random": "The links hold no pattern that the vectors find. Check the edges.",
}


def probed_nodes(nodes: Nodes) -> Baselines | None:
    """The labelled nodes that vectors are judged on, for `Stencil.fit` and `evaluate`; None if there are too few."""
    labels = Coded.of(nodes.labels or [])
    rows = rows_with_labels(labels)
    most_classes = min(tuned.PROBED_CLASSES, len(rows) // 2)
    if len(rows) < tuned.FEWEST_NODES or not 2 <= len(all_classes(labels)) <= most_classes:
        return None
    sampled, _ = stratified_sample(labels.take(rows), tuned.PROBED_NODES)
    return Baselines(rows[sampled])


def evaluate(
    model: Stencil,
    graph: Graph,
    views: list[View] | None = None,
    probed: Baselines | None = None,
    vectors: NDArray[np.float32] | None = None,
) -> Evaluation:
    """Score a model's vectors beside baselines: by the target type's labels, or with too few by held-out links.

    Args:
        model: A fitted model.
        graph: The graph that it was fitted on.
        views: The model's views, if they are at hand.
        probed: What `probed_nodes` gave, if the fit was given it as its `baselines`.
        vectors: What `model.embed()` gives, if that is at hand.

    Raises:
        StencilError: If there are too few labels, and too few links can be held out.
    """
    views = views or list(select_views(graph, model.used_metapaths)[0].values())
    target = views[0].metapath.target_type
    probed = probed or probed_nodes(graph.nodes[target])
    if probed is None and views[0].metapath.is_alone:
        raise StencilError(f"No link joins two nodes, and under {tuned.FEWEST_NODES} nodes have a label.")
    if probed is None:
        return _by_links(model, graph, target)
    probed_vectors = model.embed_rows(probed.rows) if vectors is None else vectors[probed.rows]
    return _by_labels(probed_vectors, graph, views, probed)


def warn_of(evaluation: Evaluation) -> list[str]:
    weakest = min(evaluation.not_ahead_of, key=evaluation.baselines.__getitem__, default="")
    return evaluation.warnings("The vectors", _MENDS.get(weakest, ""))


def _by_labels(probed_vectors: NDArray[np.float32], graph: Graph, views: list[View], probed: Baselines) -> Evaluation:
    labels = list(take(graph.nodes[views[0].metapath.target_type].labels or [], probed.rows))
    # With no metapath there is nothing to propagate, and the vectors are the features.
    baselines = {} if views[0].metapath.is_alone else probed.of(graph, views)
    hits = {name: probe_hits(vectors, labels) for name, vectors in baselines.items()}
    hits["commonest_class"] = commonest_hits(labels)
    # One guess is made for each node. Where a node has several labels, it is right if it is any of them.
    has_several = any(len(classes_in(label)) > 1 for label in labels)
    metric = "precision@1" if has_several else "accuracy"
    held_out = f"the labels of {len(labels):,} nodes, in {tuned.PROBE_FOLDS} folds of a logistic regression"
    return Evaluation.of(held_out, metric, probe_hits(probed_vectors, labels), hits)


def _by_links(model: Stencil, graph: Graph, target: str) -> Evaluation:
    """The model has seen every link, so a cheap one of its kind is fitted without some."""
    rng = np.random.default_rng(0)
    part = sample_subgraph(graph, target, tuned.REFITTED_NODES)
    rest, hidden = hide_links(part, hops_of(part, target), rng)
    count = sum(len(edges.starts) for edges in hidden)
    if count < tuned.FEWEST_NODES:
        raise StencilError(f"Too few links could be held out, and under {tuned.FEWEST_NODES} nodes have a label.")
    try:
        views = list(select_views(rest, model.used_metapaths)[0].values())
    except MetapathError:
        raise StencilError("Too few links are left once some are held out.") from None

    baselines = Baselines(np.arange(len(rest.nodes[target])))
    refit = _cheaper(model).fit(rest, baselines=baselines)
    aucs = link_aucs(rest, hidden, {"score": refit.embed(), **baselines.of(rest, views)}, rng)
    aucs["random"] = np.full(count, 0.5)
    held_out = f"{count:,} links of {quote(target)} nodes, which a {quote(refit.config.preset)} fit was not shown"
    return Evaluation.of(held_out, "auc", aucs.pop("score"), aucs)


def _cheaper(model: Stencil) -> Stencil:
    """An unfitted model with the same metapaths and settings, on one worker, that trains little or not at all."""
    options: dict[str, Any] = asdict(model.config) | {"workers": 1}
    if model.method == "paper":
        options["steps"] = min(model.config.steps, tuned.REFITTED_STEPS)
    else:
        options |= {"preset": "fast", "steps": 0}
    return Stencil(model.used_metapaths, **options)
