"""How good a fitted model's vectors are: by their labels, or else by held-out links. Nothing here steers a fit."""

from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.link_probe import hide_links, link_aucs, surroundings
from stencil_core.analysis.probe import commonest_hits, probe_hits
from stencil_core.analysis.sampling import stratified_sample
from stencil_core.errors import MetapathError, StencilError, quote
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.graph.columns import Coded, take
from stencil_core.graph.graph import Graph
from stencil_core.graph.labels import all_classes, rows_with_labels
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.views import View, select_views
from stencil_core.model.baselines import Baselines
from stencil_core.model.stencil import Stencil
from stencil_core.propagation.random_walk import hops_of
from stencil_core.tuning import analysis as tuned

_MENDS = {
    "features": "The graph adds little to the features here. Check its edges, or add relations.",
    "propagation": "Averaging over neighbours does about as well here. The vectors are still usable.",
    "commonest_class": "They say little of these labels. Add features or relations that bear on them.",
    "popular": "To recommend, give the job a hop to predict.",
    "random": "The links hold no pattern that the vectors find. Check the edges.",
}


def probed_nodes(nodes: Nodes) -> Baselines | None:
    """The labelled nodes that vectors are judged on, for `Stencil.fit` and `evaluate`; None if there are too few."""
    rows = rows_with_labels(labels := Coded.of(nodes.labels or []))
    if len(rows) >= tuned.FEWEST_NODES and 2 <= len(all_classes(labels)) <= min(tuned.PROBED_CLASSES, len(rows) // 2):
        return Baselines(rows[stratified_sample(labels.take(rows), tuned.PROBED_NODES)[0]])
    return None


def evaluate(
    model: Stencil,
    graph: Graph,
    views: list[View] | None = None,
    probed: Baselines | None = None,
    vectors: NDArray[np.float32] | None = None,
) -> Evaluation:
    """For the graph that the model was fitted on. `views` and `vectors` are the model's, if they are at hand."""
    views = views or list(select_views(graph, model.used_metapaths)[0].values())
    target = views[0].metapath.target_type
    if probed := probed or probed_nodes(graph.nodes[target]):
        probed_vectors = model.embed_rows(probed.rows) if vectors is None else vectors[probed.rows]
        return _by_labels(probed_vectors, graph, views, probed)
    return _by_links(model, graph, target)


def warn_of(evaluation: Evaluation) -> list[str]:
    weakest = min(evaluation.not_ahead_of, key=evaluation.baselines.__getitem__, default="")
    return evaluation.warnings("The vectors", _MENDS.get(weakest, ""))


def _by_labels(probed_vectors: NDArray[np.float32], graph: Graph, views: list[View], probed: Baselines) -> Evaluation:
    rows = probed.rows
    known = list(take(graph.nodes[views[0].metapath.target_type].labels or [], rows))
    hits = {name: probe_hits(vectors, known) for name, vectors in probed.of(graph, views).items()}
    held_out = f"the labels of {len(rows):,} nodes, in {tuned.PROBE_FOLDS} folds of a logistic regression"
    ours = probe_hits(probed_vectors, known)
    return Evaluation.of(held_out, "accuracy", ours, hits | {"commonest_class": commonest_hits(known)})


def _by_links(model: Stencil, graph: Graph, target: str) -> Evaluation:
    """The model has seen every link, so a cheap one of its kind is fitted without some."""
    part, rng = surroundings(graph, target, tuned.REFITTED_NODES), np.random.default_rng(0)
    rest, hidden = hide_links(part, hops_of(part, target), rng)
    if (count := sum(len(links.nodes) for links in hidden)) < tuned.FEWEST_NODES:
        raise StencilError(f"Too few links could be held out, and under {tuned.FEWEST_NODES} nodes have a label.")
    options = asdict(model.config) | {"steps": min(model.config.steps, tuned.REFITTED_STEPS), "workers": 1}
    refit = Stencil(
        model.used_metapaths, **options if model.method == "paper" else options | {"preset": "fast", "steps": 0}
    )
    try:
        views = list(select_views(rest, model.used_metapaths)[0].values())
    except MetapathError:
        raise StencilError("Too few links are left once some are held out.") from None
    baselines = Baselines(np.arange(len(rest.nodes[target])))
    vectors = {"score": refit.fit(rest, baselines=baselines).embed()}
    vectors |= baselines.of(rest, views)
    aucs = link_aucs(rest, hidden, vectors, rng)
    held_out = f"{count:,} links of {quote(target)} nodes, which a {quote(refit.config.preset)} fit was not shown"
    return Evaluation.of(held_out, "auc", aucs.pop("score"), aucs | {"random": np.full(count, 0.5)})
