"""A job, and the questions that it answers."""

import os
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_client.errors import ClientError, ServiceError
from stencil_client.transport import Transport, path_of
from stencil_client.waiting import wait_for

if TYPE_CHECKING:
    import pandas as pd

Answer: TypeAlias = dict[str, Any]
NodeId: TypeAlias = str | int

FORMATS = ("csv", "jsonl", "npz", "parquet")
_NODES_AT_ONCE = 1000


def format_of(path: Path) -> str:
    if (suffix := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise ClientError(f"{path} must end in one of: {', '.join(f'.{name}' for name in FORMATS)}.")
    return suffix


@dataclass(frozen=True)
class Embeddings:
    nodes: list[str]
    vectors: NDArray[np.float32]
    """A row of unit length for each node."""

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        columns = [f"v{column}" for column in range(self.vectors.shape[1])]
        return pd.DataFrame(self.vectors, index=pd.Index(self.nodes, name="node"), columns=columns)


class Job:
    """Get one from a `Client`. In a query, `options` are the route's own, such as `type` or `label`."""

    def __init__(self, transport: Transport, info: Answer) -> None:
        self._transport = transport
        self.info = info
        """The service's answer, as of the last `refresh` or `wait`."""
        self.id: str = info["id"]

    def __repr__(self) -> str:
        return f"Job(id={self.id!r}, name={self.info['name']!r}, status={self.status!r})"

    @property
    def status(self) -> str:
        return str(self.info["status"])

    def refresh(self) -> Self:
        self.info = self._transport.get(self._path())
        return self

    def wait(self, *, progress: bool = True, timeout: float | None = None) -> Self:
        """Raises `JobFailedError` unless the job succeeds."""
        wait_for("Job", lambda: self.refresh().info, progress=progress, timeout=timeout)
        return self

    def cancel(self) -> None:
        self.info = self._transport.ask(self._path("cancel"))

    def delete(self) -> None:
        self._transport.delete(self._path())

    def metrics(self) -> Answer:
        return dict(self._transport.get(self._path("metrics")))

    def embeddings(self, nodes: Iterable[NodeId] | None = None, **options: Any) -> Embeddings:
        """Of these nodes, in their order; or of all."""
        if nodes is not None:
            found = self._about("/embeddings", nodes, options)
            vectors = np.array([one["vector"] for one in found], dtype=np.float32)
            return Embeddings([one["node"] for one in found], vectors.reshape(-1, self.info["config"]["dimensions"]))
        with TemporaryFile() as file:
            self._transport.download(self._path("embeddings"), file, format="npz", **options)
            file.seek(0)
            with np.load(file) as arrays:
                return Embeddings(arrays["nodes"].tolist(), arrays["vectors"])

    def export(self, path: str | os.PathLike[str], **options: Any) -> Path:
        """Write all vectors, in the format that the suffix names. The file appears whole or not at all."""
        path = Path(path)
        options, unfinished = {"format": format_of(path), **options}, path.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with unfinished.open("wb") as file:
                self._transport.download(self._path("embeddings"), file, **options)
            return unfinished.replace(path)
        except OSError as error:
            raise ClientError(f"{path} cannot be written: {error.strerror}.") from error
        finally:
            unfinished.unlink(missing_ok=True)

    def neighbors(self, node: NodeId, k: int = 10, **options: Any) -> list[Answer]:
        """The closest nodes, best first."""
        return self.neighbors_of([node], k, **options)[0]

    def neighbors_of(self, nodes: Iterable[NodeId], k: int = 10, **options: Any) -> list[list[Answer]]:
        return [answer["neighbors"] for answer in self._about("/neighbors", nodes, {"k": k, **options})]

    def classify(self, node: NodeId, **options: Any) -> Answer:
        return self.classify_all([node], **options)[0]

    def classify_all(self, nodes: Iterable[NodeId], **options: Any) -> list[Answer]:
        return self._about("/classify", nodes, options)

    def find(self, text: str, limit: int = 50, **options: Any) -> list[Answer]:
        """Nodes whose id or name holds the text, whole matches first."""
        return list(self._transport.get("/nodes", job=self.id, q=text, limit=limit, **options)["nodes"])

    def _about(self, route: str, nodes: Iterable[NodeId], options: dict[str, Any]) -> list[Answer]:
        """An answer for every node. One that is missing is an error, since the rest would fall out of line."""
        results: list[Answer] = []
        remaining = iter([nodes] if isinstance(nodes, str) else nodes)
        while batch := list(islice(remaining, _NODES_AT_ONCE)):
            answer = self._transport.ask(route, job=self.id, nodes=batch, **options)
            if missing := answer["missing"]:
                raise ServiceError(f"Job {self.id} has no node {missing[0]!r}. `find` looks nodes up by name.", 404)
            results += answer["results"]
        return results

    def _path(self, *parts: str) -> str:
        return path_of("jobs", self.id, *parts)
