"""A question about the future that the drafted tables can answer, as a command to run."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from stencil_core.errors import quote
from stencil_core.tuning.outcomes import FEWEST_EXAMPLES
from stencil_tables.cells.keys import key_text
from stencil_tables.cells.times import read_times
from stencil_tables.columns import Column
from stencil_tables.drafting.tables import Table, table_of
from stencil_tables.drafting.words import EVENTS, SUMMED_WORDS, is_actor
from stencil_tables.errors import TableError
from stencil_tables.mapping import EdgeTable, Key, Mapping, NodeTable

_DAY = 86_400
_HORIZON_DAYS = (1, 7, 14, 30, 90, 180, 365)
_HORIZONS_OF_HISTORY = 3  # one to test on, one to learn from, and a past before that
_MOST_GAPS = 0.9  # a silence says something only if it is longer than this share of the gaps between a node's rows
_FEWEST_OF_A_CLASS = 5
_RAREST_CLASS = 0.05


class _Activity(NamedTuple):
    """The sampled rows of a table with a time, sorted by the node that each belongs to, and then by time."""

    entry: NodeTable | EdgeTable
    node_type: str
    owners: NDArray[Any]
    times: NDArray[np.float64]


def question_comments(mapping: Mapping, tables: list[Table], target: str) -> list[str]:
    """A sentence and a command, or nothing. The sample's history is no longer than the table's, so it is safe."""
    for entry, node_type, key in sorted(
        _candidates(mapping), key=lambda one: _priority(one[0], one[1], target, tables)
    ):
        activity = _activity(entry, node_type, key, tables)
        days = activity and _horizon_days(activity)
        if activity and days and (comments := _proposal(activity, days, tables)):
            return comments
    return []


def _candidates(mapping: Mapping) -> Iterator[tuple[NodeTable | EdgeTable, str, Key]]:
    """Each table with a time, with each type that it names in just one way, and the column that does.

    A table of edges within one type, such as transfers, is taken by its source.
    """
    listed = {entry.type for entry in mapping.tables if isinstance(entry, NodeTable)}
    for entry in mapping.tables:
        if isinstance(entry, NodeTable):
            ends = [(link.type, key) for link in entry.links for key in link.columns if link.type != entry.type]
        else:
            ends = [(entry.source_types[0], entry.source)]
            if not _is_within_type(entry):
                ends.append((entry.target_types[0], entry.target))
        for node_type, key in ends if entry.time and not entry.layout.where else []:
            is_of_interest = is_actor(node_type) or (node_type in listed and node_type not in EVENTS)
            if is_of_interest and [end_type for end_type, _ in ends].count(node_type) == 1:
                yield entry, node_type, key


def _is_within_type(entry: NodeTable | EdgeTable) -> bool:
    return isinstance(entry, EdgeTable) and entry.source_types[0] == entry.target_types[0]


def _priority(entry: NodeTable | EdgeTable, node_type: str, target: str, tables: list[Table]) -> tuple[int, ...]:
    """Edges within one type come last. People come first; then an order before its lines; then the larger table."""
    table = table_of(entry.layout, tables)
    is_event = bool(EVENTS & set(table.nouns))
    is_joined = entry.layout.join is not None
    return (
        _is_within_type(entry),
        not is_actor(node_type),
        node_type != target,
        not is_event,
        is_joined,
        -table.columns[0].rows,
    )


def _activity(entry: NodeTable | EdgeTable, node_type: str, key: Key, tables: list[Table]) -> _Activity | None:
    owner_column = _sampled_column(entry, key, tables)
    time_column = _sampled_column(entry, entry.time, tables)
    if owner_column is None or time_column is None or owner_column.holds_lists:
        return None
    try:
        times = read_times(time_column)
    except TableError:  # the draft says so elsewhere
        return None
    owners = pc.dictionary_encode(owner_column.text()).indices.fill_null(-1).to_numpy()
    known = np.flatnonzero((owners >= 0) & np.isfinite(times))
    order = known[np.lexsort((times[known], owners[known]))]
    return _Activity(entry, node_type, owners[order], times[order]) if len(order) else None


def _sampled_column(entry: NodeTable | EdgeTable, name: Key | None, tables: list[Table]) -> Column | None:
    """The table's own, or one that it takes by a join. Keys of several columns are passed over."""

    def column_in(table: Table, key: Key | None) -> Column | None:
        profile = table.column(key) if isinstance(key, str) else None
        return profile.column if profile else None

    table = table_of(entry.layout, tables)
    join = entry.layout.join
    if join is None or name not in join.take:
        return column_in(table, name)
    parent = table_of(join.layout, tables)
    by, ids, taken = column_in(table, join.by), column_in(parent, join.id), column_in(parent, name)
    if by is None or ids is None or taken is None:
        return None
    parent_rows = pc.index_in(key_text(by), key_text(ids))
    return replace(taken, values=taken.values.take(parent_rows), rows=by.rows)


