"""A forecast's nodes in the order of their predictions, such as the customers who are most at risk."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from stencil_core.analysis.search import Rows
from stencil_core.errors import quote
from stencil_core.graph.moments import read_duration
from stencil_core.linalg.blocks import row_blocks
from stencil_core.outcomes.pasts import latest_times
from stencil_service.errors import ConflictError, InvalidError
from stencil_service.forecasts.answers import ServedForecast, named_forecast
from stencil_service.forecasts.pasts import time_text
from stencil_service.limits import require_within
from stencil_service.search.type_index import TypeIndex
from stencil_service.store.label_sets import get_label_set

_NODES_AT_ONCE = 5000


class RankingQuery(NamedTuple):
    label: str | None
    lowest: bool
    active_within: str | None
    as_of: Any
    limit: int | None
    explain: bool


def ranking(index: TypeIndex, set_name: str, query: RankingQuery) -> Iterator[list[dict[str, Any]]]:
    """Batches of rows, which need no open session. Whatever is wrong with the query is refused at once."""
    stored = named_forecast(index, set_name)
    if stored is None:
        get_label_set(index.session, index.collection, set_name)  # which refuses a name that no set has
        raise ConflictError(f"The label set {quote(set_name)} is not about the future. Ask for its likely nodes.")
    if query.explain:
        asked = min(query.limit or index.collection.count, index.collection.count)
        require_within(index.store.settings, "max_explained_neighbors", asked, "limit, with explain,", InvalidError)
    reach = None if query.active_within is None else read_duration(query.active_within, "active_within")
    served = ServedForecast(index, stored, query.as_of)
    column = _ranked_column(served, query.label)

    rows = served.existing_rows()
    latest = latest_times(served.history, index.type, rows, served.moment)
    if reach is not None:
        is_active = latest > served.moment - reach
        rows, latest = rows[is_active], latest[is_active]
    table = served.table(rows)
    order = np.argsort(table[:, column] if query.lowest else -table[:, column], kind="stable")[: query.limit]

    def batches() -> Iterator[list[dict[str, Any]]]:
        for block in row_blocks(len(order), _NODES_AT_ONCE):
            places = order[block]
            with index.store.database.read() as session:
                nodes = index.collection.by_position(session, rows[places])
            batch = []
            for rank, place in enumerate(places.tolist(), start=block.start + 1):
                node = nodes[int(rows[place])]
                answer = {"rank": rank, "node": node.id, "name": node.name}
                answer |= _prediction(served.forecaster.classes, column, table[place].tolist())
                answer |= {"last_active": time_text(latest[place]), "as_of": served.as_of.moment}
                batch.append(answer | {"fitted_on_later_outcomes": served.as_of.is_before_fit})
            if query.explain:
                for answer, texts in zip(batch, _reasons(served, rows[places], column, query.lowest), strict=True):
                    answer["reasons"] = texts
            yield batch

    return batches()


def _ranked_column(served: ServedForecast, label: str | None) -> int:
    if label is None and not served.forecaster.classes:
        return 0
    return served.column_of("true" if label is None else label)


def _prediction(classes: list[str], column: int, values: list[float]) -> dict[str, Any]:
    if classes:
        return {"label": classes[column], "probability": values[column]}
    return dict(zip(("value", "low", "high"), values, strict=True))


def _reasons(served: ServedForecast, rows: Rows, column: int, lowest: bool) -> list[list[str]]:
    """They speak for this end of the ranking, since a node may be among the likeliest and still be unlikely."""
    class_count = len(served.forecaster.classes)
    towards = None
    if not class_count:
        towards = np.full(len(rows), int(not lowest))
    elif not lowest:
        towards = np.full(len(rows), column)
    elif class_count == 2:
        towards = np.full(len(rows), 1 - column)
    found = served.forecaster.reasons(served.history, rows, served.moment, towards)
    return [[reason.text for reason in reasons] for reasons in found]
