"""A job's clusters, map, duplicates and outliers. A worker makes each once, and the call waits for it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stencil_client.exports import ROW_FORMATS, FilePath, RowFormat
from stencil_client.job_base import Answer, JobBase, NodeId
from stencil_client.waiting import wait_for


class AnalysisCalls(JobBase):
    def clusters(self, k: int | None = None, *, type: str | None = None, progress: bool = True) -> list[Answer]:
        """Cluster the vectors by k-means.

        Parameters
        ----------
        k
            The number of clusters. By default, it is chosen.
        type
            The node type. By default, the job's target.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.

        Returns
        -------
        list[Answer]
            Each cluster's `title`, `traits`, `size` and typical `members`, largest first.
        """
        options = {"k": k, "type": type}
        return list(self._analyse("clusters", "k", options, progress)["clusters"])

    def export_clusters(
        self,
        path: FilePath,
        k: int | None = None,
        *,
        type: str | None = None,
        format: RowFormat | None = None,
        exact: bool = False,
    ) -> Path:
        """Write every node's cluster to a file, once `clusters` has made them.

        Parameters
        ----------
        path
            A `.csv` or `.jsonl` file. It appears whole or not at all.
        k
            The number of clusters. By default, that of the latest clustering.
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
        options = {"k": k, "type": type, "format": format, "exact": exact}
        return self._export(self._path("clusters", "export"), path, ROW_FORMATS, options)

    def map(
        self,
        size: int | None = None,
        *,
        type: str | None = None,
        clusters: int | None = None,
        label_set: str | None = None,
        nodes: Sequence[NodeId] | None = None,
        progress: bool = True,
    ) -> list[Answer]:
        """Lay out a sample of the nodes in the plane, by t-SNE.

        Parameters
        ----------
        size
            The most nodes in the sample. By default, the service chooses.
        type
            The node type. By default, the job's target.
        clusters
            Gives each point its cluster among so many, once `clusters` has made them.
        label_set
            Gives each point its label in this set, and not the graph's.
        nodes
            Gives only these, up to 100. One that the sample lacks is placed beside its nearest there.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.

        Returns
        -------
        list[Answer]
            The nodes, each with an `x` and a `y`.
        """
        options = {"size": size, "type": type, "clusters": clusters, "label_set": label_set, "nodes": nodes}
        return list(self._analyse("map", "size", options, progress)["points"])

    def duplicates(self, limit: int | None = None, *, type: str | None = None, progress: bool = True) -> list[Answer]:
        """Find the pairs of nodes that are likeliest to be one thing.

        Parameters
        ----------
        limit
            The most pairs to give. By default, the service chooses.
        type
            The node type. By default, the job's target.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.

        Returns
        -------
        list[Answer]
            Each pair's `first` and `second` node, with the reasons, likeliest first.
        """
        options = {"limit": limit, "type": type}
        return list(self._analyse("duplicates", "limit", options, progress)["pairs"])

    def outliers(self, limit: int | None = None, *, type: str | None = None, progress: bool = True) -> list[Answer]:
        """Find the nodes that are least like their own neighbours.

        Parameters
        ----------
        limit
            The most nodes to give. By default, the service chooses.
        type
            The node type. By default, the job's target.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.

        Returns
        -------
        list[Answer]
            The nodes, with the reasons, worst first.
        """
        options = {"limit": limit, "type": type}
        return list(self._analyse("outliers", "limit", options, progress)["nodes"])

    def _analyse(self, method: str, size_key: str, options: dict[str, Any], progress: bool) -> Answer:
        route = self._path(method)
        started = self._transport.send("POST", route, options)
        # Without a size, a GET gives the latest analysis, which may be someone else's.
        params = options | {size_key: started[size_key]}

        def read() -> Answer:
            return {"id": self.id, "progress": {"phase": method}, **self._transport.get(route, **params)}

        return wait_for(f"The {method} of job", read, progress=progress, timeout=None)