def _horizon_days(activity: _Activity) -> int | None:
    """The shortest that outlasts most gaps; or else the longest that can be backtested."""
    gaps = np.diff(activity.times)[np.diff(activity.owners) == 0]
    gaps = gaps[gaps >= _DAY / 2]  # closer rows are of one visit
    first, last = np.quantile(activity.times, [0.001, 0.999])  # a few dates may be absurd
    possible = [days for days in _HORIZON_DAYS if _HORIZONS_OF_HISTORY * days * _DAY <= last - first]
    if not (len(gaps) and possible):
        return None
    long_gap = np.quantile(gaps, _MOST_GAPS)
    return next((days for days in possible if days * _DAY >= long_gap), possible[-1])


def _proposal(activity: _Activity, days: int, tables: list[Table]) -> list[str]:
    """Who will fall silent, if some do and some do not; otherwise, how much each will do."""
    # The windows that a backtest tests on, and learns from.
    windows = [_counts_after(activity, activity.times.max() - back * days * _DAY, days * _DAY) for back in (1, 2)]
    if any(len(counts) < FEWEST_EXAMPLES or np.count_nonzero(counts) < _FEWEST_OF_A_CLASS for counts in windows):
        return []
    table = activity.entry.layout.name
    within = "1 day" if days == 1 else f"{days} days"
    if all(_has_both_classes(counts) for counts in windows):
        meaning = f"which {quote(activity.node_type)} will have no row in {quote(table)}"
        expression, name = f"count({_written(table)}) = 0", "churn" if is_actor(activity.node_type) else "inactive"
    elif column := _summed_column(activity.entry, tables):
        meaning = f"what {quote(column)} will add up to for each {quote(activity.node_type)}"
        expression, name = f"sum({_written(table)}.{_written(column)})", "total"
    elif all(np.ptp(counts) > 0 for counts in windows):
        meaning = f"how many rows each {quote(activity.node_type)} will have in {quote(table)}"
        expression, name = f"count({_written(table)})", "activity"
    else:
        return []
    options = f'--for {shlex.quote(activity.node_type)} --within "{within}" --name {name} --out {name}.csv'
    if _is_within_type(activity.entry):
        meaning, options = f"{meaning}, as the source", f"{options} --by source"
    return [f"Once it is trained, ask {meaning}:", f"stencil predict {_for_shell(expression)} {options}"]


def _counts_after(activity: _Activity, cutoff: float, horizon: float) -> NDArray[np.intp]:
    """The rows in the window, for each node that had one before it."""
    is_inside = (activity.times > cutoff) & (activity.times <= cutoff + horizon)
    counts = np.bincount(activity.owners[is_inside], minlength=activity.owners.max() + 1)
    return counts.take(np.unique(activity.owners[activity.times <= cutoff]))


def _has_both_classes(counts: NDArray[np.intp]) -> bool:
    rarer = min(int(np.count_nonzero(counts)), int(np.count_nonzero(counts == 0)))
    return rarer >= max(_FEWEST_OF_A_CLASS, _RAREST_CLASS * len(counts))


def _summed_column(entry: NodeTable | EdgeTable, tables: list[Table]) -> str | None:
    table = table_of(entry.layout, tables)
    kept = filter(None, map(table.column, entry.attributes))
    return next((column.name for column in kept if column.kind == "number" and column.words & SUMMED_WORDS), None)


def _written(name: str) -> str:
    """As `stencil predict` reads it."""
    return name if re.fullmatch(r"\w+", name) else '"' + name.replace('"', '""') + '"'


def _for_shell(expression: str) -> str:
    return shlex.quote(expression) if '"' in expression else f'"{expression}"'
