"""A forecast's answers, which are computed from the job's rows as of a moment when they are asked for."""

import io
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_core.analysis.search import Rows
from stencil_core.errors import choices, quote
from stencil_core.graph.moments import moment_text, read_moment
from stencil_core.outcomes import Forecaster
from stencil_service.errors import ConflictError, InvalidError, NotFoundError, TooLargeError
from stencil_service.forecasts.histories import history_of
from stencil_service.forecasts.stored import forecasts_of
from stencil_service.labels.classes import Prediction
from stencil_service.labels.numbers import Estimate
from stencil_service.labels.reasons import Reasons
from stencil_service.labels.served_sets import AsOf, Table
from stencil_service.limits import require_within
from stencil_service.search.type_index import QueryVectors, TypeIndex
from stencil_service.store.jobs import get_job
from stencil_service.store.label_sets import GRAPH_LABELS, find_label_set, get_label_set
from stencil_service.store.models import UNFINISHED, StoredForecast
from stencil_service.store.results.nodes import NodeRow

ForecastStatus = Literal["improving", "ready", "failed"]

_MODEL_BYTES_PER_STORED = 3


def status_of(forecast: StoredForecast) -> ForecastStatus:
    if forecast.status in UNFINISHED:
        return "improving"
    return "ready" if forecast.result else "failed"


def named_forecast(index: TypeIndex, set_name: str) -> StoredForecast | None:
    return next((one for one in _forecasts(index) if one.set_name == set_name), None)


def asked_forecast(index: TypeIndex, set_name: str | None, kind: str | None, as_of: Any) -> "ServedForecast | None":
    """The one that a query means, or None if it means an ordinary set. With no name, that is the newest of the kind."""
    forecast = named_forecast(index, set_name) if set_name else _default_forecast(index, kind or "class", as_of)
    if forecast is None:
        if as_of is not None:
            if set_name:
                get_label_set(index.session, index.collection, set_name)  # which refuses a name that no set has
            raise InvalidError(
                "as_of needs a label set that was made from an outcome or from dated examples. Labels with no date "
                "answer only for the present, so leave it out."
            )
        return None
    if kind not in (None, forecast.kind):
        held, route = ("numbers", "/regress") if forecast.kind == "number" else ("classes", "/classify")
        raise ConflictError(f"The label set {quote(set_name)} holds {held}. Ask {route}, or name another set.")
    return ServedForecast(index, forecast, as_of)


