"""Takes a question about the future from a user. All that is quick to check is checked before anything is stored."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stencil_core.errors import choices, listing, quote
from stencil_core.graph.columns import rows_of
from stencil_core.graph.labels import LABEL_KINDS, as_label, as_number
from stencil_core.graph.moments import read_duration, read_moment
from stencil_core.graph.values import as_list, as_object, as_text
from stencil_core.outcomes import DatedExamples, History, Outcome
from stencil_core.outcomes.fitting import examples_and_split
from stencil_service.errors import InvalidError
from stencil_service.forecasts.histories import load_history
from stencil_service.forecasts.stored import StoredExamples, delete_forecast, owner_columns
from stencil_service.labels.sets import make_way_for_forecast, note_labels, require_own_name, require_remembered
from stencil_service.store.jobs import get_job
from stencil_service.store.models import StoredForecast, new_id
from stencil_service.store.results.collections import get_collection
from stencil_service.store.store import Store


def asks_of_future(body: Any) -> bool:
    return isinstance(body, Mapping) and ("outcome" in body or "examples" in body)


def put_forecast(store: Store, job_id: str, node_type: str | None, name: str, body: Mapping[str, Any]) -> None:
    """Add or replace a set, and queue its fit. If it is refused, the earlier set stays."""
    require_own_name(name)
    with store.database.read() as session:
        node_type = get_collection(store, session, job_id, node_type).node_type
    forecast = StoredForecast(id=new_id(), node_type=node_type, set_name=name, job_id=job_id)
    examples = _read_question(forecast, body)
    history = load_history(store, job_id)
    unknown = set(examples.nodes) - rows_of(history.graph.nodes[node_type].ids, examples.nodes).keys()
    if unknown:
        raise InvalidError(
            f"Job {job_id} has no {quote(node_type)} with these ids: {listing(sorted(unknown))}. "
            "Give ids, not names; and for another type than the target, give the type."
        )
    _ = history.now  # which refuses a graph with no times
    examples_and_split(history, node_type, question_of(forecast, history))

    make_way_for_forecast(store, job_id, node_type, name)
    with store.database.write(exclusive=True) as session:
        job = get_job(session, job_id)
        delete_forecast(session, job, node_type, name)
        for column, value in owner_columns(job).items():
            setattr(forecast, column, value)
        session.add(forecast)
        if job.name:
            require_remembered(session, job.name, node_type, dict.fromkeys(examples.nodes))
            note_labels(session, job.name, name, {"added": {"labels": len(examples.nodes)}})


def question_of(forecast: StoredForecast, history: History) -> Outcome | DatedExamples:
    """Examples of nodes that the graph lacks are passed over."""
    if "outcome" in forecast.question:
        return Outcome.read(forecast.question["outcome"])
    if "label_time" in forecast.question:
        return DatedExamples.of(*history.dated_labels(forecast.node_type, forecast.kind), forecast.question["within"])
    examples = StoredExamples.of(forecast)
    row_of = rows_of(history.graph.nodes[forecast.node_type].ids, examples.nodes)
    present = examples.take([number for number, node in enumerate(examples.nodes) if node in row_of])
    rows = [row_of[node] for node in present.nodes]
    return DatedExamples.of(rows, present.times, present.labels, forecast.question["within"])


def _read_question(forecast: StoredForecast, body: Mapping[str, Any]) -> StoredExamples:
    """Sets the forecast's columns. An outcome has no examples of the user's."""
    if "outcome" in body:
        fields = as_object(body, "The body", ("outcome",), ("kind",))
        outcome = Outcome.read(fields["outcome"])
        forecast.kind = "class" if outcome.classes else "number"
        if fields.get("kind", forecast.kind) != forecast.kind:
            raise InvalidError("An outcome has classes if it has 'is', and is a number if not. Leave kind out.")
        forecast.question = {"outcome": fields["outcome"], "within": outcome.within}
        return StoredExamples([], [], [])

    fields = as_object(body, "The body", ("examples",), ("within", "kind"))
    forecast.kind = fields.get("kind", "class")
    if forecast.kind not in LABEL_KINDS:
        raise InvalidError(f"kind is {quote(forecast.kind)}. {choices(forecast.kind, LABEL_KINDS)}")
    forecast.question = {"within": read_duration(fields["within"], "within") if "within" in fields else 0}
    examples = _read_examples(as_list(fields["examples"], "examples"), forecast.kind)
    forecast.examples = examples.packed()
    return examples


def _read_examples(given: list[Any], kind: str) -> StoredExamples:
    """One with no label is passed over, and one that is given twice counts once."""
    label_of: dict[tuple[str, float], Any] = {}
    for number, example in enumerate(given):
        place = f"examples[{number}]"
        fields = as_object(example, place, ("node", "time"), ("label",))
        label = _read_label(fields.get("label"), kind, f"{place}.label")
        if label is None:
            continue
        key = as_text(fields["node"], f"{place}.node"), read_moment(fields["time"], f"{place}.time")
        if label_of.setdefault(key, label) != label:
            raise InvalidError(
                f"{place} gives {quote(key[0])} the label {quote(label)}, but an earlier example of the same time "
                f"gives {quote(label_of[key])}. Keep one."
            )
    return StoredExamples([node for node, _ in label_of], [time for _, time in label_of], list(label_of.values()))


def _read_label(value: Any, kind: str, place: str) -> str | float | None:
    if kind == "number":
        number = as_number(value, place)
        return None if np.isnan(number) else number
    if isinstance(value, float):
        raise InvalidError(f'{place} is {quote(value)}. Give text or an integer; or for numbers, add "kind": "number".')
    label = as_label(value, place)
    if isinstance(label, list):
        raise InvalidError(f"{place} is a list. An example has one class, so make a set for each item.")
    return label
