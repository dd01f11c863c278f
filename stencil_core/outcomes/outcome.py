"""What to predict, such as "no order within 90 days", and the examples of it that the past holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stencil_core.errors import StencilError, choices, listing, quote
from stencil_core.features.windows import Excerpt, Floats, Indices, Series, ratio
from stencil_core.graph.attributes import PLURALS, Attribute
from stencil_core.graph.filters import matching
from stencil_core.graph.moments import duration_text, moment_text, read_duration
from stencil_core.graph.values import as_object, as_text
from stencil_core.outcomes.examples import DatedExamples
from stencil_core.outcomes.history import DatedTable, History, TableId
from stencil_core.outcomes.sources import Schema, Source, owners_of
from stencil_core.tuning import outcomes as tuned

AGGREGATES = ("count", "sum", "mean", "min", "max")
CLASSES = ["false", "true"]

_STRAY_ROWS = 0.001
_DIGITS = 6  # a sum of decimals is not exact, and a condition may ask for 0


@dataclass(frozen=True)
class Outcome:
    """An aggregate of a node's rows in the window after a moment. Make one with `read`."""

    table: str
    aggregate: str
    within: float
    """The horizon, in seconds. The window starts just after the moment, and includes its end."""
    column: str | None = None
    where: Any = None
    condition: Any = None
    """If there is one, the outcome is whether the aggregate meets it."""
    by: str | None = None

    @classmethod
    def read(cls, value: Any) -> Self:
        """From an object with `table`, `aggregate` and `within`, and perhaps `column`, `where`, `is` and `by`."""
        fields = as_object(value, "outcome", ("table", "aggregate", "within"), ("column", "where", "is", "by"))
        aggregate = fields["aggregate"]
        if aggregate not in AGGREGATES:
            raise StencilError(f"outcome.aggregate is {quote(aggregate)}. {choices(aggregate, AGGREGATES)}")
        if aggregate == "count" and "column" in fields:
            raise StencilError("outcome has a column, but counts rows. Leave it out; or count some rows by 'where'.")
        if aggregate != "count" and "column" not in fields:
            raise StencilError(f"outcome lacks the key 'column'. Name the one whose {aggregate} is to be predicted.")
        outcome = cls(
            table=as_text(fields["table"], "outcome.table"),
            aggregate=aggregate,
            within=read_duration(fields["within"], "outcome.within"),
            column=as_text(fields["column"], "outcome.column") if "column" in fields else None,
            where=fields.get("where"),
            condition=fields.get("is"),
            by=as_text(fields["by"], "outcome.by") if "by" in fields else None,
        )
        outcome.labels_of(np.zeros(1))  # which refuses a condition that it cannot read
        return outcome

    @property
    def classes(self) -> list[str]:
        return [] if self.condition is None else list(CLASSES)

    def labels_of(self, aggregates: Floats) -> Floats:
        """With a condition, 1 where it holds and 0 elsewhere. NaN stays."""
        if self.condition is None:
            return aggregates
        try:
            holds = matching({"is": Attribute("number", aggregates)}, {"is": self.condition}, "")
        except StencilError:
            raise StencilError(
                f'outcome.is is {quote(self.condition)}. Give a condition on a number, such as {{"eq": 0}} or '
                '{"gte": 100}, with eq, ne, in, gt, gte, lt or lte.'
            ) from None
        assert holds is not None
        return np.where(np.isnan(aggregates), np.nan, holds)

    def examples(self, history: History, node_type: str) -> DatedExamples:
        """Make examples from past cutoffs, for the nodes that existed then, where the whole window has passed.

        Args:
            history: The graph's rows.
            node_type: The type whose outcome it is.

        Raises:
            StencilError: If the outcome does not fit the graph, or its past has too little to learn from.
        """
        measure = OutcomeMeasure(self, history, node_type)
        born = measure.first_moments()
        cutoffs = measure.cutoffs(born)
        rng = np.random.default_rng(0)
        rows_by_cutoff = []
        for cutoff in cutoffs:
            rows = np.flatnonzero(born <= cutoff)
            most = tuned.MOST_EXAMPLES // (4 if cutoff == cutoffs[-1] else len(cutoffs))
            rows_by_cutoff.append(rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False)))
        rows = np.concatenate(rows_by_cutoff)
        times = np.repeat(cutoffs, list(map(len, rows_by_cutoff)))
        values = measure.after(rows, times)
        examples = DatedExamples(rows, times, values, self.classes, self.within).take(~np.isnan(values))
        self._require_variety(examples, node_type, cutoffs[-1])
        return examples

    def _require_variety(self, examples: DatedExamples, node_type: str, last_cutoff: float) -> None:
        earlier = examples.take(examples.times + self.within <= last_cutoff)
        if earlier.can_be_learned and (examples.times == last_cutoff).any():
            return
        past = f"at the cutoffs up to {moment_text(last_cutoff)}"
        if len(earlier) < tuned.FEWEST_EXAMPLES or not (examples.times == last_cutoff).any():
            raise StencilError(
                f"Too few {quote(node_type)} nodes have this outcome {past} to learn from and to test on. "
                "Give a shorter horizon or a wider 'where', or more history."
            )
        if not self.classes:
            raise StencilError(
                f"The outcome is {earlier.values[0]:g} for every {quote(node_type)} {past}. Check 'where' and 'column'."
            )
        rare = "never" if np.ptp(earlier.values) == 0 else "hardly ever"
        happens = "fails to happen" if earlier.values.mean() > 0.5 else "happens"
        raise StencilError(
            f"The outcome {rare} {happens} {past}, so there is nothing to learn. Change 'is', 'where' or the horizon."
        )


