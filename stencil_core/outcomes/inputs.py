"""A model's inputs, each of which says how it is computed for a node as of a moment."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.features.windows import Excerpt, Floats, Indices, Series, Spans, ratio
from stencil_core.graph.attributes import Attributes
from stencil_core.linalg.blocks import row_blocks
from stencil_core.outcomes.history import NO_NODE, History, Key
from stencil_core.outcomes.sources import Source, ancestors, owners_of

Matrix: TypeAlias = NDArray[np.float32]
Statistic: TypeAlias = Literal[
    "count", "occasions", "recency", "tenure", "gap", "lateness", "trend", "sum", "mean", "min", "max", "last", "change"
]
"""`occasions` counts distinct moments. `recency` and `tenure` are the times since the latest and the first row, `gap`
is the mean time between occasions, and `lateness` the recency in gaps. `trend` is a window's share of the rows of one
three times as long, and `change` its mean less the mean of all rows.
"""

_QUESTIONS_AT_ONCE = 2**16
_FLOAT32_LIMIT = 1e30
_ROUNDING = 1e-7


class Column(NamedTuple):
    """A number that is read from an attribute: its value, or whether it is a category, or whether it is empty."""

    name: str
    category: str | bool | None = None
    marks_gaps: bool = False
    limit: float = _FLOAT32_LIMIT
    """Sizes past it are cut, since one absurd value would spoil the running sums of all the rows after it."""
    of: Key | None = None
    """It is then an attribute of the node that the row has under this key."""

    @property
    def is_share(self) -> bool:
        return self.marks_gaps or self.category is not None

    def read(self, attributes: Attributes, rows: NDArray[Any]) -> Floats:
        """NaN for `NO_NODE`. An attribute that the graph lacks is empty."""
        attribute = attributes.get(self.name)
        is_number = attribute is not None and attribute.kind in ("number", "date")
        if attribute is None or is_number != (self.category is None):
            values = np.full(len(rows), float(self.marks_gaps) if self.is_share else np.nan)
        elif self.category is not None:
            is_match = np.zeros(len(attribute.values.distinct))
            is_match[attribute.codes_by_term.get(self.category, [])] = 1
            values = is_match[attribute.values.codes[rows]]
        elif self.marks_gaps:
            values = np.isnan(attribute.numbers[rows]).astype(np.float64)
        else:
            values = attribute.numbers[rows].clip(-self.limit, self.limit)
        return np.where(rows == NO_NODE, np.nan, values)


class Aggregate(NamedTuple):
    source: Source
    statistic: Statistic
    column: Column | None = None
    seconds: float = np.inf
    """The window's length."""
    last: int = 0
    """If not 0, the window is so many of the latest rows."""


class Trait(NamedTuple):
    """Something that a node, or its parent, has with no time of its own."""

    parents: tuple[Key, ...]
    kind: Literal["attribute", "date", "age", "feature", "season"]
    """A `date` is the time since it, `age` the time since the node came to exist, and `season` the time since the
    year began.
    """
    column: Column | None = None
    feature: int = 0


Input: TypeAlias = Aggregate | Trait


def inputs_as_of(history: History, node_type: str, inputs: Sequence[Input], rows: Indices, moments: Floats) -> Matrix:
    """`[questions, inputs]`, where a question is a node's row and a moment. NaN is no value."""
    by_source: dict[Source, list[int]] = defaultdict(list)
    for number, one in enumerate(inputs):
        if isinstance(one, Aggregate):
            by_source[one.source].append(number)

    matrix = np.empty((len(rows), len(inputs)), dtype=np.float32, order="F")
    for number, one in enumerate(inputs):
        if isinstance(one, Trait):
            matrix[:, number] = _trait(history, node_type, one, rows, moments)
    # All of a node's questions are in one block, so that its rows are read once.
    by_node = np.argsort(rows, kind="stable")
    for block in row_blocks(len(rows), _QUESTIONS_AT_ONCE) if len(rows) else ():
        questions = by_node[block]
        for source, numbers in by_source.items():
            aggregates: Any = [inputs[number] for number in numbers]
            values = _Aggregator(history, node_type, source, aggregates, rows[questions], moments[questions])
            for number, aggregate in zip(numbers, aggregates, strict=True):
                matrix[questions, number] = values.of(aggregate).clip(-_FLOAT32_LIMIT, _FLOAT32_LIMIT)
    return matrix


