"""Fits a predictor to a set of labels, and predicts every node of their type."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.intervals import Intervals
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.errors import StencilError, quote
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import MetapathSpec
from stencil_core.graph.metapaths import resolve_metapath
from stencil_core.labels.blend import Blend, ValidationOutputs
from stencil_core.labels.candidates import AGGREGATES, Candidates, Ensembles, FoldModels
from stencil_core.labels.comparison import HeldOutLabels, choose_model, linear_table
from stencil_core.labels.examples import Inputs
from stencil_core.labels.moments import EarlierLabels, about_the_present
from stencil_core.labels.predictions import ESTIMATE_WIDTH, Predictions, Table
from stencil_core.labels.restatement import warn_of_restatement
from stencil_core.labels.targets import Indices, Targets
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sparse import row_lengths
from stencil_core.model.devices import resolve_device
from stencil_core.outcomes import Forecaster, History
from stencil_core.tuning import labels as tuned
from stencil_core.tuning.analysis import FOLDS, MOST_EXAMPLES


@dataclass(frozen=True)
class Predictor:
    classes: list[str]
    """Empty for numbers."""
    predictions: Predictions
    """For every node. A labelled one's come from models and inputs in which its fold's labels had no part."""
    model: Literal["graph", "linear"]
    """What made them: the blend of the candidates, or the set's linear model if that scored higher."""
    model_reason: str
    blend: dict[str, float]
    """Each candidate's weight."""
    scores: dict[str, Any]
    """Of the labelled nodes' predictions, with an `evaluation` beside the baselines."""
    warnings: list[str]
    """Of labels that only restate the dated rows."""
    explainer: Forecaster | None
    """Where the aggregates of dated rows have a part in the answers, its `reasons` name those that mattered."""

    def table(self, rows: NDArray[np.intp]) -> Table:
        """`[rows, classes]` of probabilities; or `[rows, 3]` of values and the ends of their 90% intervals."""
        return self.predictions.table(rows, len(self.classes) or ESTIMATE_WIDTH)


def fit_predictor(
    graph: Graph,
    node_type: str,
    vectors: NDArray[np.float32],
    labels: LabelSet | NumberSet,
    metapaths: Sequence[MetapathSpec] = (),
    device: str = "auto",
    *,
    earlier: EarlierLabels | None = None,
    table_names: Mapping[str, str] | None = None,
) -> Predictor:
    """Predicts every node of a type from its vector, its features, the labels around it and its dated rows.

    The labels are dealt into five folds. For each, candidates are fitted and blended on the other four. A labelled
    node is predicted by its fold's blend, and any other by that of all the folds' models. If the set's linear model
    scores higher on the same held-out labels, its predictions are given instead.

    Args:
        graph: The graph. Any labels that it holds are ignored.
        node_type: The type of the labelled nodes.
        vectors: `[nodes, dimensions]`, with a row for each node of that type.
        labels: The labels and their linear model, from `LabelSet.fit` or `NumberSet.fit` on the same vectors.
        metapaths: Those of over two hops are followed, as well as the relations.
        device: Where the inputs are aggregated and the network is trained: `auto`, `cpu`, or a GPU such as `cuda`.
        earlier: The labels that were given before the graph's latest rows, which are never matched with later ones.
            By default, all are of the present.
        table_names: As in `History`, for the words of warnings.

    Returns:
        The predictions, their held-out scores, and which model made them.

    Raises:
        StencilError: If there are fewer than 30 labels, or not one vector for each node.
    """
    if len(labels.rows) < tuned.FEWEST_LABELS:
        raise StencilError(f"There are {len(labels.rows)} labels. Give {tuned.FEWEST_LABELS} or more.")
    if len(vectors) != len(graph.nodes[node_type]):
        raise StencilError(f"There are {len(vectors)} vectors. Give one for each {quote(node_type)}.")
    graph = graph.without_labels()
    history = History(graph, table_names)
    earlier = earlier or EarlierLabels()
    targets = Targets.of(labels, vectors, earlier)
    resolved = [resolve_metapath(graph, spec) for spec in metapaths]
    candidates = Candidates(history, node_type, vectors, targets, resolved, resolve_device(device), earlier)
    predictions = _empty_predictions(targets, len(vectors))

    # Each fold's labelled nodes are predicted by models that never saw them: as of now, and as of their labels.
    then = _empty_predictions(targets, len(vectors)) if earlier else predictions
    scored_folds = _scored_folds(candidates)
    fitted = candidates.fit_folds(with_baselines=scored_folds if candidates.has_baseline else 0)
    for fold, models in enumerate(fitted):
        _predict_fold(predictions, then, candidates, fold, models)

    # The latter are scored beside the linear model's.
    held_out = _held_out_labels(candidates, fitted[:scored_folds])
    table = then.table(held_out.rows, len(targets.classes) or ESTIMATE_WIDTH)
    choice = choose_model(held_out, table, earlier.reader(vectors.__getitem__)(held_out.rows))

    # The better of the two predicts the rest.
    every_label = np.arange(len(targets.rows))
    ensembles = candidates.of_all_folds(fitted)
    validation = ValidationOutputs.joined([models.validation for models in fitted])
    blend = Blend.fit(targets, validation, targets.log_prior(every_label))
    if choice.model == "linear":
        for rows in _in_blocks(np.arange(len(vectors))):
            predictions.put(rows, linear_table(targets, vectors[rows], rows))
    else:
        intervals = None
        if targets.task == "regression":
            values = then.table(targets.rows[candidates.usable], ESTIMATE_WIDTH)[:, 0]
            intervals = _fit_intervals(targets, candidates.usable, targets.scale.transform(values))
        unlabelled = np.delete(np.arange(len(vectors)), targets.rows)
        if len(unlabelled) > tuned.MOST_FOR_ALL_FOLDS and len(targets.rows) > tuned.MOST_TRAINED:
            ensembles = fitted[0].ensembles  # every fold has all the examples that it can use
        _predict(predictions, unlabelled, candidates, ensembles, blend, intervals)

    weights = dict(zip(ensembles, blend.weights.tolist(), strict=True))
    scores, warnings, explainer = choice.scores, [], None
    if history.has_times:
        scores = about_the_present(scores)
        warnings = warn_of_restatement(history, node_type, labels, earlier)
    if candidates.aggregates and choice.model == "graph" and weights[AGGREGATES] >= tuned.LEAST_EXPLAINED_WEIGHT:
        explainer = candidates.aggregates.explainer(candidates.aggregates.fit(every_label))
    return Predictor(targets.classes, predictions, choice.model, choice.reason, weights, scores, warnings, explainer)


