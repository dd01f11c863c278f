"""Warns of labels that were computed from the events, such as `churned` for no order in the last 90 days.

A model finds the rule again and scores nearly 100%, which says nothing of who will churn.
"""

import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.analysis.search import Rows
from stencil_core.errors import StencilError, quote
from stencil_core.features.windows import Floats
from stencil_core.graph.moments import DAY, HOUR
from stencil_core.labels.moments import EarlierLabels
from stencil_core.linalg.sampling import sample_rows
from stencil_core.outcomes.candidates import candidate_aggregates
from stencil_core.outcomes.history import History, TableId
from stencil_core.outcomes.inputs import Aggregate, Input, Matrix, inputs_as_of
from stencil_core.outcomes.outcome import AGGREGATES, Outcome, OutcomeMeasure, table_name, way_of
from stencil_core.outcomes.reasons import describe
from stencil_core.outcomes.snapshots import Restatement, best_restatement
from stencil_core.outcomes.sources import Schema

_SAMPLED_LABELS = 3000
_MOST_CLASSES = 8
_WINDOWS = [HOUR, 6 * HOUR, 12 * HOUR, *(days * DAY for days in (1, 2, 3, 7, 14, 28, 30, 45, 60, 90, 120, 180, 365))]
"""Those that people choose."""
_DEFAULT_HORIZON = 90 * DAY
_SMALL_GAIN = 0.001
_OPERATORS = {"eq": "=", "gt": ">", "gte": ">="}


@dataclass(frozen=True)
class _Finding:
    restatement: Restatement
    subject: str
    """The labels, or one class of them."""
    values: Floats
    """For a class, 1 where a node has it."""
    measured: Floats
    """The aggregate."""

    @property
    def is_yes_or_no(self) -> bool:
        return len(np.unique(self.values)) == 2


def warn_of_restatement(
    history: History, node_type: str, labels: LabelSet | NumberSet, earlier: EarlierLabels
) -> list[str]:
    """One warning if an aggregate, as of the labels' moments, nearly restates them. It shows what to ask instead."""
    rows = labels.rows[sample_rows(len(labels.rows), _SAMPLED_LABELS)]
    moments = earlier.moments_of(rows, history.now)
    aggregates = _plain_aggregates(history, node_type, float(moments.max()))
    matrix = inputs_as_of(history, node_type, aggregates, rows, moments)
    findings = [_find(subject, values, aggregates, matrix) for subject, values in _subjects(labels, rows)]
    finding = max(filter(None, findings), key=lambda found: found.restatement.agreement, default=None)
    if finding is None:
        return []
    aggregate, agreement = finding.restatement
    strength = f"an AUC of {(1 + agreement) / 2:.1%}" if finding.is_yes_or_no else f"a correlation of {agreement:.2f}"
    outcome = _outcome(history, node_type, finding)
    return [
        f"One aggregate nearly restates {finding.subject} of {quote(node_type)}, with {strength}: "
        f"{describe(history, aggregate)}. So the score says nothing of the future, since it only shows that the "
        "past can be read back from the rows. "
        f"To predict what comes next, PUT a label set with {json.dumps({'outcome': outcome})}, "
        f"or run: {_command(outcome, node_type)}"
    ]


def may_hold_label(one: Input, node_type: str) -> bool:
    """Whether it reads an attribute of the labelled type. Labels are often copied from one."""
    if not isinstance(one, Aggregate) or one.column is None:
        return False
    if one.column.of:
        return one.column.of.end_type == node_type
    return one.source.route.table == TableId(node_type, holds_nodes=True)


def _plain_aggregates(history: History, node_type: str, moment: float) -> list[Aggregate]:
    """Those that an outcome can ask for, and the time since the latest row."""
    windows = [*(seconds for seconds in _WINDOWS if seconds < moment - history.start), np.inf]
    aggregates = []
    for one in candidate_aggregates(Schema(history, moment), node_type, _DEFAULT_HORIZON):
        if not isinstance(one, Aggregate) or one.source.partner or one.source.neighbours or one.last:
            continue
        if may_hold_label(one, node_type) or (one.column and (one.column.is_share or one.column.of)):
            continue
        if one.statistic == "recency":
            aggregates.append(one)
        elif one.statistic in AGGREGATES and one.seconds == np.inf:
            aggregates += [one._replace(seconds=seconds) for seconds in windows]
    return aggregates


def _subjects(labels: LabelSet | NumberSet, rows: Rows) -> Iterator[tuple[str, Floats]]:
    if isinstance(labels, NumberSet):
        yield "the labels", np.array(labels.known(rows))
        return
    classes = list(labels.class_sizes)
    if len(classes) == 2 and not labels.classifier.are_independent:
        yield "the labels", np.isin(rows, labels.having(classes[0])).astype(np.float64)
        return
    for name in classes[:_MOST_CLASSES]:
        yield f"the class {quote(name)}", np.isin(rows, labels.having(name)).astype(np.float64)