def _trait(history: History, node_type: str, trait: Trait, rows: Indices, moments: Floats) -> Floats:
    if trait.kind == "season":
        dates = moments.astype(np.int64).astype("datetime64[s]")
        return np.asarray((dates - dates.astype("datetime64[Y]")).astype(np.float64))
    nodes = ancestors(history, node_type, trait.parents, rows, moments)
    owner_type = trait.parents[-1].end_type if trait.parents else node_type
    owners = history.graph.nodes[owner_type]
    if trait.kind == "age":
        return _finite(moments - history.node_times(owner_type, nodes))
    if trait.column is None:
        features: Any = owners.features
        column = features[nodes][:, [trait.feature]]
        values = np.ravel(column if isinstance(column, np.ndarray) else column.toarray())
        return np.where(nodes == NO_NODE, np.nan, values)
    values = trait.column.read(owners.attributes, nodes)
    return np.where(values <= moments, moments - values, np.nan) if trait.kind == "date" else values


class _Aggregator:
    """The aggregates of one source, for some questions."""

    def __init__(
        self,
        history: History,
        node_type: str,
        source: Source,
        aggregates: list[Aggregate],
        rows: Indices,
        moments: Floats,
    ) -> None:
        self._history = history
        self._table = history.table(source.route.table)
        self._question_count = len(rows)
        self._is_averaged = source.neighbours is not None
        self._owners = owners_of(history, source, node_type, rows, moments)
        reach = max(3 * one.seconds if one.statistic == "trend" else one.seconds for one in aggregates)
        if any(one.statistic == "change" for one in aggregates):
            reach = np.inf
        timeline = history.timeline(source.route)
        self._excerpt = Excerpt(timeline, self._owners.nodes, moments[self._owners.questions], reach)
        self._times = Series(_finite(self._excerpt.times))
        self._column: tuple[Column, Series] | None = None
        self._occasions: Series | None = None

    def of(self, aggregate: Aggregate) -> Floats:
        values = self._for_owners(aggregate, self._excerpt.spans(aggregate.seconds, aggregate.last))
        if not self._is_averaged:
            return values
        has_value = ~np.isnan(values)
        questions = self._owners.questions[has_value]
        sums = np.bincount(questions, values[has_value], minlength=self._question_count)
        return ratio(sums, np.bincount(questions, minlength=self._question_count))

    def _for_owners(self, aggregate: Aggregate, spans: Spans) -> Floats:
        if aggregate.column is not None:
            return self._of_column(aggregate.statistic, self._series(aggregate.column), spans)
        moments = self._excerpt.moments
        match aggregate.statistic:
            case "count":
                return spans.counts.astype(np.float64)
            case "occasions":
                return self._count_occasions(spans)
            case "recency":
                return moments - self._times.last(spans)
            case "tenure":
                return moments - self._times.first(spans)
            case "gap":
                return self._gap(spans)
            case "lateness":
                return ratio(moments - self._times.last(spans), self._gap(spans))
            case _:
                return ratio(spans.counts, self._excerpt.spans(3 * aggregate.seconds).counts)

    def _of_column(self, statistic: Statistic, series: Series, spans: Spans) -> Floats:
        match statistic:
            case "sum":
                return series.sum(spans)
            case "mean":
                return series.mean(spans)
            case "min":
                return series.reduce(np.fmin, spans)
            case "max":
                return series.reduce(np.fmax, spans)
            case "last":
                return series.last(spans)
            case _:
                usual = series.mean(self._excerpt.spans())
                change = series.mean(spans) - usual
                return np.where(np.abs(change) <= _ROUNDING * np.abs(usual), 0, change)

    def _series(self, column: Column) -> Series:
        """Only the latest is kept, since a column's aggregates come together."""
        if self._column is None or self._column[0] != column:
            rows, attributes = self._excerpt.rows, self._table.columns
            if column.of:
                nodes = self._history.node_of_rows(self._table, column.of)[rows]
                rows = self._history.existing(column.of.end_type, nodes, self._excerpt.times)
                attributes = self._history.graph.nodes[column.of.end_type].attributes
            self._column = column, Series(column.read(attributes, rows))
        return self._column[1]

    def _count_occasions(self, spans: Spans) -> Floats:
        if self._occasions is None:
            times = self._excerpt.times
            self._occasions = Series(np.append(True, times[1:] != times[:-1])[: len(times)].astype(np.float64))
        after_first = Spans(np.minimum(spans.start + 1, spans.stop), spans.stop)
        return self._occasions.sum(after_first) + (spans.counts > 0)

    def _gap(self, spans: Spans) -> Floats:
        return ratio(self._times.last(spans) - self._times.first(spans), self._count_occasions(spans) - 1)


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)
