"""Says why a node got its answer, by the inputs that moved the trees most towards it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stencil_core.features.windows import Floats, Indices
from stencil_core.graph.moments import DAY, duration_text, window_text
from stencil_core.outcomes.history import History, Key, TableId
from stencil_core.outcomes.inputs import Aggregate, Column, Input, Matrix, Trait
from stencil_core.outcomes.models import Blend
from stencil_core.outcomes.outcome import table_name
from stencil_core.outcomes.sources import Source

_MOST_REASONS = 3
_SMALLEST_SHARE = 0.05
_DURATIONS = ("recency", "tenure", "gap")
_UNCLEAR_PLURALS = ("ies", "sses", "ches", "shes", "xes", "ss", "us")
_ADJECTIVES = {"sum": "total", "mean": "average", "min": "lowest", "max": "highest", "last": "latest"}


class Reason(NamedTuple):
    text: str
    input: str
    """What was measured, with no value."""
    value: float | None
    """A length of time is in seconds."""
    weight: float
    """Its share of all that moved the trees, either way."""


def reasons_for(
    model: Blend, inputs: Sequence[Input], matrix: Matrix, history: History, towards: Indices | None = None
) -> list[list[Reason]]:
    """By the trees' Shapley values. Of the inputs that measure one thing over several windows, the strongest speaks."""
    predicted = model.predict(matrix)
    pushes = model.trees.predict(matrix, pred_contrib=True).reshape(len(matrix), -1, len(inputs) + 1)[:, :, :-1]
    if pushes.shape[1] > 1:
        pushes = pushes[np.arange(len(matrix)), predicted.argmax(axis=1) if towards is None else towards]
    else:
        # The answer lies on one side of what is usual, and the reasons are those for that side.
        is_high = pushes[:, 0].sum(axis=1) >= 0 if towards is None else towards == 1
        pushes = pushes[:, 0] * np.where(is_high, 1, -1)[:, None]
    reasons = []
    for values, push in zip(matrix, pushes, strict=True):
        topics = [_topic(one, value) for one, value in zip(inputs, values.tolist(), strict=True)]
        shares = push / max(np.abs(push).sum(), 1e-12)
        share_of: dict[object, float] = {}
        speaker_of: dict[object, int] = {}
        for number in np.argsort(-shares, kind="stable").tolist():
            share_of[topics[number]] = share_of.get(topics[number], 0) + float(shares[number])
            if topics[number] not in speaker_of or (_is_recency(inputs[number]) and shares[number] > 0):
                speaker_of[topics[number]] = number
        strongest = sorted(share_of, key=lambda topic: -share_of[topic])[:_MOST_REASONS]
        by_text: dict[str, Reason] = {}
        for topic in strongest:
            number = speaker_of[topic]
            if share_of[topic] >= _SMALLEST_SHARE or not by_text:
                value = None if np.isnan(values[number]) else float(values[number])
                text = reason_text(history, inputs[number], value, model.linear.quantiles[number])
                by_text.setdefault(text, Reason(text, describe(history, inputs[number]), value, share_of[topic]))
        reasons.append(list(by_text.values()))
    return reasons


def describe(history: History, one: Input) -> str:
    """Such as "lowest balance of the transactions of its account in the last 90 days"."""
    if isinstance(one, Trait):
        return _of_parents(_trait_name(one), one.parents)
    rows = _rows(history, one.source)
    window = _window(one)
    if one.statistic == "trend":
        return f"share of the {rows} of the last {window_text(3 * one.seconds)} that came{window}"
    if one.column is None:
        return {
            "count": f"{rows}{window}",
            "occasions": f"occasions with {rows}{window}",
            "recency": f"time since the latest of the {rows}",
            "tenure": f"time since the first of the {f'last {one.last} ' if one.last else ''}{rows}",
            "gap": f"usual gap between {rows}",
            "lateness": f"time since the latest of the {rows}, in usual gaps",
        }[one.statistic]
    if one.column.is_share:
        return f"share of {rows} with {_condition(one.column)}{window}"
    if one.statistic == "change":
        return f"average {_column_name(one.column)} of {rows}{window}, less its usual"
    words = dict.fromkeys([_ADJECTIVES[one.statistic], _column_name(one.column)])  # a column may be called "total"
    return f"{' '.join(words)} of {rows}{window}"


def _is_recency(one: Input) -> bool:
    """It speaks for its topic wherever it had a part, since "no order for 214 days" is the plainest way to say that."""
    return isinstance(one, Aggregate) and one.statistic == "recency"


def _topic(one: Input, value: float) -> object:
    if isinstance(one, Trait):
        return one
    is_recency = one.statistic in ("recency", "lateness") or (one.statistic == "tenure" and bool(one.last))
    is_empty = np.isnan(value) or (one.statistic in ("count", "occasions") and value == 0)
    if is_recency or (is_empty and np.isfinite(one.seconds)):  # a window with no rows says the same as a long silence
        return one.source, True
    return one.source, one.column.name if one.column else False


