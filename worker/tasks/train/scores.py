"""A trained job's scores and label sets. The vectors are good without them, so a failure here is a warning."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from hashlib import sha256
from typing import Any

from stencil_core import Graph, StencilError
from stencil_core.analysis.diagnostics import warn_of_giveaways
from stencil_core.analysis.scores import Scores, score
from stencil_core.analysis.search import Rows
from stencil_core.errors import quote
from stencil_core.graph.columns import take
from stencil_core.graph.labels import Label, all_classes, classes_in
from stencil_core.graph.nodes import Nodes, labelled
from stencil_core.graph.views import View
from stencil_core.labels.moments import EarlierLabels, about_the_present
from stencil_core.labels.restatement import warn_of_restatement
from stencil_core.linalg.tensors.sparse import torch_product
from stencil_core.model.baselines import Baselines
from stencil_core.model.evaluation import evaluate, warn_of
from stencil_core.model.stencil import Stencil
from stencil_core.outcomes import History
from stencil_core.tuning.analysis import FEWEST_NODES, MOST_CLASSES_OF_A_JOB
from stencil_service.forecasts.histories import table_names_of
from stencil_service.labels.fitting import SetFitter
from stencil_service.labels.job_nodes import JobNodes
from stencil_service.labels.named import SetKey
from stencil_service.store.graphs import latest_time
from stencil_service.store.label_sets import GRAPH_LABELS, Labels, new_label_set
from stencil_service.store.models import Job, StoredLabelSet, StoredPredictor
from stencil_service.store.predictors import predictors_for
from stencil_service.store.results.vectors.base import Vectors
from stencil_service.store.store import Store
from worker.runner.outages import through_outages
from worker.tasks.train.alignment import CarriedSet

logger = logging.getLogger(__name__)


@dataclass
class Scoring:
    scores: dict[str, Any] = field(default_factory=dict)
    label_sets: list[StoredLabelSet] = field(default_factory=list)
    predictors: list[StoredPredictor] = field(default_factory=list)
    """The tasks that improve them."""
    warnings: list[str] = field(default_factory=list)
    types_with_earlier_labels: set[str] = field(default_factory=set)
    """Those whose labels came before some of the rows that the vectors were trained on."""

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
                scores = {"evaluation": asdict(evaluation)}
                is_of_dated_labels = probed is not None and latest_time(graph) is not None
                self.scores |= about_the_present(scores) if is_of_dated_labels else scores
                self.warnings += warn_of(evaluation)
                if probed is not None:
                    self.scores["labels_digest"] = _digest(graph.nodes[views[0].metapath.target_type], probed.rows)

    def add_label_set(self, fitter: SetFitter, labels: Labels, earlier: EarlierLabels) -> None:
        stored = new_label_set(fitter.job_id, fitter.node_type, fitter.set_name, labels, earlier)
        self.label_sets.append(stored)
        self.predictors += predictors_for(stored, len(labels.rows))

    def add_graph_labels(self, fitter: SetFitter, graph: Graph, graph_id: str) -> None:
        """With a warning if they only restate the dated rows."""
        nodes = graph.nodes[fitter.node_type]
        rows, labels = labelled(nodes)
        are_numbers = nodes.numbers is not None
        if not (are_numbers or 2 <= len(all_classes(labels)) <= MOST_CLASSES_OF_A_JOB):
            return
        earlier = through_outages(fitter.store, lambda: fitter.recall(take(nodes.ids, rows), rows, labels, known={}))
        if earlier:
            self.types_with_earlier_labels.add(fitter.node_type)
        fitted = fitter.fit_rows(rows, labels, earlier, are_numbers=are_numbers)
        self.add_label_set(fitter, fitted, earlier)
        if fitter.nodes.now is not None:
            with self.or_warn("The labels were not checked for restating the rows."):
                history = History(graph, table_names_of(fitter.store, graph_id))
                self.warnings += warn_of_restatement(history, fitter.node_type, fitted, earlier)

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
    store: Store,
    job: Job,
    graph: Graph,
    views: Sequence[View],
    vectors: Mapping[str, Vectors],
    carried: Mapping[SetKey, CarriedSet],
) -> Scoring:
    """With a warning of each metapath that gives the labels away."""
    found = Scoring()
    target = views[0].metapath.target_type
    if given := graph.nodes[target].labels:
        with found.or_warn("The metapaths were not checked for giving the labels away."):
            found.warnings += warn_of_giveaways(views, given, torch_product)
    nodes = JobNodes.of_graph(graph, vectors, lambda node_type, rows: vectors[node_type][rows])
    for kind in vectors:
        with found.or_warn(
            f"The labels of {quote(kind)} have no label set, so they can only be predicted by a neighbours' vote."
        ):
            found.add_graph_labels(SetFitter(store, job.id, nodes, kind, GRAPH_LABELS), graph, job.graph_id)
    for (kind, name), one in carried.items():
        with found.or_warn(f"The label set {quote(name)} was not carried over."):
            if len({str(one.labels[node]) for node in nodes.rows_of(kind, one.labels)}) < 2:
                raise StencilError("Too few of its nodes are in this graph.")
            fitter = SetFitter(store, job.id, nodes, kind, name)
            fitted = through_outages(store, partial(fitter.fit, one.kind, one.labels, one.moments))
            found.add_label_set(fitter, fitted.labels, fitted.earlier)
    return found


def _digest(nodes: Nodes, rows: Rows) -> str:
    """The same for the same ids with the same labels, in whatever order they came."""
    labels = [sorted(classes_in(label)) for label in take(nodes.labels or [], rows)]
    pairs = sorted(zip(take(nodes.ids, rows), labels, strict=True))
    return sha256(json.dumps(pairs).encode()).hexdigest()[:16]
