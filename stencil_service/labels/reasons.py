"""The reasons for a predicted class or number, in ids, names and words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stencil_core.analysis.explanations import column_names
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.paths import Node
from stencil_core.analysis.search import Rows
from stencil_core.evaluation.folds import draw_half_folds
from stencil_core.graph.labels import Label
from stencil_core.labels.reasons import labelled_paths, telling_columns
from stencil_core.outcomes.reasons import Reason
from stencil_service.errors import InvalidError, TooLargeError
from stencil_service.explanations.pairs import NamedPath, named_path
from stencil_service.forecasts.histories import history_of
from stencil_service.graphs.loaded import loaded_graph_of
from stencil_service.labels.served_sets import ServedSet
from stencil_service.limits import require_within
from stencil_service.search.type_index import QueryVectors, TypeIndex


@dataclass(frozen=True)
class LabelledNeighbor:
    node: str
    name: str | None
    label: Label | float
    path: NamedPath


@dataclass(frozen=True)
class Reasons:
    labelled_nodes: list[LabelledNeighbor]
    columns: list[str]
    aggregates: Sequence[Reason] = ()


def reasons_for(
    index: TypeIndex, served: ServedSet, queries: QueryVectors, predicted: Sequence[str | float]
) -> list[Reasons]:
    if None in queries.nodes:
        raise InvalidError("A raw vector has no edges, so explain needs nodes. Leave it out.")
    require_within(
        index.store.settings, "max_explained_neighbors", len(predicted), "The number of nodes", TooLargeError
    )
    aggregates = _aggregates_for(index, served, queries.positions, predicted)
    loaded, labels = loaded_graph_of(index.store, index.session, index.job_id), served.labels
    features = loaded.graph.nodes[index.type].features
    folds, _ = draw_half_folds(len(labels.rows))
    names, found = loaded.transforms.column_names(index.type), []
    for position, answer, of_node in zip(queries.positions.tolist(), predicted, aggregates, strict=True):
        if isinstance(labels, LabelSet):
            agreement = np.isin(labels.rows, labels.having(str(answer))).astype(np.float64)
        else:
            agreement = (labels.values - labels.values.mean()) * np.sign(float(answer) - labels.values.mean())
        is_seen = ~np.isin(folds, folds[labels.rows == position])  # the labels of its own fold had no part
        paths = labelled_paths(
            loaded.adjacency, Node(index.type, position), loaded.views, labels.rows[is_seen & (agreement > 0)]
        )
        known = labels.known(np.array([path.nodes[-1].row for path in paths], dtype=np.intp))
        named = [named_path(loaded, path) for path in paths]
        nodes = [
            LabelledNeighbor(p.nodes[-1].node, p.nodes[-1].name, label, p)
            for p, label in zip(named, known, strict=True)
        ]
        columns = (
            [] if features is None else telling_columns(features, position, labels.rows[is_seen], agreement[is_seen])
        )
        found.append(Reasons(nodes, column_names(names, columns), of_node))
    return found


def _aggregates_for(
    index: TypeIndex, served: ServedSet, positions: Rows, predicted: Sequence[str | float]
) -> list[list[Reason]]:
    """Those that speak most for each answer, where the predictor gave it."""
    explainer = served.explainer(index.session)
    if explainer is None:
        return [[] for _ in predicted]
    labels = served.labels
    if isinstance(labels, LabelSet):
        sides = np.array([explainer.classes.index(str(answer)) for answer in predicted], dtype=np.intp)
    else:
        sides = (np.array(predicted) >= labels.values.mean()).astype(np.intp)
    reasons = explainer.reasons(history_of(index.store, index.session, index.job_id), positions, towards=sides)
    pairs = zip(positions.tolist(), reasons, strict=True)
    return [of_node if served.model_of(position) == "graph" else [] for position, of_node in pairs]
