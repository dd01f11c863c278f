"""Proposes a node type's inputs, as Deep Feature Synthesis does (Kanter and Veeramachaneni, 2015).

Which columns and categories there are is decided from the rows up to the schema's moment alone.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.attributes import Attribute, Attributes
from stencil_core.outcomes.history import NO_NODE, DatedTable, Key, Route, TableId
from stencil_core.outcomes.inputs import Aggregate, Column, Input, Statistic, Trait
from stencil_core.outcomes.sources import Schema, Source
from stencil_core.tuning import outcomes as tuned

_SAMPLED_ROWS = 50_000
_LIMIT_IN_TYPICAL_SIZES = 1e6
_MOST_BARE_FEATURES = 64


def candidate_aggregates(schema: Schema, node_type: str, horizon: float, *, with_context: bool = False) -> list[Input]:
    """`with_context` adds the recent means of the whole tables that the type has rows in."""
    sources = schema.sources(node_type)
    aggregates: list[Input] = []
    for source in sources:
        table = schema.history.table(source.route.table)
        if source.neighbours:
            aggregates += _of_activity(source, horizon)
        elif source.is_own or (len(source.parents) == 1 and not _has_hubs(schema, source.route)):
            aggregates += _in_full(source, _columns_of(schema, table, source.route.keys[0]), horizon)
        else:
            aggregates += _of_recent_means(source, _columns_of(schema, table, None), horizon)
    if with_context:
        for table_id in dict.fromkeys(source.route.table for source in sources if source.is_own):
            columns = _columns_of(schema, schema.history.table(table_id), None)
            whole_table = Source(Route(table_id, ()))
            aggregates += [Aggregate(whole_table, "mean", column, tuned.HORIZONS[-1] * horizon) for column in columns]
            aggregates += [Aggregate(whole_table, "count", None, times * horizon) for times in tuned.HORIZONS]
    return aggregates


def candidate_traits(schema: Schema, node_type: str) -> list[Input]:
    """Those of the type itself, and of its parents."""
    history = schema.history
    traits: list[Input] = []
    for parents in [(), *schema.parent_paths(node_type)]:
        owner_type = parents[-1].end_type if parents else node_type
        nodes = history.graph.nodes[owner_type]
        times = history.node_times(owner_type, np.arange(len(nodes)))
        rows = _sample(np.flatnonzero(times <= schema.moment))
        if TableId(owner_type, holds_nodes=True) in history.tables:
            traits.append(Trait(parents, "age"))
        traits += [Trait(parents, "attribute", column) for column in _columns_in(nodes.attributes, rows)]
        for name, attribute in nodes.attributes.items():
            if attribute.kind == "date" and not np.array_equal(attribute.numbers[rows], times[rows]):
                traits.append(Trait(parents, "date", Column(name)))
        # Features from tables were scaled, and their words chosen, on all rows. A bare matrix is as the user gave it.
        if nodes.column_kinds is None and nodes.feature_width <= _MOST_BARE_FEATURES:
            traits += [Trait(parents, "feature", feature=number) for number in range(nodes.feature_width)]
    return traits


def _of_activity(source: Source, horizon: float) -> Iterator[Aggregate]:
    yield Aggregate(source, "recency")
    yield from (Aggregate(source, "count", None, times * horizon) for times in tuned.HORIZONS)


def _of_recent_means(source: Source, columns: list[Column], horizon: float) -> Iterator[Aggregate]:
    """They reach back only so far, which bounds the work for a hub."""
    yield from (Aggregate(source, "count", None, times * horizon) for times in tuned.HORIZONS)
    yield Aggregate(source, "trend", None, horizon)
    for column in columns:
        yield from (Aggregate(source, "mean", column, times * horizon) for times in tuned.HORIZONS[column.is_share :])


def _in_full(source: Source, columns: list[Column], horizon: float) -> Iterator[Aggregate]:
    windows = [*(times * horizon for times in tuned.HORIZONS), np.inf]
    of_times: list[Statistic] = ["recency", "tenure", "gap", "lateness"]
    yield from (Aggregate(source, statistic) for statistic in of_times)
    yield from (Aggregate(source, "count", None, seconds) for seconds in [horizon / 3, 2 * horizon, *windows])
    yield from (Aggregate(source, "occasions", None, seconds) for seconds in (windows[1], np.inf))
    yield Aggregate(source, "trend", None, horizon)
    for last in tuned.LAST_ROWS:
        yield Aggregate(source, "tenure", last=last)
    yield Aggregate(source, "tenure", last=2)

    for column in columns:
        yield from (Aggregate(source, "mean", column, seconds) for seconds in windows[column.is_share :])
        yield from (Aggregate(source, "mean", column, last=last) for last in tuned.LAST_ROWS)
        if column.is_share:
            continue
        yield Aggregate(source, "last", column)
        yield Aggregate(source, "change", column, horizon)
        yield from (Aggregate(source, "sum", column, seconds) for seconds in windows)
        for seconds in windows[1], np.inf:
            yield Aggregate(source, "min", column, seconds)
            yield Aggregate(source, "max", column, seconds)


def _has_hubs(schema: Schema, route: Route) -> bool:
    owners = schema.known_entries(route).owners
    return len(owners) > tuned.HUB_ROWS * (1 + int(np.count_nonzero(np.diff(owners))))


def _columns_of(schema: Schema, table: DatedTable, owner_key: Key | None) -> list[Column]:
    """With `owner_key`, also those of the other nodes that its rows name, such as a product's department."""
    history = schema.history
    rows = _sample(schema.known_rows(table))
    columns = _columns_in(table.columns, rows)
    for key in schema.keys_of(table) if owner_key else ():
        if key != owner_key and TableId(key.end_type, holds_nodes=True) not in history.tables:
            nodes = history.node_of_rows(table, key)[rows]
            theirs = _columns_in(history.graph.nodes[key.end_type].attributes, nodes[nodes != NO_NODE])
            columns += [column._replace(of=key) for column in theirs if column.category is not None]
    numbers = [column for column in columns if not column.is_share]
    shares = [column for column in columns if column.is_share]
    return [*numbers[: tuned.MOST_NUMBER_COLUMNS], *shares[: tuned.MOST_CATEGORIES]]


