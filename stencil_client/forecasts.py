"""Questions about the future. Each makes a label set, which the calls of `labels` then ask."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

from stencil_client.errors import ClientError
from stencil_client.exports import ROW_FORMATS, FilePath
from stencil_client.job_base import Answer, NodeId
from stencil_client.labels import LabelCalls, plain_value
from stencil_client.moments import Duration, Moment, written_duration, written_moment
from stencil_client.transport import path_of, without_none

Aggregate: TypeAlias = Literal["count", "sum", "mean", "min", "max"]

_EXAMPLE_KEYS = ("node", "time", "label")


class ForecastCalls(LabelCalls):
    def predict_outcome(
        self,
        name: str,
        table: str,
        aggregate: Aggregate = "count",
        column: str | None = None,
        *,
        within: Duration,
        condition: dict[str, Any] | None = None,
        where: dict[str, Any] | None = None,
        by: str | None = None,
        type: str | None = None,
        wait: bool = True,
        progress: bool = True,
    ) -> Answer:
        """Learn from the past what a node's rows will come to, and backtest that. It adds or replaces a label set.

        `job.predict_outcome("churn", "orders", within="90 days", condition={"eq": 0})` asks who will place no order.

        Parameters
        ----------
        name
            The label set's name.
        table
            A table with a time, whose rows lead to the node type.
        aggregate
            What is taken of the rows in the window.
        column
            The column of numbers, for any aggregate but "count".
        within
            The horizon, such as "90 days" or a `timedelta`.
        condition
            Such as `{"eq": 0}`. It makes the classes "true" and "false"; without it, the outcome is a number.
        where
            Counts only the rows that pass this filter.
        by
            Which key to follow, where the table has several to the type.
        type
            The node type. By default, the job's target.
        wait
            Whether to wait until the model is fitted. If that fails, `JobFailedError` is raised with the cause.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.

        Returns
        -------
        Answer
            The set. Once it is fitted, its `evaluation` and `scores` are the backtest.
        """
        outcome = {
            "table": table,
            "aggregate": aggregate,
            "column": column,
            "where": where,
            "within": written_duration(within),
            "is": condition,
            "by": by,
        }
        answer = self._put_label_set(name, {"outcome": without_none(outcome)}, type=type, scores=True)
        return self.wait_for_labels(name, type=type, progress=progress) if wait else answer

    def predict_from_examples(
        self,
        name: str,
        examples: Any,
        *,
        within: Duration | None = None,
        kind: Literal["class", "number"] = "class",
        type: str | None = None,
        wait: bool = True,
        progress: bool = True,
    ) -> Answer:
        """Learn to predict each label from what was known as of its time. It adds or replaces a label set.

        Parameters
        ----------
        name
            The label set's name.
        examples
            A pandas, Polars or PyArrow table with the columns `node`, `time` and `label`; or a list of dicts with
            those keys, or of tuples in that order. A node may have many. One whose label is None or NaN is passed over.
        within
            How long after its time a label became known. The backtest leaves that gap.
        kind
            Whether each label is a "class" or a "number".
        type
            The node type. By default, the job's target.
        wait
            Whether to wait until the model is fitted. If that fails, `JobFailedError` is raised with the cause.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.

        Returns
        -------
        Answer
            The set. Once it is fitted, its `evaluation` and `scores` are the backtest.
        """
        written = [
            {"node": str(plain_value(node)), "time": written_moment(plain_value(time)), "label": plain_value(label)}
            for node, time, label in _triples(examples)
        ]
        body = without_none({"examples": written, "within": written_duration(within), "kind": kind})
        answer = self._put_label_set(name, body, type=type, scores=True)
        return self.wait_for_labels(name, type=type, progress=progress) if wait else answer

    def dated_tables(self) -> list[Answer]:
        """List the tables that an outcome can name, each with its `columns` and the node types that it `leads_to`."""
        return list(self._transport.get(self._path("tables"))["tables"])

    def events(
        self,
        node: NodeId,
        limit: int = 50,
        *,
        offset: int = 0,
        table: str | None = None,
        type: str | None = None,
        as_of: Moment | None = None,
    ) -> list[Answer]:
        """List a node's dated rows, such as a customer's orders.

        Parameters
        ----------
        node
            The node's id.
        limit
            How many to give, up to 1,000.
        offset
            How many of the newest to pass over.
        table
            The only table to read. By default, all that hold the node's own rows.
        type
            The node type. By default, the job's target.
        as_of
            The moment after which rows are left out.

        Returns
        -------
        list[Answer]
            Newest first, each with its `table`, `time`, `values` and the other `nodes` in it.
        """
        options = {"limit": limit, "offset": offset, "table": table, "type": type, "as_of": written_moment(as_of)}
        return list(self._transport.get(path_of("events", str(node)), job=self.id, **options)["events"])

    def export_ranking(
        self,
        name: str,
        path: FilePath,
        *,
        label: str | None = None,
        lowest: bool = False,
        active_within: Duration | None = None,
        limit: int | None = None,
        explain: bool = False,
        type: str | None = None,
        as_of: Moment | None = None,
        format: Literal["csv", "jsonl"] | None = None,
        exact: bool = False,
    ) -> Path:
        """Write the nodes of a set about the future to a file, with the highest predictions first.

        Parameters
        ----------
        name
            The label set's name.
        path
            The file, which appears whole or not at all.
        label
            The class to rank by. By default, "true". A set of numbers takes none.
        lowest
            Whether to put the lowest predictions first.
        active_within
            Such as "90 days". It keeps only the nodes that have had a row in that time.
        limit
            How many nodes to write. By default, all.
        explain
            Whether to add each node's reasons. The service limits that to 1,000 nodes by default.
        type
            The node type. By default, the job's target.
        as_of
            The moment to answer from. By default, that of the job's latest row.
        format
            By default, the one that the path ends in.
        exact
            In CSV, whether to leave text as it is even where a spreadsheet would run it.

        Returns
        -------
        Path
            The file.
        """
        options = {
            "label": label,
            "lowest": lowest,
            "active_within": written_duration(active_within),
            "limit": limit,
            "explain": explain,
            "type": type,
            "as_of": written_moment(as_of),
            "format": format,
            "exact": exact,
        }
        return self._export(self._path("labels", name, "ranking"), path, ROW_FORMATS, options)


def _triples(examples: Any) -> Iterable[tuple[Any, ...]]:
    """Each example's node, time and label."""
    if hasattr(examples, "columns"):
        _require_keys(getattr(examples, "column_names", examples.columns), "The table of examples has no column")
        columns = [examples[key] for key in _EXAMPLE_KEYS]
        values = [column.to_pylist() if hasattr(column, "to_pylist") else column.to_list() for column in columns]
        return zip(*values, strict=True)
    if isinstance(examples, str | Mapping) or not isinstance(examples, Iterable):
        raise ClientError("Give the examples as a data frame or a list, each with a node, a time and a label.")
    return [_triple(example, f"examples[{number}]") for number, example in enumerate(examples)]


def _triple(example: Any, place: str) -> tuple[Any, ...]:
    if isinstance(example, Mapping):
        _require_keys(example, f"{place} has no key")
        return tuple(example[key] for key in _EXAMPLE_KEYS)
    if not isinstance(example, tuple | list) or len(example) != len(_EXAMPLE_KEYS):
        raise ClientError(f"{place} is not an example. Give a tuple (node, time, label), or a dict with those keys.")
    return tuple(example)


def _require_keys(given: Iterable[Any], complaint: str) -> None:
    present = list(given)
    for key in _EXAMPLE_KEYS:
        if key not in present:
            raise ClientError(f"{complaint} {key!r}. Name them 'node', 'time' and 'label'.")
