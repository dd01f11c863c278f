"""Classes: by a label set's classifier, or by a vote where the job has none."""

from typing import Literal, NamedTuple

import numpy as np

from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.neighbors import NeighborRanker
from stencil_core.analysis.voting import vote, winners
from stencil_core.errors import quote
from stencil_core.graph.labels import Label, all_classes, are_lists
from stencil_core.tuning.analysis import VOTERS
from stencil_service.errors import ConflictError
from stencil_service.labels.reasons import Reasons, reasons_for
from stencil_service.labels.served_sets import AsOf, ModelName, ServedSet
from stencil_service.search.neighbors import FilteredIndex
from stencil_service.search.type_index import QueryVectors, TypeIndex
from stencil_service.store.label_sets import find_label_set
from stencil_service.store.results.nodes import NodeRow

MOST_CLASSES_LISTED = 100


class Prediction(NamedTuple):
    node: NodeRow | None
    probabilities: dict[str, float]
    """Largest first."""
    are_independent: bool
    known: Label
    label_set: str | None
    """None for a vote."""
    model: ModelName | Literal["vote"] = "vote"
    reasons: Reasons | None = None
    as_of: AsOf | None = None

    @property
    def label(self) -> Label:
        return winners(self.probabilities) if self.are_independent else next(iter(self.probabilities))


def classify(
    index: TypeIndex, queries: QueryVectors, set_name: str | None, *, explain: bool = False
) -> list[Prediction]:
    if (stored := find_label_set(index.session, index.collection, set_name)) is None:
        return _by_vote(index, queries)
    return predictions(index, ServedSet(index.store, index.session, stored), queries, explain=explain)


def predictions(
    index: TypeIndex, served: ServedSet, queries: QueryVectors, *, explain: bool = False
) -> list[Prediction]:
    assert isinstance(served.labels, LabelSet)
    positions = queries.positions
    classes = served.classes
    found = []
    table = served.table(index.session, positions, queries.vectors.__getitem__)
    known = served.labels.known(positions)
    likeliest = np.argsort(-table, axis=1, kind="stable")[:, :MOST_CLASSES_LISTED]
    reasons = (
        reasons_for(index, served, queries, [classes[row[0]] for row in likeliest]) if explain else [None] * len(known)
    )
    for n, (node, columns) in enumerate(zip(queries.nodes, likeliest, strict=True)):
        shares = dict(zip((classes[column] for column in columns), table[n, columns].tolist(), strict=True))
        model = served.model_of(positions[n])
        found.append(Prediction(node, shares, served.are_independent, known[n], served.stored.name, model, reasons[n]))
    return found


def _by_vote(index: TypeIndex, queries: QueryVectors) -> list[Prediction]:
    labels = index.graph_labels()
    names = all_classes(labels)
    unvoted = names if len(names) <= MOST_CLASSES_LISTED else []
    among_labelled = NeighborRanker(FilteredIndex(index, is_wanted=bool))
    matches = among_labelled.rank(queries.vectors, VOTERS, [{position} for position in queries.positions.tolist()])
    rows = index.collection.by_position(index.session, [voter.position for voters in matches for voter in voters])
    predictions = []
    are_independent = are_lists(labels)
    for node, voters in zip(queries.nodes, matches, strict=True):
        if not voters:
            raise ConflictError(
                f"{quote(node and node.id)} is the only labelled node of job {index.job_id}, and its own label "
                "never decides its class. Label more nodes."
            )
        voting = [rows[voter.position] for voter in voters]
        shares = vote([row.label for row in voting], [voter.score for voter in voters])
        shares |= {label: 0.0 for label in unvoted if label not in shares}
        known = node.label if node else None
        predictions.append(Prediction(node, shares, are_independent, known, label_set=None))
    return predictions