class OutcomeMeasure:
    """An outcome, held to a graph and a node type."""

    def __init__(self, outcome: Outcome, history: History, node_type: str) -> None:
        self._outcome = outcome
        self._history = history
        self._node_type = node_type
        self._table = find_table(history, outcome.table)
        self._schema = Schema(history, history.now)
        self.source = self._find_source()
        self._values = self._row_values()

    def after(self, rows: Indices, moments: Floats, known_at: Floats | None = None) -> Floats:
        """The outcome in the window that follows each moment. The nodes must exist then, or at `known_at`."""
        within = self._outcome.within
        known_at = moments if known_at is None else known_at
        owners = owners_of(self._history, self.source, self._node_type, rows, known_at).nodes
        excerpt = Excerpt(self._history.timeline(self.source.route), owners, moments + within, reach=within)
        series = Series(self._values[excerpt.rows])
        spans = excerpt.spans()
        match self._outcome.aggregate:
            case "count" | "sum":
                aggregates = series.exact_sum(spans).round(_DIGITS)
            case "mean":
                aggregates = ratio(series.exact_sum(spans), series.count(spans)).round(_DIGITS)
            case extreme:
                aggregates = series.reduce(np.fmin if extreme == "min" else np.fmax, spans)
        return self._outcome.labels_of(aggregates)

    def first_moments(self) -> Floats:
        """When each node came to exist. One with no time of its own did so with its first dated row."""
        history = self._history
        rows = np.arange(len(history.graph.nodes[self._node_type]))
        own_times = history.node_times(self._node_type, rows)
        first_rows = np.full(len(rows), np.inf)
        routes = self._schema.routes_to(self._node_type, tuned.MOST_KEYS)
        for route in routes:
            timeline = history.timeline(route)
            starts = timeline.first(rows)
            has_rows = timeline.first(rows + 1) > starts
            first_rows[has_rows] = np.minimum(first_rows[has_rows], timeline.times[timeline.ranks_at(starts[has_rows])])
        return np.where(np.isfinite(own_times) | (not routes), own_times, first_rows)

    def cutoffs(self, born: Floats) -> Floats:
        """In rising order. The last is for the backtest, so some must lie a whole horizon before it."""
        within = self._outcome.within
        times = self._history.timeline(self.source.route).times
        times = times[np.isfinite(times)]
        if not len(times):
            raise StencilError(f"No row of {quote(self._outcome.table)} has a time. Check its 'time' column.")
        start = max(float(times[0]), float(born.min()))
        end = self._history.now
        # A few rows with absurd dates must not leave every window empty.
        nearly_last = float(times[int((1 - _STRAY_ROWS) * (len(times) - 1))])
        if end - nearly_last > max(3 * within, nearly_last - start):
            end = float(times[np.searchsorted(times, nearly_last + within, side="right") - 1])
        if end - start <= 2 * within:
            raise StencilError(
                f"The horizon is {duration_text(within)}, but the history of {quote(self._outcome.table)} spans only "
                f"{duration_text(max(0, end - start))}. Learning and testing take one horizon each, after some past "
                f"to learn from. Give a horizon of at most {duration_text(max(0, end - start) / 3)}."
            )
        # A short horizon's cutoffs are spread out, so that they see more than the last few days.
        strides_a_horizon = tuned.CUTOFFS_A_HORIZON if end - start < 24 * within else 1
        cutoffs = end - within - within * np.arange(tuned.CUTOFFS) / strides_a_horizon
        return cutoffs[cutoffs >= start][::-1]

    def _find_source(self) -> Source:
        nearest = sources_of_table(self._schema, self._node_type, self._table, self._outcome.table)
        by = self._outcome.by
        if by is None and len(nearest) == 1:
            return next(iter(nearest.values()))
        if by is None:
            raise StencilError(
                f"The rows of {quote(self._outcome.table)} lead to {quote(self._node_type)} in several ways: "
                f"{listing(nearest)}. Give one as outcome.by, or in a command as --by."
            )
        if by not in nearest:
            raise StencilError(f"outcome.by is {quote(by)}. {choices(by, nearest)}")
        return nearest[by]

    def _row_values(self) -> Floats:
        """NaN for a row that does not count."""
        outcome, columns = self._outcome, self._table.columns
        values = np.ones(len(self._table.times))
        if outcome.column is not None:
            if outcome.column not in columns:
                mend = choices(outcome.column, columns) if columns else "It has none."
                raise StencilError(
                    f"{quote(outcome.table)} has no column {quote(outcome.column)}. {mend} "
                    "A table's columns are those under 'attributes' in its mapping."
                )
            if columns[outcome.column].kind != "number":
                numbers = [name for name, column in columns.items() if column.kind == "number"]
                raise StencilError(
                    f"The column {quote(outcome.column)} holds {PLURALS[columns[outcome.column].kind]}, so it has no "
                    f"{outcome.aggregate}. Count rows with 'where', or give a column of numbers: {listing(numbers)}."
                )
            values = columns[outcome.column].numbers
        passes = None if outcome.where is None else matching(columns, outcome.where, outcome.table)
        return values if passes is None else np.where(passes, values, np.nan)


