"""Fits the candidate models for each fold, with no label of that fold as a target or an input."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from stencil_core.analysis.label_sets import find_rows
from stencil_core.evaluation.folds import draw_half_folds
from stencil_core.graph.metapaths import Metapath
from stencil_core.labels.aggregates import Aggregates
from stencil_core.labels.blend import ValidationOutputs
from stencil_core.labels.examples import Examples, Inputs, Model
from stencil_core.labels.inputs import node_inputs
from stencil_core.labels.label_inputs import LabelInputs
from stencil_core.labels.linear import fit_linear
from stencil_core.labels.moments import EarlierLabels, shared_moments
from stencil_core.labels.network import fit_network
from stencil_core.labels.operators import Operators
from stencil_core.labels.targets import Indices, Targets
from stencil_core.labels.trees import fit_trees
from stencil_core.linalg.tensors.threads import divided_threads
from stencil_core.outcomes.history import History
from stencil_core.tuning import labels as tuned
from stencil_core.tuning.analysis import FOLDS, MOST_CLASSES_OF_A_JOB

AGGREGATES = "aggregates"
"""The name of the candidate that reads the dated rows."""

Part = TypeVar("Part")
Result = TypeVar("Result")

Ensembles: TypeAlias = dict[str, list[Model]]
"""By candidate: its fitted models. Its output is their mean."""


class FoldModels(NamedTuple):
    ensembles: Ensembles
    validation: ValidationOutputs
    log_prior: NDArray[np.float32]
    baseline: Model | None
    """Trees on the node's own features."""