def _columns_in(attributes: Attributes, rows: NDArray[Any]) -> list[Column]:
    """Those that vary among the rows. Every attribute's commonest category comes before any second one."""
    columns = []
    categories = []
    seen_gaps: list[NDArray[np.bool_]] = []
    for name, attribute in attributes.items():
        if attribute.kind == "number":
            values = attribute.numbers[rows]
            is_gap = np.isnan(values)
            known = values[~is_gap]
            if len(known) and known.min() < known.max():
                typical_size = float(np.median(np.abs(known[known != 0])))
                columns.append(Column(name, limit=min(typical_size * _LIMIT_IN_TYPICAL_SIZES, 1e30)))
            if _is_common(is_gap.sum(), len(rows)) and not any(np.array_equal(is_gap, seen) for seen in seen_gaps):
                seen_gaps.append(is_gap)
                columns.append(Column(name, marks_gaps=True))
        elif attribute.kind != "date":
            categories += [(rank, Column(name, one)) for rank, one in enumerate(_common_categories(attribute, rows))]
    return columns + [column for _, column in sorted(categories, key=lambda ranked: ranked[0])]


def _common_categories(attribute: Attribute, rows: NDArray[Any]) -> list[Any]:
    codes, counts = np.unique(attribute.values.codes[rows], return_counts=True)
    count_of: dict[Any, int] = {}
    for code, count in zip(codes.tolist(), counts.tolist(), strict=True):
        value = attribute.values.distinct[code]
        for term in set(value) if isinstance(value, list) else [value]:
            count_of[term] = count_of.get(term, 0) + count
    common = [term for term, count in count_of.items() if term is not None and _is_common(count, len(rows))]
    common.sort(key=lambda term: (-count_of[term], str(term)))
    are_two_halves = len(common) == len(count_of) == 2 and attribute.kind != "list"
    return common[: 1 if are_two_halves else tuned.CATEGORIES_A_COLUMN]


def _is_common(count: int, total: int) -> bool:
    return 1 < count < total and count >= tuned.RAREST_CATEGORY * total


def _sample(rows: NDArray[np.intp]) -> NDArray[np.intp]:
    return rows[:: 1 + len(rows) // _SAMPLED_ROWS]
