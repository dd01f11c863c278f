"""Finds columns that were computed from a node's events, such as `last_order` or `total_spent`.

Such a column holds the present, though its row may be years old. As an input it would show a model the future, and as
a label it is no forecast.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stencil_core.features.windows import Floats, Indices
from stencil_core.linalg.sets import sorted_unique
from stencil_core.outcomes.history import History
from stencil_core.outcomes.inputs import Aggregate, Input, Matrix, Trait, inputs_as_of
from stencil_core.outcomes.sources import ancestors
from stencil_core.tuning import outcomes as tuned

_SAMPLED_NODES = 5000
_FEWEST_NODES = 20
_LATER_DATES = 0.01
_CLEAR_GAIN = 0.02
_SLIGHTEST_GAIN = 1e-4


class Restatement(NamedTuple):
    aggregate: Aggregate
    agreement: float


def best_restatement(values: Floats, aggregates: Sequence[Input], matrix: Matrix) -> Restatement | None:
    """The aggregate that agrees best with the values, if it nearly restates them. `matrix` has a column for each."""
    if not aggregates:
        return None
    scores = agreements(values, _ranked(matrix))
    best = aggregates[int(scores.argmax())]
    is_restated = scores.max() >= tuned.RESTATING
    return Restatement(best, float(scores.max())) if is_restated and isinstance(best, Aggregate) else None


def agreements(values: Floats, ranks: Floats) -> Floats:
    """With each column, from 0 to 1: the size of the rank correlation; or for two values, of twice the AUC less one."""
    is_known = ~np.isnan(values)
    distinct = np.unique(values[is_known])
    if len(distinct) < 2 or is_known.sum() < _FEWEST_NODES:
        return np.zeros(ranks.shape[1])
    if not is_known.all():
        values, ranks = values[is_known], _ranks(ranks[is_known])
    if len(distinct) == 2:
        is_high = values == distinct[1]
        if min(is_high.sum(), (~is_high).sum()) < _FEWEST_NODES / 2:
            return np.zeros(ranks.shape[1])
        return np.asarray(2 * np.abs(ranks[is_high].mean(axis=0) - ranks[~is_high].mean(axis=0)) / len(values))
    own = _ranks(values) - (len(values) + 1) / 2
    others = ranks - (len(values) + 1) / 2
    return np.asarray(np.abs(own @ others) / (np.linalg.norm(own) * np.linalg.norm(others, axis=0)).clip(min=1e-12))


def snapshot_names(
    history: History,
    node_type: str,
    traits: Sequence[Input],
    aggregates: Sequence[Input],
    questions: tuple[Indices, Floats],
    end: float,
) -> dict[tuple[object, str], str]:
    """The attributes that show what came after the questions' moments, up to `end`; by their parents and name.

    One does if it is a date after such a moment; or if it agrees with an aggregate as of `end`, and clearly better
    than with any as of the moment. Each comes with its cause, in words.
    """
    stride = 1 + len(questions[0]) // _SAMPLED_NODES
    rows, moments = questions[0][::stride], questions[1][::stride]
    with_columns = [trait for trait in traits if isinstance(trait, Trait) and trait.column]
    found: dict[tuple[object, str], str] = {}
    if not with_columns:
        return found

    near = [one for one in aggregates if isinstance(one, Aggregate) and _could_be_stored(one)]
    then = _ranked(inputs_as_of(history, node_type, near, rows, moments))
    at_end = _ranked(inputs_as_of(history, node_type, near, rows, np.full(len(rows), end)))
    for trait in with_columns:
        assert trait.column is not None
        owner_type = trait.parents[-1].end_type if trait.parents else node_type
        nodes = ancestors(history, node_type, trait.parents, rows, moments)
        values = trait.column.read(history.graph.nodes[owner_type].attributes, nodes)
        key = trait.parents, trait.column.name
        has_many_owners = len(sorted_unique(nodes)) >= _FEWEST_NODES  # a few regions agree with something by chance
        if trait.kind == "date":
            if np.count_nonzero(values > moments) > _LATER_DATES * np.count_nonzero(~np.isnan(values)):
                found[key] = "has dates after the moments that are predicted from"
        elif (
            near
            and has_many_owners
            and _is_clearly_closer(agreements(values, at_end).max(), agreements(values, then).max())
        ):
            found[key] = "restates what the events say at their end"
    return found


def _could_be_stored(aggregate: Aggregate) -> bool:
    """By the node or by its parent. The time of a first row never changes, so a cohort's column is honest."""
    source = aggregate.source
    return bool(source.is_own or source.parents) and not aggregate.last and aggregate.statistic != "tenure"


def _is_clearly_closer(at_end: float, then: float) -> bool:
    """After a long history, a total of today agrees well with last month's too. So half of what is left is enough."""
    needed_gain = np.clip((1 - then) / 2, _SLIGHTEST_GAIN, _CLEAR_GAIN)
    return bool(at_end >= tuned.RESTATING and at_end > then + needed_gain)


def _ranked(matrix: Matrix) -> Floats:
    """No value ranks last, as it should for the time since a row that never came."""
    return _ranks(np.nan_to_num(matrix, nan=np.inf)) if matrix.size else matrix.astype(np.float64)


def _ranks(values: Floats | Matrix) -> Floats:
    from scipy.stats import rankdata  # which takes half a second, and answering does without

    return np.asarray(rankdata(values, axis=0))