def reason_text(history: History, one: Input, value: float | None, quantiles: Floats) -> str:
    if isinstance(one, Trait):
        return _trait_text(one, value, quantiles)
    rows = _rows(history, one.source)
    if value is None or (one.statistic in ("count", "occasions") and value == 0):
        return _absence_text(one, rows)
    is_latest_row = one.statistic == "recency" and not one.source.neighbours  # theirs is a mean, and no row's
    if is_latest_row and value > np.median(quantiles):
        return f"no {_rows(history, one.source, is_one=True)} for {duration_text(value)}"
    if is_latest_row:
        when = f"{duration_text(value)} ago" if value else "just now"
        return f"latest {_rows(history, one.source, is_one=True)} {when}"
    if one.statistic == "count":
        counted = f"{_number(value)} {_rows(history, one.source, is_one=value == 1)}{_window(one)}"
        return counted + _beside_most(one, value, quantiles)
    return f"{describe(history, one)}: {_value(one, value)}{_beside_most(one, value, quantiles)}"


def _absence_text(aggregate: Aggregate, rows: str) -> str:
    statistic, column = aggregate.statistic, aggregate.column
    if statistic in ("gap", "lateness"):
        return f"{rows} on one occasion at most"
    if statistic == "trend":
        return f"no {rows} in the last {window_text(3 * aggregate.seconds)}"
    if column is None or column.is_share:
        return f"no {rows}{_window(aggregate) if np.isfinite(aggregate.seconds) else ' so far'}"
    if statistic == "last":  # earlier rows may have one
        return f"no latest {_column_name(column)} of {rows}"
    return f"no {rows} with any {_column_name(column)}{_window(aggregate)}"


def _trait_text(trait: Trait, value: float | None, quantiles: Floats) -> str:
    name = _of_parents(_trait_name(trait), trait.parents)
    if value is None:
        return f"{name} is not known"
    if trait.kind == "season":
        return f"it is day {int(value // DAY) + 1} of the year"
    if trait.column and trait.column.is_share:
        owner = _of_parents(_column_name(trait.column), trait.parents)
        return f"{owner} is {'' if value else 'not '}{'empty' if trait.column.marks_gaps else trait.column.category}"
    return f"{name}: {_value(trait, value)}{_beside_most(trait, value, quantiles)}"


def _beside_most(one: Input, value: float, quantiles: Floats) -> str:
    """Most are three in four of the examples."""
    low, high = np.quantile(quantiles, [0.25, 0.75])
    if value < low:
        return f", where most have {_value(one, low)} or more"
    if value > high == quantiles[0] == 0:
        return ", where most have none"
    if value > high:
        return f", where most have {_value(one, high)} or less"
    return ""


def _value(one: Input, value: float) -> str:
    if isinstance(one, Trait):
        return duration_text(value) if one.kind in ("age", "date") else _number(value)
    if one.statistic in _DURATIONS:
        return duration_text(value)
    is_share = one.statistic == "trend" or (one.column is not None and one.column.is_share)
    return f"{value:.0%}" if is_share else _number(value)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _rows(history: History, source: Source, *, is_one: bool = False) -> str:
    """A table's rows, and whose they are."""
    rows = _noun(history, source.route.table, is_one=is_one)
    if not source.route.keys:
        return f"{rows} of everyone"
    key = source.route.keys[0]
    is_within_type = key.start_type == key.end_type
    if source.route.table.holds_nodes and is_within_type:
        rows = f"{rows} {_linked(key.reverse)}"
    elif is_within_type and source.is_own:
        rows += " from it" if key.is_reversed else " to it"
    elif is_within_type:
        rows = f"{'outgoing' if key.is_reversed else 'incoming'} {rows}"
    if source.partner:
        return f"{rows} of its latest {source.partner.key.end_type}"
    if source.neighbours:
        return f"{rows} for each {source.neighbours.end_type} {_linked(source.neighbours)}"
    return _of_parents(rows, source.parents)


def _linked(key: Key) -> str:
    """Of the nodes at the key's end."""
    is_outgoing = key.start_type == key.end_type and not key.is_reversed
    return "that it links to" if is_outgoing else "linked to it"


def _noun(history: History, table_id: TableId, *, is_one: bool) -> str:
    table = history.tables.get(table_id)
    if table and table.events and table_id.name == str(table.events.links[0].edge_type):  # edges, and not a table
        edge_type = table.events.links[0].edge_type
        return f"{edge_type.name.replace('_', ' ')} {'link' if is_one else 'links'}".removeprefix("to ")
    name = table_name(history, table_id).replace("_", " ")
    if is_one:
        is_plain_plural = name.endswith("s") and not name.endswith(_UNCLEAR_PLURALS)
        one = name.removesuffix("s") if is_plain_plural else f"{name} row"
        return table_id.name.replace("_", " ") if table_id.holds_nodes else one
    if name.endswith("s"):
        return name
    return f"{name}s" if table_id.holds_nodes else f"{name} rows"


def _of_parents(text: str, parents: tuple[Key, ...]) -> str:
    owner = "'s ".join(key.end_type.replace("_", " ") for key in parents)
    return f"{text} of its {owner}" if parents else text


def _window(aggregate: Aggregate) -> str:
    if aggregate.last:
        return f" among the last {aggregate.last}"
    return f" in the last {window_text(aggregate.seconds)}" if np.isfinite(aggregate.seconds) else ""


def _trait_name(trait: Trait) -> str:
    if trait.column is None:
        return {"age": "age", "season": "time of year"}.get(trait.kind, f"feature {trait.feature}")
    if trait.kind == "date":
        return f"time since {_column_name(trait.column)}"
    return _condition(trait.column) if trait.column.is_share else _column_name(trait.column)


def _condition(column: Column) -> str:
    name = _column_name(column)
    return f"no {name}" if column.marks_gaps else f"{name} {column.category}"


def _column_name(column: Column) -> str:
    return f"{column.of.end_type}'s {column.name}" if column.of else column.name