class Candidates:
    """Every node's inputs, the labels' folds, and the models that can be fitted on them.

    A model is fitted and scored on the inputs of each label's moment, and answers from those of the present.
    """

    def __init__(
        self,
        history: History,
        node_type: str,
        vectors: NDArray[np.float32],
        targets: Targets,
        metapaths: Sequence[Metapath],
        device: torch.device,
        earlier: EarlierLabels,
    ) -> None:
        graph = history.graph
        self.targets = targets
        self._vectors = vectors
        self._device = device
        self._label_count = len(targets.rows)
        self.folds, halves = draw_half_folds(self._label_count)
        self.usable = np.flatnonzero(earlier.can_read(targets.rows))
        """The labels that models may be fitted and scored on."""
        self._trained, self._sample_weights = targets.sample(self.usable, tuned.MOST_TRAINED)
        self._read_then = earlier.reader(vectors.__getitem__)
        with torch.no_grad():
            operators = Operators(graph, node_type, metapaths, device)
            self._nodes = node_inputs(graph, node_type, vectors, operators, device)
            self._labels = LabelInputs(targets, halves, self._trained, operators, device)
            del operators

            self._earlier = self.usable[np.isin(targets.rows[self.usable], earlier.rows)]
            self._earlier_features = self._nodes.at(targets.rows[self._earlier])
            self._earlier_labels = self._labels.to_answer(targets.rows[self._earlier])
            if len(self._earlier):
                self._go_back(history, node_type, metapaths, halves, earlier)

        self.aggregates = None
        if history.has_times:
            self._moments = earlier.moments_of(targets.rows, history.now)
            self.aggregates = Aggregates.of(history, node_type, targets, self.usable, self._moments)

    def _go_back(
        self, history: History, node_type: str, metapaths: Sequence[Metapath], halves: Indices, earlier: EarlierLabels
    ) -> None:
        """Compute the earlier labels' inputs on the graph as it was."""
        rows = self.targets.rows[self._earlier]
        vectors = self._vectors.copy()
        vectors[rows] = self._read_then(rows)
        moments = shared_moments(earlier.moments_of(rows, history.now))
        for moment in np.unique(moments).tolist():
            places = np.flatnonzero(moments == moment)
            operators = Operators(history.graph, node_type, metapaths, self._device, moment)
            nodes = node_inputs(history.graph, node_type, vectors, operators, self._device, scaled_like=self._nodes)
            labels = LabelInputs(self.targets, halves, self._trained, operators, self._device)
            self._earlier_features[places] = nodes.at(rows[places])
            self._earlier_labels[places] = labels.to_answer(rows[places])
            self._labels.train_as(labels, self._earlier[places])

    @property
    def has_baseline(self) -> bool:
        has_features = len(self._nodes.own) > 0
        return has_features and self.targets.task != "multilabel" and self.targets.width <= MOST_CLASSES_OF_A_JOB

    def inputs(self, rows: NDArray[np.intp]) -> Inputs:
        """What these nodes are predicted from now. A labelled one's lack the labels of its fold."""
        aggregates = self.aggregates.as_of(rows) if self.aggregates else _no_columns(rows)
        return Inputs(self._vectors[rows], self._nodes.at(rows), self._labels.to_answer(rows), aggregates)

    def inputs_then(self, indices: Indices, *, with_aggregates: bool = True) -> Inputs:
        """As `inputs`, for some of the usable labels, each as of its moment."""
        rows = self.targets.rows[indices]
        labels = self._labels.to_answer(rows)
        places, is_earlier = find_rows(self._earlier, indices)
        labels[torch.from_numpy(is_earlier)] = self._earlier_labels[places[is_earlier]]
        inputs = self._with_labels(labels, indices)
        return self._with_aggregates(inputs, indices) if with_aggregates else inputs

    def _with_labels(self, labels: torch.Tensor, indices: Indices) -> Inputs:
        """The other inputs of these labels' nodes, each as of its moment."""
        rows = self.targets.rows[indices]
        features = self._nodes.at(rows)
        places, is_earlier = find_rows(self._earlier, indices)
        features[torch.from_numpy(is_earlier)] = self._earlier_features[places[is_earlier]]
        return Inputs(self._read_then(rows), features, labels, _no_columns(rows))

    def fit_folds(self, *, with_baselines: int) -> list[FoldModels]:
        """The first `with_baselines` get a baseline. Such small fits use the cores best side by side."""

        def fit(fold: int) -> FoldModels:
            return self._fit_fold(fold, with_baseline=fold < with_baselines)

        return self.side_by_side(fit, range(FOLDS), tuned.MOST_TRAINED_AT_ONCE // len(self._trained))

    def side_by_side(self, work: Callable[[Part], Result], parts: Sequence[Part], most: int) -> list[Result]:
        """With up to `most` parts at once. A GPU, or the aggregates' trees, are busy with one."""
        if self._device.type != "cpu" or self.aggregates or len(parts) < 2:
            return list(map(work, parts))
        context = copy_context()  # so that the threads' large arrays come out of the same `Scratch`
        with divided_threads(min(len(parts), most)) as mapper:
            return list(mapper(lambda part: context.copy().run(work, part), parts))

    def _fit_fold(self, fold: int, *, with_baseline: bool) -> FoldModels:
        """On the labels of the other folds. Some of those are kept back, to stop the fits and to weigh them."""
        seen = np.flatnonzero(self.folds[self._trained] != fold)
        log_prior = self.targets.log_prior(np.flatnonzero(self.folds != fold))
        order = np.random.default_rng(fold).permutation(len(seen))
        stride = int(tuned.VALIDATION_SHARE * len(order))

        ensembles: Ensembles = defaultdict(list)
        validated = []
        baseline = None
        for repeat in range(2 if self._is_small else 1):
            start = repeat * stride
            kept_back = np.sort(order[start : start + min(stride, tuned.MOST_VALIDATED)])
            training = self._examples(np.delete(seen, kept_back), fold)
            validation = self._examples(seen[kept_back], fold)

            models = self._fit_each(training, validation, log_prior, seed=2 * fold + repeat)
            inputs = self._with_aggregates(validation.inputs, validation.indices)
            outputs = np.stack([model(inputs) for model in models.values()])
            validated.append(ValidationOutputs(outputs, validation.indices, validation.weights))
            for name, model in models.items():
                ensembles[name].append(model)
            if with_baseline and baseline is None:
                baseline = fit_trees(self.targets, training, validation, log_prior, self._nodes.own, with_labels=False)

        if self._is_small:
            ensembles.update(self._refit_linear(self._examples(seen, fold)))
        return FoldModels(dict(ensembles), ValidationOutputs.joined(validated), log_prior, baseline)

    def of_all_folds(self, fitted: Sequence[FoldModels]) -> Ensembles:
        """The models that predict a node with no label."""
        ensembles: Ensembles = defaultdict(list)
        for fold_models in fitted:
            for name, models in fold_models.ensembles.items():
                ensembles[name] += models
        if self._is_small:
            inputs = self.inputs_then(self.usable, with_aggregates=False)
            examples = Examples(inputs, self.usable, np.ones(len(self.usable)))
            ensembles.update(self._refit_linear(examples))
        return dict(ensembles)

    @property
    def _is_small(self) -> bool:
        return self._label_count <= tuned.SMALL_SET

    def _examples(self, places: NDArray[np.intp], fold: int) -> Examples:
        """Of these places among the trained labels, with none of the fold's as an input."""
        indices = self._trained[places]
        inputs = self._with_labels(self._labels.to_train(indices, fold), indices)
        return Examples(inputs, indices, self._sample_weights[places])

    def _with_aggregates(self, inputs: Inputs, indices: Indices) -> Inputs:
        if self.aggregates is None:
            return inputs
        return inputs._replace(aggregates=self.aggregates.as_of(self.targets.rows[indices], self._moments[indices]))

    def _fit_each(
        self, training: Examples, validation: Examples, log_prior: NDArray[np.float32], seed: int
    ) -> dict[str, Model]:
        targets = self.targets
        models = self._fit_linear(training)
        if self._label_count >= tuned.FEWEST_FOR_RIVALS:
            models["network"] = fit_network(targets, training, validation, log_prior, self._device, seed)
        suits_trees = targets.task != "multilabel" and targets.width <= tuned.MOST_TREE_CLASSES
        if self._label_count >= tuned.FEWEST_FOR_TREES and suits_trees:
            columns = self._nodes.for_trees
            models["trees"] = fit_trees(targets, training, validation, log_prior, columns, with_labels=True)
        if self.aggregates:
            models[AGGREGATES] = self.aggregates.fit(training.indices)
        return models

    def _fit_linear(self, examples: Examples) -> dict[str, Model]:
        if self.targets.task == "regression" or not self._is_small:
            return {"linear": fit_linear(self.targets, examples, tuned.LARGE_LINEAR_SCALE)}
        models = {"linear": fit_linear(self.targets, examples, tuned.SMALL_LINEAR_SCALE)}
        if self._label_count >= tuned.FEWEST_FOR_RIVALS:
            models["less_regularised_linear"] = fit_linear(self.targets, examples, tuned.LARGE_LINEAR_SCALE)
        return models

    def _refit_linear(self, examples: Examples) -> Ensembles:
        """With no label kept back. In a small set every label counts, and these fits take no time."""
        return {name: [model] for name, model in self._fit_linear(examples).items()}


def _no_columns(rows: NDArray[np.intp]) -> NDArray[np.float32]:
    return np.empty((len(rows), 0), dtype=np.float32)
