"""A trained job's scores and label sets. The vectors are good without them, so a failure here is a warning."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from stencil_core import Graph, StencilError
from stencil_core.analysis.diagnostics import warn_of_giveaways
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.analysis.scores import Scores, score
from stencil_core.analysis.search import Rows
from stencil_core.errors import quote
from stencil_core.graph.columns import take
from stencil_core.graph.labels import Label, all_classes
from stencil_core.graph.nodes import labelled
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.sparse import torch_product
from stencil_core.model.baselines import Baselines
from stencil_core.model.evaluation import evaluate, warn_of
from stencil_core.model.stencil import Stencil
from stencil_core.tuning.analysis import FEWEST_NODES, MOST_CLASSES_OF_A_JOB
from stencil_service.store.label_sets import GRAPH_LABELS, new_label_set
from stencil_service.store.models import StoredLabelSet, StoredPredictor
from stencil_service.store.predictors import predictors_for
from stencil_service.store.results.vectors.base import Vectors

logger = logging.getLogger(__name__)

CarriedLabels = dict[tuple[str, str], dict[str, Label | float]]
"""An earlier job's label sets, by node type and name, each with its labels by node id."""


@dataclass
class Scoring:
    scores: dict[str, Any] = field(default_factory=dict)
    label_sets: list[StoredLabelSet] = field(default_factory=list)
    predictors: list[StoredPredictor] = field(default_factory=list)
    """The tasks that improve them."""
    warnings: list[str] = field(default_factory=list)

    def score(self, vectors: Vectors, labels: Sequence[Label] | None, known: Scores | None = None) -> None:
        if labels:
            with self.or_warn("The vectors were not scored."):
                self.scores |= asdict(known or score(vectors, labels))

    def evaluate(
        self, model: Stencil, graph: Graph, views: list[View], probed: Baselines | None, vectors: Vectors
    ) -> None:
        has_something_to_hold_out = probed is not None or not views[0].metapath.is_alone
        if len(views[0].linked) >= FEWEST_NODES and has_something_to_hold_out:
            with self.or_warn("The vectors were not evaluated."):
                evaluation = evaluate(model, graph, views, probed, vectors)
                self.scores["evaluation"] = asdict(evaluation)
                self.warnings += warn_of(evaluation)

    def add_label_set(
        self, job_id: str, kind: str, name: str, rows: Rows, labels: Sequence[Any], vectors: Vectors
    ) -> None:
        if labels and isinstance(labels[0], float):
            stored = new_label_set(job_id, kind, name, NumberSet.fit(rows, np.array(labels), vectors.__getitem__))
        else:
            stored = new_label_set(job_id, kind, name, LabelSet.fit(rows, labels, vectors.__getitem__))
        self.label_sets.append(stored)
        self.predictors += predictors_for(stored, len(rows))

    @contextmanager
    def or_warn(self, loss: str) -> Iterator[None]:
        try:
            yield
        except StencilError as error:
            self.warnings.append(f"{loss} {error}")
        except Exception as error:
            logger.exception(loss)
            self.warnings.append(f"{loss} That failed with {type(error).__name__}; the worker's log has the details.")


def fit_label_sets(
    job_id: str,
    graph: Graph,
    views: Sequence[View],
    vectors: Mapping[str, Vectors],
    carried: CarriedLabels,
) -> Scoring:
    """With a warning of each metapath that gives the labels away."""
    found = Scoring()
    target = views[0].metapath.target_type
    if given := graph.nodes[target].labels:
        with found.or_warn("The metapaths were not checked for giving the labels away."):
            found.warnings += warn_of_giveaways(views, given, torch_product)
    for kind in vectors:
        with found.or_warn(f"The labels of {quote(kind)} have no label set, so at most a vote classifies those nodes."):
            rows, labels = labelled(graph.nodes[kind])
            if graph.nodes[kind].numbers is not None or 2 <= len(all_classes(labels)) <= MOST_CLASSES_OF_A_JOB:
                found.add_label_set(job_id, kind, GRAPH_LABELS, rows, labels, vectors[kind])
    for (kind, name), by_id in carried.items():
        with found.or_warn(f"The label set {quote(name)} is left behind."):
            ids = graph.nodes[kind].ids if kind in vectors else []
            rows = np.flatnonzero([node in by_id for node in ids])
            labels = [by_id[node] for node in take(ids, rows)]
            if len(set(map(str, labels))) < 2:
                raise StencilError("Too few of its nodes are here.")
            found.add_label_set(job_id, kind, name, rows, labels, vectors[kind])
    return found
