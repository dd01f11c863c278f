"""A job's vectors, and the searches among its nodes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Literal, TypeAlias

from stencil_client.exports import VECTOR_FORMATS, FilePath, VectorFormat
from stencil_client.job_base import Answer, JobBase, NodeId, Where

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

Similarity: TypeAlias = Literal["vector", "features"]


@dataclass(frozen=True)
class Embeddings:
    """Some nodes' ids, and their vectors in the same order."""

    nodes: list[str]
    vectors: "NDArray[np.float32]"
    """A row of unit length for each node."""

    def to_frame(self) -> "pd.DataFrame":
        """Make a pandas frame that is indexed by node id, with the columns `v0`, `v1` and so on."""
        import pandas as pd

        columns = [f"v{column}" for column in range(self.vectors.shape[1])]
        return pd.DataFrame(self.vectors, index=pd.Index(self.nodes, name="node"), columns=columns)


class QueryCalls(JobBase):
    def embeddings(self, nodes: Iterable[NodeId] | None = None, *, type: str | None = None) -> Embeddings:
        """Fetch the vectors of some nodes, or of all.

        Parameters
        ----------
        nodes
            The nodes' ids. One that the job lacks is a `ServiceError`. By default, every node of the type.
        type
            The node type. By default, the job's target.

        Returns
        -------
        Embeddings
            The vectors, in the order that was asked for.
        """
        import numpy as np

        if nodes is not None:
            found = self._ask_about("/embeddings", "nodes", nodes, {"type": type})
            vectors = np.array([one["vector"] for one in found], dtype=np.float32)
            return Embeddings([one["node"] for one in found], vectors.reshape(-1, self.info["config"]["dimensions"]))
        with TemporaryFile() as file:
            self._transport.download(self._path("embeddings"), file, format="npz", type=type)
            file.seek(0)
            with np.load(file) as arrays:
                return Embeddings(arrays["nodes"].tolist(), arrays["vectors"])

    def export(
        self, path: FilePath, *, type: str | None = None, format: VectorFormat | None = None, exact: bool = False
    ) -> Path:
        """Write all the vectors of one node type to a file.

        Parameters
        ----------
        path
            A `.csv`, `.jsonl`, `.npz` or `.parquet` file. It appears whole or not at all.
        type
            The node type. By default, the job's target.
        format
            Writes this format, and not the one that the suffix names.
        exact
            In CSV, leaves text as it is, even where a spreadsheet would run it as a formula.

        Returns
        -------
        Path
            The file that was written.
        """
        options = {"type": type, "format": format, "exact": exact}
        return self._export(self._path("embeddings"), path, VECTOR_FORMATS, options)

    def neighbors(
        self,
        node: NodeId,
        k: int = 10,
        *,
        type: str | None = None,
        among: str | None = None,
        label: str | int | None = None,
        label_set: str | None = None,
        ids: Sequence[NodeId] | None = None,
        where: Where | None = None,
        by: Similarity | None = None,
        exclude_linked: bool = False,
        popularity: float = 0,
        explain: bool = False,
        attributes: bool = True,
    ) -> list[Answer]:
        """Find the nodes that are closest to one node.

        Parameters
        ----------
        node
            The node's id.
        k
            How many neighbours to give.
        type
            The node type. By default, the job's target.
        among
            The type of the neighbours. By default, `type`.
        label
            Keeps only neighbours with this label.
        label_set
            The label set in which labels are looked up. By default, the graph's own, or else the newest.
        ids
            Keeps only these nodes. Unknown ids are passed over.
        where
            Keeps only nodes whose attributes pass, such as `{"year": {"gte": 2017}}`. It may also be JSON text.
        by
            Compares nodes by their "vector", which is the default, or by their "features".
        exclude_linked
            Leaves out those that an edge already joins to the node.
        popularity
            From 0 to 10. Ranks by the cosine plus this times ln(1 + a neighbour's edges to the node's type).
        explain
            Gives each neighbour the path and the features that best explain it.
        attributes
            Whether each node comes with its attributes.

        Returns
        -------
        list[Answer]
            The neighbours, best first and without the node itself. Each has its `node`, `type`, `name`, `label` and
            `score`.
        """
        lists = self.neighbors_of(
            [node],
            k,
            type=type,
            among=among,
            label=label,
            label_set=label_set,
            ids=ids,
            where=where,
            by=by,
            exclude_linked=exclude_linked,
            popularity=popularity,
            explain=explain,
            attributes=attributes,
        )
        return lists[0]

    def neighbors_of(
        self,
        nodes: Iterable[NodeId],
        k: int = 10,
        *,
        type: str | None = None,
        among: str | None = None,
        label: str | int | None = None,
        label_set: str | None = None,
        ids: Sequence[NodeId] | None = None,
        where: Where | None = None,
        by: Similarity | None = None,
        exclude_linked: bool = False,
        popularity: float = 0,
        explain: bool = False,
        attributes: bool = True,
    ) -> list[list[Answer]]:
        """Find the nodes that are closest to each of many nodes.

        Parameters
        ----------
        nodes
            The nodes' ids. One that the job lacks is a `ServiceError`.
        k
            How many neighbours to give for each node.
        type
            The node type. By default, the job's target.
        among
            The type of the neighbours. By default, `type`.
        label
            Keeps only neighbours with this label.
        label_set
            The label set in which labels are looked up. By default, the graph's own, or else the newest.
        ids
            Keeps only these nodes. Unknown ids are passed over.
        where
            Keeps only nodes whose attributes pass, such as `{"year": {"gte": 2017}}`. It may also be JSON text.
        by
            Compares nodes by their "vector", which is the default, or by their "features".
        exclude_linked
            Leaves out those that an edge already joins to the node.
        popularity
            From 0 to 10. Ranks by the cosine plus this times ln(1 + a neighbour's edges to the node's type).
        explain
            Gives each neighbour the path and the features that best explain it.
        attributes
            Whether each node comes with its attributes.

        Returns
        -------
        list[list[Answer]]
            For each node in turn, what `neighbors` gives.
        """
        options = {
            "k": k,
            "type": type,
            "among": among,
            "label": label,
            "label_set": label_set,
            "ids": ids,
            "where": where,
            "by": by,
            "exclude_linked": exclude_linked,
            "popularity": popularity,
            "explain": explain,
            "attributes": attributes,
        }
        return [answer["neighbors"] for answer in self._ask_about("/neighbors", "nodes", nodes, options)]

    def search(
        self,
        text: str,
        k: int = 10,
        *,
        type: str | None = None,
        among: str | None = None,
        label: str | int | None = None,
        label_set: str | None = None,
        ids: Sequence[NodeId] | None = None,
        where: Where | None = None,
        by: Similarity | None = None,
        popularity: float = 0,
        attributes: bool = True,
    ) -> list[Answer]:
        """Find the nodes whose features and names are most like a text.

        Parameters
        ----------
        text
            The words to search for.
        k
            How many nodes to give.
        type
            The node type. By default, the job's target.
        among
            The type of the nodes to give. By default, `type`.
        label
            Keeps only nodes with this label.
        label_set
            The label set in which labels are looked up. By default, the graph's own, or else the newest.
        ids
            Keeps only these nodes. Unknown ids are passed over.
        where
            Keeps only nodes whose attributes pass, such as `{"year": {"gte": 2017}}`. It may also be JSON text.
        by
            Compares by "features", which is the default, or by the "vector" that the text is given.
        popularity
            As for `neighbors`. It needs `by="vector"`.
        attributes
            Whether each node comes with its attributes.

        Returns
        -------
        list[Answer]
            The nodes, best first, as `neighbors` gives them.
        """
        options = {
            "k": k,
            "type": type,
            "among": among,
            "label": label,
            "label_set": label_set,
            "ids": ids,
            "where": where,
            "by": by,
            "popularity": popularity,
            "attributes": attributes,
        }
        answers = self._ask_about("/neighbors", "texts", [text], options)
        return list(answers[0]["neighbors"])

    def find(
        self,
        text: str,
        limit: int = 50,
        *,
        type: str | None = None,
        offset: int = 0,
        attributes: bool = True,
        label_set: str | None = None,
    ) -> list[Answer]:
        """Look nodes up by their id or name.

        Parameters
        ----------
        text
            Part of an id or a name, whatever its case, accents and hyphens.
        limit
            The most nodes to give.
        type
            The node type. By default, the job's target.
        offset
            How many matches to pass over first.
        attributes
            Whether each node comes with its attributes.
        label_set
            The set whose labels the nodes come with. By default, the graph's own.

        Returns
        -------
        list[Answer]
            The nodes, with whole matches first. Each has its `node`, `type`, `name` and `label`.
        """
        options = {"type": type, "limit": limit, "offset": offset, "attributes": attributes, "label_set": label_set}
        return list(self._transport.get("/nodes", job=self.id, q=text, **options)["nodes"])

    def explain(
        self,
        source: NodeId,
        target: NodeId,
        *,
        type: str | None = None,
        source_type: str | None = None,
        target_type: str | None = None,
        limit: int = 10,
    ) -> Answer:
        """Say why two nodes are close.

        Parameters
        ----------
        source
            The first node's id.
        target
            The second node's id.
        type
            The type of both nodes. By default, the job's target.
        source_type
            The first node's type, if it is not `type`.
        target_type
            The second node's type, if it is not `type`.
        limit
            The most paths, shared neighbours and shared features to give.

        Returns
        -------
        Answer
            Their cosine as `score`, each metapath's part of it as `shares`, and the `paths` that join them.
        """
        options = {"type": type, "source_type": source_type, "target_type": target_type, "limit": limit}
        return dict(self._transport.get("/explain", job=self.id, source=source, target=target, **options))
