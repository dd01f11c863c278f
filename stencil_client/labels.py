"""A job's label sets, and the classes and numbers that they predict."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from stencil_client.errors import ClientError, JobFailedError
from stencil_client.exports import ROW_FORMATS, FilePath, RowFormat
from stencil_client.job_base import Answer, JobBase, NodeId
from stencil_client.moments import Moment, written_moment
from stencil_client.transport import as_json
from stencil_client.waiting import wait_for

_LARGEST_EXACT_INTEGER = 2**53


class LabelCalls(JobBase):
    def classify(
        self,
        node: NodeId,
        *,
        type: str | None = None,
        label_set: str | None = None,
        explain: bool = False,
        as_of: Moment | None = None,
    ) -> Answer:
        """Predict one node's class. Its own label is not used.

        Parameters
        ----------
        node
            The node's id.
        type
            The node type. By default, the job's target.
        label_set
            The label set whose model answers. By default, the graph's own, or else the newest.
        explain
            Adds the labelled nodes and the columns that most support the answer; for a set about the
            future, what in the node's past does.
        as_of
            For a set about the future, the moment to answer from. By default, that of the job's latest row.

        Returns
        -------
        Answer
            The likeliest `label`, the `probabilities` of the classes, and the node's `known_label`.
        """
        return self.classify_all([node], type=type, label_set=label_set, explain=explain, as_of=as_of)[0]

    def classify_all(
        self,
        nodes: Iterable[NodeId],
        *,
        type: str | None = None,
        label_set: str | None = None,
        explain: bool = False,
        as_of: Moment | None = None,
    ) -> list[Answer]:
        """Predict the class of each of many nodes.

        Parameters
        ----------
        nodes
            The nodes' ids. One that the job lacks is a `ServiceError`.
        type
            The node type. By default, the job's target.
        label_set
            The label set whose model answers. By default, the graph's own, or else the newest.
        explain
            Adds the labelled nodes and the columns that most support the answer; for a set about the
            future, what in the node's past does.
        as_of
            For a set about the future, the moment to answer from. By default, that of the job's latest row.

        Returns
        -------
        list[Answer]
            For each node in turn, what `classify` gives.
        """
        options = {"type": type, "label_set": label_set, "explain": explain, "as_of": written_moment(as_of)}
        return self._ask_about("/classify", "nodes", nodes, options)

    def regress(
        self,
        node: NodeId,
        *,
        type: str | None = None,
        label_set: str | None = None,
        explain: bool = False,
        as_of: Moment | None = None,
    ) -> Answer:
        """Predict one node's number. Its own label is not used.

        Parameters
        ----------
        node
            The node's id.
        type
            The node type. By default, the job's target.
        label_set
            The label set whose model answers. By default, the graph's own, or else the newest.
        explain
            Adds the labelled nodes and the columns that most support the answer; for a set about the
            future, what in the node's past does.
        as_of
            For a set about the future, the moment to answer from. By default, that of the job's latest row.

        Returns
        -------
        Answer
            The `value`, the `low` and `high` ends of its 90% interval, and the node's `known_value`.
        """
        return self.regress_all([node], type=type, label_set=label_set, explain=explain, as_of=as_of)[0]

    def regress_all(
        self,
        nodes: Iterable[NodeId],
        *,
        type: str | None = None,
        label_set: str | None = None,
        explain: bool = False,
        as_of: Moment | None = None,
    ) -> list[Answer]:
        """Predict the number of each of many nodes.

        Parameters
        ----------
        nodes
            The nodes' ids. One that the job lacks is a `ServiceError`.
        type
            The node type. By default, the job's target.
        label_set
            The label set whose model answers. By default, the graph's own, or else the newest.
        explain
            Adds the labelled nodes and the columns that most support the answer; for a set about the
            future, what in the node's past does.
        as_of
            For a set about the future, the moment to answer from. By default, that of the job's latest row.

        Returns
        -------
        list[Answer]
            For each node in turn, what `regress` gives.
        """
        options = {"type": type, "label_set": label_set, "explain": explain, "as_of": written_moment(as_of)}
        return self._ask_about("/regress", "nodes", nodes, options)

    def put_labels(
        self,
        name: str,
        labels: Mapping[Any, Any],
        *,
        kind: Literal["class", "number"] = "class",
        type: str | None = None,
        scores: bool = True,
    ) -> Answer:
        """Add or replace a label set, and fit its linear model. A worker then fits a better one.

        Parameters
        ----------
        name
            The label set's name.
        labels
            A dict or a pandas Series, by node id. A node may have a list of classes; None or NaN is no label.
        kind
            Whether each label is a "class" or a "number".
        type
            The node type. By default, the job's target.
        scores
            Whether to add the cross-validated scores, and their evaluation beside baselines.

        Returns
        -------
        Answer
            The set, with the scores of its linear model. `wait_for_labels` gives the final ones.
        """
        is_frame = hasattr(labels, "columns")
        if is_frame or not hasattr(labels, "items"):
            raise ClientError("Give the labels as a dict or a pandas Series, by node id.")
        by_node = {str(plain_value(node)): plain_value(label) for node, label in labels.items()}
        if len(by_node) < len(labels):
            raise ClientError("The labels name a node twice. Give each node one label, or one list.")
        return self._put_label_set(name, {"labels": by_node, "kind": kind}, type=type, scores=scores)

    def labels(self, name: str, *, type: str | None = None, scores: bool = True) -> Answer:
        """Describe a label set.

        Parameters
        ----------
        name
            The label set's name.
        type
            The node type. By default, the job's target.
        scores
            Whether to add the cross-validated scores, and their evaluation beside baselines.

        Returns
        -------
        Answer
            Its `kind`, `status`, `classes`, `scores`, `evaluation` and `warnings`.
        """
        return dict(self._transport.get(self._path("labels", name), type=type, scores=scores))

    def wait_for_labels(
        self, name: str, *, type: str | None = None, progress: bool = True, timeout: float | None = None
    ) -> Answer:
        """Wait until a worker has fitted a label set's model.

        If a set about the future is left with none, `JobFailedError` is raised with the cause.

        Parameters
        ----------
        name
            The label set's name.
        type
            The node type. By default, the job's target.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.
        timeout
            The most seconds to wait, after which `TimeoutError` is raised and the work goes on. By default, no limit.

        Returns
        -------
        Answer
            What `labels` then gives.
        """

        def read() -> Answer:
            is_fitting = self.labels(name, type=type, scores=False)["status"] == "improving"
            status = "running" if is_fitting else "succeeded"
            return {"id": self.id, "status": status, "progress": {"phase": "fitting"}}

        wait_for("The labels of job", read, progress=progress, timeout=timeout)
        answer = self.labels(name, type=type)
        if answer["status"] == "failed":
            raise JobFailedError(f"The label set {name!r} could not be fitted. {answer['error']}")
        return answer

    def label_sets(self) -> list[Answer]:
        """List the job's label sets, newest first. The set `graph` holds the labels that came with the graph."""
        return list(self._transport.get(self._path("labels"))["label_sets"])

    def delete_labels(self, name: str, *, type: str | None = None) -> None:
        """Remove a label set, and its models.

        Parameters
        ----------
        name
            The label set's name.
        type
            The node type. By default, the job's target.
        """
        self._transport.delete(self._path("labels", name), type=type)

    def uncertain(self, name: str, limit: int = 20, *, type: str | None = None) -> list[Answer]:
        """Find the unlabelled nodes that are best labelled next.

        Parameters
        ----------
        name
            The label set's name.
        limit
            How many nodes to give.
        type
            The node type. By default, the job's target.

        Returns
        -------
        list[Answer]
            Their predictions, least certain first.
        """
        route = self._path("labels", name, "uncertain")
        return list(self._transport.get(route, limit=limit, type=type)["nodes"])

    def likely(
        self, name: str, label: str | int, limit: int = 20, *, type: str | None = None, as_of: Moment | None = None
    ) -> list[Answer]:
        """Find the unlabelled nodes that are likeliest to have a class.

        Parameters
        ----------
        name
            The label set's name.
        label
            The class.
        limit
            How many nodes to give.
        type
            The node type. By default, the job's target.
        as_of
            For a set about the future, the moment to answer from. By default, that of the job's latest row.

        Returns
        -------
        list[Answer]
            Their predictions, likeliest first.
        """
        route = self._path("labels", name, "likely")
        answer = self._transport.get(route, label=label, limit=limit, type=type, as_of=written_moment(as_of))
        return list(answer["nodes"])

    def suspect(self, name: str, limit: int = 20, *, type: str | None = None) -> list[Answer]:
        """Find the labelled nodes whose label is likeliest to be wrong.

        Parameters
        ----------
        name
            The label set's name.
        limit
            How many nodes to give.
        type
            The node type. By default, the job's target.

        Returns
        -------
        list[Answer]
            Their predictions and known labels, worst first.
        """
        route = self._path("labels", name, "suspect")
        return list(self._transport.get(route, limit=limit, type=type)["nodes"])

    def export_predictions(
        self,
        name: str,
        path: FilePath,
        *,
        type: str | None = None,
        format: RowFormat | None = None,
        exact: bool = False,
        as_of: Moment | None = None,
    ) -> Path:
        """Write every node's predicted class or number to a file.

        Parameters
        ----------
        name
            The label set's name.
        path
            A `.csv` or `.jsonl` file. It appears whole or not at all.
        type
            The node type. By default, the job's target.
        format
            Writes this format, and not the one that the suffix names.
        exact
            In CSV, leaves text as it is, even where a spreadsheet would run it as a formula.
        as_of
            For a set about the future, the moment to answer from. By default, that of the job's latest row.

        Returns
        -------
        Path
            The file that was written.
        """
        options = {"type": type, "format": format, "exact": exact, "as_of": written_moment(as_of)}
        return self._export(self._path("labels", name, "predictions"), path, ROW_FORMATS, options)

    def _put_label_set(self, name: str, body: dict[str, Any], *, type: str | None, scores: bool) -> Answer:
        if not name or "/" in name:
            raise ClientError("A label set's name cannot be empty, or hold a slash.")
        options = {"type": type, "scores": scores}
        return dict(self._transport.send("PUT", self._path("labels", name), options, content=as_json(body)))


def plain_value(value: Any) -> Any:
    """Undo what pandas does to a column with gaps: its own null, and whole numbers as floats."""
    import numpy as np

    is_whole_float = isinstance(value, float | np.floating) and value.is_integer()
    if is_whole_float and abs(float(value)) <= _LARGEST_EXACT_INTEGER:
        return int(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # a NaN is written as null anyway
        return None
    return value