def _empty_predictions(targets: Targets, nodes: int) -> Predictions:
    if targets.task == "regression":
        return Predictions.empty(nodes, ESTIMATE_WIDTH, np.float64)
    longest_list = int(row_lengths(targets.y).max())
    kept = max(tuned.KEPT_CLASSES, 2 * longest_list)
    return Predictions.empty(nodes, min(kept, targets.width), np.float32)


def _scored_folds(candidates: Candidates) -> int:
    """How many folds are scored. The baseline must be fitted for each, so a large set uses only the first few."""
    if not candidates.has_baseline:
        return FOLDS
    return min(FOLDS, math.ceil(tuned.SCORED_ROWS * FOLDS / len(candidates.usable)))


def _fit_intervals(targets: Targets, indices: Indices, predicted: NDArray[np.float64]) -> Intervals:
    """From held-out predictions of these labels, on the targets' scale."""
    return Intervals.fit(predicted, targets.scale.transform(targets.numbers(indices)))


def _predict_fold(now: Predictions, then: Predictions, candidates: Candidates, fold: int, models: FoldModels) -> None:
    """`then` is `now` itself where all labels are of the present."""
    targets = candidates.targets
    blend = Blend.fit(targets, models.validation, models.log_prior)
    intervals = None
    if targets.task == "regression":
        intervals = _fit_intervals(targets, models.validation.indices, blend(models.validation.outputs)[:, 0])
    _predict(now, targets.rows[candidates.folds == fold], candidates, models.ensembles, blend, intervals)
    if then is not now:
        for indices in _in_blocks(candidates.usable[candidates.folds[candidates.usable] == fold]):
            then.put(targets.rows[indices], _table(candidates.inputs_then(indices), models.ensembles, blend, intervals))


def _predict(
    predictions: Predictions,
    rows: NDArray[np.intp],
    candidates: Candidates,
    ensembles: Ensembles,
    blend: Blend,
    intervals: Intervals | None,
) -> None:
    def predict(block: NDArray[np.intp]) -> None:
        predictions.put(block, _table(candidates.inputs(block), ensembles, blend, intervals))

    candidates.side_by_side(predict, _in_blocks(rows), tuned.MOST_BLOCKS_AT_ONCE)


def _table(inputs: Inputs, ensembles: Ensembles, blend: Blend, intervals: Intervals | None) -> Table:
    table = blend(_outputs(ensembles, blend, inputs))
    return table if intervals is None else blend.targets.scale.inverse_transform(intervals.around(table[:, 0]))


def _outputs(ensembles: Ensembles, blend: Blend, inputs: Inputs) -> NDArray[np.float32]:
    """`[candidates, rows, outputs]`. A candidate that has no weight in the blend is not run."""
    outputs = np.zeros((len(ensembles), len(inputs.vectors), blend.targets.width), dtype=np.float32)
    for output, models, weight in zip(outputs, ensembles.values(), blend.weights, strict=True):
        if weight > 0:
            for model in models:
                output += model(inputs) / len(models)
    return outputs


def _in_blocks(rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    if not len(rows):
        return []
    return [rows[block] for block in row_blocks(len(rows), tuned.ROWS_AT_ONCE)]


def _held_out_labels(candidates: Candidates, fitted: list[FoldModels]) -> HeldOutLabels:
    """A sample of the labels of the first folds, which are `fitted`, with the baseline's predictions of them."""
    targets = candidates.targets
    scored = candidates.usable[candidates.folds[candidates.usable] < len(fitted)]
    indices, weights = targets.sample(scored, MOST_EXAMPLES)
    if not candidates.has_baseline:
        return HeldOutLabels(targets, indices, weights, baselines={})

    table = np.empty((len(indices), targets.width))
    for fold, models in enumerate(fitted):
        is_in_fold = candidates.folds[indices] == fold
        if models.baseline is not None and is_in_fold.any():
            outputs = models.baseline(candidates.inputs_then(indices[is_in_fold], with_aggregates=False))
            alone = Blend(targets, np.ones(1, dtype=np.float32), models.log_prior)
            table[is_in_fold] = alone(outputs[None])
    if targets.task == "regression":
        table = targets.scale.inverse_transform(table)
    return HeldOutLabels(targets, indices, weights, baselines={"trees_on_features": table})
