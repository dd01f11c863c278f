"""A job: its life, and the jobs that change it."""

from collections.abc import Iterable
from typing import Any, Self

from stencil_client.analyses import AnalysisCalls
from stencil_client.job_base import Answer, NodeId
from stencil_client.labels import LabelCalls
from stencil_client.queries import QueryCalls
from stencil_client.recommendations import RecommendationCalls
from stencil_client.sources import request_to_extend, request_to_update
from stencil_client.transport import as_json
from stencil_client.waiting import wait_for


class Job(QueryCalls, RecommendationCalls, LabelCalls, AnalysisCalls):
    """A job in the service, and every question that it answers. Get one from a `Client`."""

    def __repr__(self) -> str:
        return f"Job(id={self.id!r}, name={self.info['name']!r}, status={self.status!r})"

    @property
    def status(self) -> str:
        """One of "queued", "running", "succeeded", "failed" and "cancelled", as of the last `refresh` or `wait`."""
        return str(self.info["status"])

    def refresh(self) -> Self:
        """Read `info` and `status` from the service again, and return this job."""
        self.info = self._transport.get(self._path())
        return self

    def wait(self, *, progress: bool = True, timeout: float | None = None) -> Self:
        """Wait until the job ends. Unless it succeeds, `JobFailedError` is raised.

        Parameters
        ----------
        progress
            Whether to show a progress bar, on a terminal or in a notebook.
        timeout
            The most seconds to wait, after which `TimeoutError` is raised and the work goes on. By default, no limit.

        Returns
        -------
        Self
            This job.
        """
        wait_for("Job", lambda: self.refresh().info, progress=progress, timeout=timeout)
        return self

    def cancel(self) -> None:
        """Stop the job, if it is queued or running."""
        self.info = self._transport.ask(self._path("cancel"))

    def delete(self) -> None:
        """Stop the job, and remove it with all that only it uses."""
        self._transport.delete(self._path())

    def metrics(self) -> Answer:
        """Fetch a succeeded job's loss, metapath weights, times, memory, and `evaluation` beside baselines."""
        return dict(self._transport.get(self._path("metrics")))

    def extend(self, source: Any, *, name: str | None = None, wait: bool = True, progress: bool = True) -> "Job":
        """Embed new nodes by the stored model, and leave every earlier vector as it is.

        Parameters
        ----------
        source
            The new nodes and edges: `Tables`, a lone table like the job's own, or a graph as a dict or a JSON file.
        name
            The new job's name. By default, this job's.
        wait
            Whether to wait until the new job has succeeded.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.

        Returns
        -------
        Job
            The new job, which holds the earlier nodes too.
        """
        with request_to_extend(source, name) as request:
            return self._start(self._path("extend"), request, wait=wait, progress=progress)

    def update(
        self,
        source: Any = None,
        *,
        remove: dict[str, Any] | None = None,
        name: str | None = None,
        wait: bool = True,
        progress: bool = True,
    ) -> "Job":
        """Change, add or remove nodes and edges. Only the nodes that change are embedded again.

        Parameters
        ----------
        source
            The nodes and edges as they are to be, in any form that `extend` takes; or a dict with `graph` and `remove`.
        remove
            The `nodes` and `edges` that are to go, such as `{"nodes": {"user": ["u1"]}}`.
        name
            The new job's name. By default, this job's.
        wait
            Whether to wait until the new job has succeeded.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.

        Returns
        -------
        Job
            The new job.
        """
        with request_to_update(source, remove, name) as request:
            return self._start(self._path("update"), request, wait=wait, progress=progress)

    def forget(
        self,
        nodes: Iterable[NodeId],
        *,
        type: str | None = None,
        name: str | None = None,
        wait: bool = True,
        progress: bool = True,
    ) -> "Job":
        """Remove nodes, by an update. They are erased from storage once the earlier jobs are deleted.

        Parameters
        ----------
        nodes
            The nodes' ids.
        type
            The node type. By default, the job's target.
        name
            The new job's name. By default, this job's.
        wait
            Whether to wait until the new job has succeeded.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.

        Returns
        -------
        Job
            The new job.
        """
        ids = [nodes] if isinstance(nodes, str | int) else list(nodes)
        node_type = type or self.info["target"]
        return self.update(remove={"nodes": {node_type: ids}}, name=name, wait=wait, progress=progress)

    def retrain(self, *, wait: bool = True, progress: bool = True) -> "Job":
        """Train again on this job's graph, with all its changes, and align the vectors to this job's.

        Parameters
        ----------
        wait
            Whether to wait until the new job has succeeded.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.

        Returns
        -------
        Job
            The new job, under the same name.
        """
        request = {"content": as_json({"start_from": self.id})}
        return self._start("/jobs", request, wait=wait, progress=progress)

    def _start(self, route: str, request: dict[str, Any], *, wait: bool, progress: bool) -> "Job":
        job = Job(self._transport, self._transport.create(route, **request))
        return job.wait(progress=progress) if wait else job
