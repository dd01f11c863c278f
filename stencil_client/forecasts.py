"""Questions about the future. Each makes a label set, which the calls of `labels` then ask."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

from stencil_client.errors import ClientError
from stencil_client.job_base import Answer
from stencil_client.labels import LabelCalls, plain_value
from stencil_client.moments import Duration, written_duration, written_moment
from stencil_client.transport import without_none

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
        raise ClientError(f"{place} is no example. Give a tuple (node, time, label), or a dict with those keys.")
    return tuple(example)


def _require_keys(given: Iterable[Any], complaint: str) -> None:
    present = list(given)
    for key in _EXAMPLE_KEYS:
        if key not in present:
            raise ClientError(f"{complaint} {key!r}. Name them 'node', 'time' and 'label'.")