def nearest_sources(schema: Schema, node_type: str) -> dict[TableId, dict[str, Source]]:
    """For each table whose rows lead to the type or to its parents, the shortest ways, as `by` names them."""
    sources = [Source(route) for route in schema.routes_to(node_type, tuned.MOST_KEYS)]
    for parents in schema.parent_paths(node_type):
        routes = schema.routes_to(parents[-1].end_type, tuned.MOST_KEYS - len(parents))
        sources += [Source(route, parents=parents) for route in routes]

    def distance(source: Source) -> tuple[int, int]:
        return len(source.parents), source.key_count

    by_table = {}
    for table_id in dict.fromkeys(source.route.table for source in sources):
        leading = [source for source in sources if source.route.table == table_id]
        shortest = min(map(distance, leading))
        by_table[table_id] = {way_of(source): source for source in leading if distance(source) == shortest}
    return by_table


def sources_of_table(schema: Schema, node_type: str, table: DatedTable, name: str) -> dict[str, Source]:
    """As `nearest_sources`, for the one table that the user calls `name`. One that has no way is refused."""
    by_table = nearest_sources(schema, node_type)
    if table.id not in by_table:
        others = sorted({table_name(schema.history, table_id) for table_id in by_table})
        mend = f"These do: {listing(others)}." if others else "Give a table with a time a key to that type."
        raise StencilError(f"No key leads from the rows of {quote(name)} to {quote(node_type)}. {mend}")
    return by_table[table.id]


def find_table(history: History, name: str) -> DatedTable:
    """By the name of its file or database table, its node type or its relation, in any letter case."""
    known = _tables_by_name(history)
    folded = {other.casefold(): table_id for other, table_id in known.items()}
    table_id = known.get(name) or folded.get(name.casefold()) or folded.get(name.casefold().removesuffix("s"))
    if table_id in history.tables:
        return history.tables[table_id]
    dated = sorted({table_name(history, one) for one in history.tables})
    others = f"These have one: {listing(dated)}." if dated else "No table has one."
    if table_id is None:
        raise StencilError(f"There is no table {quote(name)} with a time. {others}")
    raise StencilError(f"The table {quote(name)} has no time. Give it a 'time' column in the mapping. {others}")


def table_name(history: History, table_id: TableId) -> str:
    """As the user knows it."""
    names = [name for name, node_type in history.table_names.items() if node_type == table_id.name]
    return names[0] if table_id.holds_nodes and names else table_id.name


def _tables_by_name(history: History) -> Mapping[str, TableId]:
    """Where two have one name, the later kind wins, and any that has a time."""
    graph = history.graph
    named = [(relation.name, TableId(str(relation.edge_type), False)) for relation in graph.relations]
    named += [(links.edge_type.name, TableId(table.name, False)) for table in graph.events for links in table.links]
    named += [(node_type, TableId(node_type, True)) for node_type in graph.nodes]
    named += [(name, TableId(node_type, True)) for name, node_type in history.table_names.items()]
    named += [(table.name, TableId(table.name, False)) for table in graph.events]
    named += [(table_id.name, table_id) for table_id in history.tables if not table_id.holds_nodes]
    return dict(sorted(named, key=lambda pair: pair[1] in history.tables))


def way_of(source: Source) -> str:
    """Tells apart the keys by which one table leads to a type, such as a transfer's `source` and `target`."""
    words = []
    for key in *source.route.keys, *source.parents:
        is_within_type = key.start_type == key.end_type
        end = "source" if key.is_reversed else "target"
        name = key.end_type if key.edge_type.name == "to" else key.edge_type.name
        words.append(end if is_within_type and not source.route.table.holds_nodes else name)
    return ".".join(words)