class ServedForecast:
    """A forecast, held to one job and one moment."""

    def __init__(self, index: TypeIndex, stored: StoredForecast, as_of: Any) -> None:
        moment = None if as_of is None else read_moment(as_of, "as_of")
        if not stored.result:
            is_failed = status_of(stored) == "failed"
            state = f"could not be fitted. {stored.error}" if is_failed else "is being fitted. Wait until it is ready."
            raise ConflictError(f"The label set {quote(stored.set_name)} {state}")
        self._index = index
        self._name = stored.set_name
        self.forecaster = _forecaster_of(index, stored)
        self.history = history_of(index.store, index.session, index.job_id)
        self.moment = self.history.now if moment is None else moment
        self.as_of = AsOf(moment_text(self.moment), self.forecaster.fitted_until > self.moment)

    def answers(self, queries: QueryVectors, *, explain: bool) -> list[Any]:
        """`Prediction`s for classes, and `Estimate`s for numbers."""
        if None in queries.nodes:
            raise InvalidError(f"A raw vector has no past, so the label set {quote(self._name)} needs nodes.")
        if explain:
            settings = self._index.store.settings
            require_within(
                settings, "max_explained_neighbors", len(queries.nodes), "The number of nodes", TooLargeError
            )
        return self._answers(queries.nodes, queries.positions, explain)

    def likely(self, label: str, limit: int) -> list[Any]:
        """Among the nodes that existed at the moment."""
        column = self.column_of(label)
        rows = self.existing_rows()
        return self._lowest(rows, -self.table(rows)[:, column], limit)

    def uncertain(self, limit: int) -> list[Any]:
        """By the margin, or the interval's width."""
        rows = self.existing_rows()
        table = self.table(rows)
        if not self.forecaster.classes:
            return self._lowest(rows, table[:, 1] - table[:, 2], limit)
        second, first = np.partition(table, -2, axis=1)[:, -2:].T
        return self._lowest(rows, first - second, limit)

    def everyone(self, *, with_model: bool) -> Iterator[list[dict[str, Any]]]:
        """Batches of rows, which need no open session."""
        collection = self._index.collection
        classes = self.forecaster.classes
        for span in collection.spans():
            table = self.table(np.array(span))
            constant = {"as_of": self.as_of.moment, "fitted_on_later_outcomes": self.as_of.is_before_fit}
            constant |= {"model": "forecast"} if with_model else {}
            existence = (self.history.node_times(collection.node_type, np.array(span)) <= self.moment).tolist()
            batch = []
            for node, row, exists in zip(collection.stream_ids(span), table.tolist(), existence, strict=True):
                answer: dict[str, Any] = dict(zip(("value", "low", "high"), row, strict=False))
                if classes:
                    probabilities = dict(zip(classes, row, strict=True))
                    answer = {"label": classes[row.index(max(row))], "probability": max(row)}
                    answer["probabilities"] = probabilities
                batch.append({"node": node, "type": collection.node_type, **answer, **constant, "exists": exists})
            yield batch

    def column_of(self, label: str) -> int:
        classes = self.forecaster.classes
        if label not in classes:
            mend = choices(label, classes) if classes else "It holds numbers."
            raise NotFoundError(f"The label set {quote(self._name)} has no class {quote(label)}. {mend}")
        return classes.index(label)

    def table(self, rows: Rows) -> Table:
        return self.forecaster.predict(self.history, rows, self.moment)

    def existing_rows(self) -> Rows:
        rows = np.arange(self._index.collection.count)
        return rows[self.history.node_times(self._index.type, rows) <= self.moment]

    def _lowest(self, rows: Rows, keys: Table, limit: int) -> list[Any]:
        rows = rows[np.argsort(keys, kind="stable")[:limit]]
        nodes = self._index.collection.by_position(self._index.session, rows)
        return self._answers([nodes[row] for row in rows.tolist()], rows, explain=False)

    def _answers(self, nodes: list[NodeRow | None], rows: Rows, explain: bool) -> list[Any]:
        classes = self.forecaster.classes
        reasons: list[Reasons | None] = [None] * len(rows)
        if explain:
            found = self.forecaster.reasons(self.history, rows, self.moment)
            reasons = [Reasons([], [reason.input for reason in of_node], of_node) for of_node in found]
        answers: list[Any] = []
        for node, row, why in zip(nodes, self.table(rows).tolist(), reasons, strict=True):
            if classes:
                shares = dict(sorted(zip(classes, row, strict=True), key=lambda share: -share[1]))
                answers.append(Prediction(node, shares, False, None, self._name, "forecast", why, self.as_of))
            else:
                value, low, high = row
                answers.append(Estimate(node, value, low, high, None, self._name, "forecast", why, self.as_of))
        return answers


def _forecasts(index: TypeIndex) -> list[StoredForecast]:
    job = get_job(index.session, index.job_id)
    return [forecast for forecast in forecasts_of(index.session, job) if forecast.node_type == index.type]


def _default_forecast(index: TypeIndex, kind: str, as_of: Any) -> StoredForecast | None:
    newest = next((forecast for forecast in _forecasts(index) if forecast.kind == kind), None)
    if newest is None or as_of is not None:
        return newest
    ordinary = find_label_set(index.session, index.collection, None, kind)
    if ordinary is None:
        is_voted = kind == "class" and bool(index.collection.labels(index.session))
        return None if is_voted else newest
    return newest if ordinary.name != GRAPH_LABELS and ordinary.created_at < newest.created_at else None


def _forecaster_of(index: TypeIndex, stored: StoredForecast) -> Forecaster:
    def load() -> tuple[Forecaster, int]:
        content = _model_bytes(index.session, stored)
        return Forecaster.load(io.BytesIO(content)), _MODEL_BYTES_PER_STORED * len(content)

    return index.store.cache.get(("forecaster", stored.result["version"]), load)


def _model_bytes(session: Session, stored: StoredForecast) -> bytes:
    content = session.scalar(select(StoredForecast.model).where(StoredForecast.id == stored.id))
    if content is None:
        raise NotFoundError(f"The label set {quote(stored.set_name)} was replaced or deleted just now. Ask again.")
    return content
