"""Numbers, each with its interval."""

from typing import NamedTuple

from stencil_core.analysis.number_sets import NumberSet
from stencil_core.errors import quote
from stencil_service.errors import ConflictError
from stencil_service.labels.reasons import Reasons, reasons_for
from stencil_service.labels.served_sets import AsOf, ModelName, ServedSet
from stencil_service.search.type_index import QueryVectors, TypeIndex
from stencil_service.store.label_sets import find_label_set
from stencil_service.store.results.nodes import NodeRow


class Estimate(NamedTuple):
    node: NodeRow | None
    value: float
    low: float
    high: float
    known: float | None
    label_set: str
    model: ModelName
    reasons: Reasons | None
    as_of: AsOf | None = None


def regress(index: TypeIndex, queries: QueryVectors, set_name: str | None, *, explain: bool) -> list[Estimate]:
    if (stored := find_label_set(index.session, index.collection, set_name, "number")) is None:
        raise ConflictError(
            f"Job {index.job_id} has no numbers on {quote(index.type)}. Give some by `stencil labels --numbers`, or by "
            'PUT /jobs/{id}/labels/{name} with "kind": "number".'
        )
    return estimates(index, ServedSet(index.store, index.session, stored), queries, explain=explain)


def estimates(index: TypeIndex, served: ServedSet, queries: QueryVectors, *, explain: bool = False) -> list[Estimate]:
    assert isinstance(served.labels, NumberSet)
    positions = queries.positions
    table = served.table(index.session, positions, queries.vectors.__getitem__)
    known = served.labels.known(positions)
    reasons = reasons_for(index, served, queries, table[:, 0].tolist()) if explain else [None] * len(known)
    return [
        Estimate(node, value, low, high, known[n], served.stored.name, served.model_of(positions[n]), reasons[n])
        for n, (node, (value, low, high)) in enumerate(zip(queries.nodes, table.tolist(), strict=True))
    ]
