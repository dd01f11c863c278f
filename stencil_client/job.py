"""A job: its life, and the jobs that change it."""

from collections.abc import Iterable
from typing import Any, Self

from stencil_client.analyses import AnalysisCalls
from stencil_client.errors import ClientError, ServiceError
from stencil_client.forecasts import ForecastCalls
from stencil_client.job_base import Answer, NodeId
from stencil_client.queries import QueryCalls
from stencil_client.recommendations import RecommendationCalls
from stencil_client.sources import request_to_extend, request_to_update
from stencil_client.transport import as_json, path_of
from stencil_client.waiting import wait_for

_LATEST_ENTRIES = 1000


class Job(QueryCalls, RecommendationCalls, ForecastCalls, AnalysisCalls):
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

        If its name was changed during a training, this also waits for the job that applies those changes to the new
        model, whose id is `info["catch_up"]`. The name serves the new model only after that.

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
        wait_for("Job", self._awaited_info, progress=progress, timeout=timeout)
        return self

    def cancel(self) -> None:
        """Stop the job, if it is queued or running."""
        self.info = self._transport.ask(self._path("cancel"))

    def delete(self) -> None:
        """Stop the job, and remove it with all that only it uses."""
        self._transport.delete(self._path())

    def graph_summary(self) -> Answer:
        """The types and the relations of the job's graph, with their sizes."""
        return dict(self._transport.get(f"/graphs/{self.info['graph_id']}"))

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
        """Remove nodes, by an update. Earlier jobs still hold them, until `erase` or `delete` removes those jobs.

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
        node_type = type or self.info["target"]
        return self.update(remove={"nodes": {node_type: _as_list(nodes)}}, name=name, wait=wait, progress=progress)

    def erase(
        self,
        nodes: Iterable[NodeId],
        *,
        type: str | None = None,
        dry_run: bool = False,
        progress: bool = True,
        timeout: float | None = None,
    ) -> Answer:
        """Forget nodes, delete every job that holds them, and wait until they are in no stored file or table.

        This job is deleted too if it holds them. `ClientError` is raised if an id is unknown, or if a job that holds
        one is pinned or serves another name. After an interruption, call it again.

        Parameters
        ----------
        nodes
            The nodes' ids.
        type
            The node type. By default, the job's target.
        dry_run
            Whether only to list the `jobs` and kept `graphs` that hold the nodes, and the ids that are `unknown`.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.
        timeout
            The most seconds to wait, after which `TimeoutError` is raised. By default, no limit.

        Returns
        -------
        Answer
            Its `status` is "erased", `job` is the id of the job that stays, and `deleted` has those of the others.
        """
        request = {"nodes": _as_list(nodes), "type": type or self.info["target"]}
        reference = self.info["name"] or self.id
        answer: Answer = self._transport.ask(path_of("jobs", reference, "erase"), **request, dry_run=True)
        if dry_run:
            return answer
        if answer["status"] == "not_found":
            raise ClientError(answer["detail"])
        deleted: list[str] = []

        def take_step() -> Answer:
            nonlocal answer, reference
            if answer["served"]:
                latest = Job(self._transport, self._transport.get(path_of("jobs", answer["job"])))
                without = latest.forget(answer["served"], type=answer["type"], wait=False)
                without.wait(progress=False, timeout=timeout)
                reference = self.info["name"] or without.id
            answer = self._transport.ask(path_of("jobs", reference, "erase"), **request)
            deleted.extend(answer["deleted"])
            if answer["status"] == "blocked" and not answer["served"]:
                raise ClientError(answer["detail"])
            # Where there is no name to remember the nodes, they are "not_found" once they are erased.
            status = "succeeded" if answer["status"] in ("erased", "not_found") else "running"
            return {"id": reference, "status": status, "progress": {"phase": answer["detail"]}}

        wait_for("The erasure from", take_step, progress=progress, timeout=timeout)
        return {"status": "erased", "job": answer["job"], "type": answer["type"], "deleted": deleted}

    def retrain(self, *, wait: bool = True, progress: bool = True) -> "Job":
        """Train again on this job's graph, with the later changes of its name, and align the vectors to the old.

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

    def _awaited_info(self) -> Answer:
        """This job's; or once it has succeeded, that of its catch-up. A rollback may replace that by another."""
        try:
            self.refresh()
            if self._may_need_catch_up():
                if self._is_waiting_in_log():
                    return self.info | {"status": "running", "progress": {"phase": "waiting to catch up"}}
                self.refresh()  # since a catch-up may have come and ended between the two requests
        except ServiceError as error:
            # A name that keeps few jobs deletes a training as soon as it has caught up.
            if error.status != 404 or not self.info.get("catch_up"):
                raise
        catch_up_id = self.info.get("catch_up")
        return dict(self._transport.get(path_of("jobs", catch_up_id))) if catch_up_id else self.info

    def _may_need_catch_up(self) -> bool:
        has_none_yet = "catch_up" in self.info and self.info["catch_up"] is None
        return (
            has_none_yet and self.status == "succeeded" and self.info["kind"] == "training" and bool(self.info["name"])
        )

    def _is_waiting_in_log(self) -> bool:
        """A catch-up is queued only once the change that is under way has ended. A pin may put it off for good."""
        log = self._transport.get(path_of("names", self.info["name"], "history"), limit=_LATEST_ENTRIES)
        is_waiting = any(entry["job"] == self.id and entry["status"] == "waiting" for entry in log["entries"])
        return is_waiting and not log["pinned"]

    def _start(self, route: str, request: dict[str, Any], *, wait: bool, progress: bool) -> "Job":
        job = Job(self._transport, self._transport.create(route, **request))
        return job.wait(progress=progress) if wait else job


def _as_list(nodes: Iterable[NodeId]) -> list[NodeId]:
    return [nodes] if isinstance(nodes, str | int) else list(nodes)