def _find(subject: str, values: Floats, aggregates: list[Aggregate], matrix: Matrix) -> _Finding | None:
    """The simplest that agrees about as well as the best: whoever has no order also has no total."""
    best = best_restatement(values, aggregates, matrix)
    if best is None:
        return None
    for statistic in "recency", "count":
        numbers = [number for number, one in enumerate(aggregates) if one.statistic == statistic]
        simpler = best_restatement(values, [aggregates[number] for number in numbers], matrix[:, numbers])
        if simpler and simpler.agreement >= best.agreement - _SMALL_GAIN:
            best = simpler
            break
    return _Finding(best, subject, values, matrix[:, aggregates.index(best.aggregate)].astype(np.float64))


def _outcome(history: History, node_type: str, finding: _Finding) -> dict[str, Any]:
    """The same rule, applied to the window to come."""
    aggregate = finding.restatement.aggregate
    outcome: dict[str, Any] = {"table": table_name(history, aggregate.source.route.table), "aggregate": "count"}
    horizon = aggregate.seconds
    if aggregate.statistic == "recency":
        outcome["is"] = {"eq": 0}
        horizon = _horizon_of_recency(finding) if finding.is_yes_or_no else np.inf
    else:
        outcome["aggregate"] = aggregate.statistic
        if aggregate.column:
            outcome["column"] = aggregate.column.name
        if finding.is_yes_or_no:
            outcome["is"] = _condition(finding)
    if not np.isfinite(horizon):  # the labels show none
        fitting = [seconds for seconds in _WINDOWS if seconds <= (history.now - history.start) / 4]
        horizon = min(_DEFAULT_HORIZON, max(fitting, default=HOUR))
    outcome["within"] = _duration(horizon)
    with suppress(StencilError):
        OutcomeMeasure(Outcome.read(outcome), history, node_type)
        return outcome
    return outcome | {"by": way_of(aggregate.source)}  # the table leads to the type in several ways


def _best_cut(finding: _Finding) -> tuple[float, float]:
    """The neighbouring values of the aggregate between which the two labels part best. No value counts as largest."""
    distinct, places = np.unique(np.nan_to_num(finding.measured, nan=np.inf, posinf=np.inf), return_inverse=True)
    is_high = finding.values == finding.values.max()
    lead = np.bincount(places, is_high / is_high.sum() - ~is_high / (~is_high).sum()).cumsum()
    cut = int(np.abs(lead[:-1]).argmax())
    return float(distinct[cut]), float(distinct[cut + 1])


def _horizon_of_recency(finding: _Finding) -> float:
    low, high = _best_cut(finding)
    if not np.isfinite(high):
        return np.inf
    usual = [seconds for seconds in _WINDOWS if low <= seconds <= high]
    unit = DAY if high >= 2 * DAY else HOUR
    return usual[-1] if usual else max(1, high // unit) * unit


def _condition(finding: _Finding) -> dict[str, float]:
    low, high = _best_cut(finding)
    if low == 0 and np.nanmin(finding.measured) == 0:
        return {"eq": 0}
    # The roundest number that parts the two.
    for digits in range(-12, 7) if np.isfinite(high) else ():
        threshold = round((low + high) / 2, digits)
        if low < threshold <= high:
            return {"gte": int(threshold) if digits <= 0 else threshold}
    return {"gt": int(low) if low.is_integer() else low}


def _duration(seconds: float) -> str:
    count, unit = (int(seconds // DAY), "day") if seconds % DAY == 0 else (int(seconds // HOUR), "hour")
    return f"{count} {unit}" if count == 1 else f"{count} {unit}s"


def _name(name: str) -> str:
    """As the command reads it."""
    is_plain = name == name.strip() and set(name).isdisjoint('".()')
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def _command(outcome: dict[str, Any], node_type: str) -> str:
    measured = ".".join(_name(outcome[key]) for key in ("table", "column") if key in outcome)
    question = f"{outcome['aggregate']}({measured})"
    for operator, threshold in outcome.get("is", {}).items():
        question += f" {_OPERATORS[operator]} {np.format_float_positional(threshold, trim='-')}"
    # Names are the user's text, which a shell must not run.
    quoted = shlex.quote(question) if set(question) & set('"$`\\!') else f'"{question}"'
    command = f'stencil predict {quoted} --for {shlex.quote(node_type)} --within "{outcome["within"]}"'
    return f"{command} --by {shlex.quote(outcome['by'])}" if "by" in outcome else command
