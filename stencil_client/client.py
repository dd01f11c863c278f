"""The way in to a service."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, Self, TypeAlias

from stencil_client.errors import ClientError, JobFailedError, ServiceError
from stencil_client.job import Job
from stencil_client.job_base import Answer
from stencil_client.sources import read_source, request_for
from stencil_client.tables import Files, Tables, parts_of
from stencil_client.transport import Transport, as_json, path_of, without_none
from stencil_client.waiting import wait_for

Metapath: TypeAlias = str | Sequence[str] | Sequence[Sequence[str]]
"""Text, node types, or PyG's edge types."""
Preset: TypeAlias = Literal["default", "fast", "paper"]
Hardness: TypeAlias = Literal["ppr", "pe", "de", "none"]

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """A connection to a Stencil service. Use it in a `with` block, or call `close`."""

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float = 600, retry_seconds: float = 60
    ) -> None:
        """Prepare the connection. Nothing is sent yet.

        Parameters
        ----------
        url
            The service's address. By default, STENCIL_URL, or else http://127.0.0.1:8000.
        api_key
            One of the service's keys. By default, STENCIL_API_KEY.
        timeout
            The most seconds to wait for one answer.
        retry_seconds
            For how long a request is sent again, if it gets no answer, or 429, 502, 503 or 504.
        """
        url = url or os.environ.get("STENCIL_URL") or DEFAULT_URL
        self._transport = Transport(url, api_key or os.environ.get("STENCIL_API_KEY"), timeout, retry_seconds)
        self.url = self._transport.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. Jobs in the service go on."""
        self._transport.close()

    def train(
        self,
        source: Any = None,
        metapaths: Sequence[Metapath] | None = None,
        *,
        graph_id: str | None = None,
        target: str | None = None,
        predict: str | Literal[False] | None = None,
        name: str | None = None,
        start_from: Job | str | None = None,
        align: bool = True,
        wait: bool = True,
        progress: bool = True,
        preset: Preset | None = None,
        dimensions: int | None = None,
        seed: int | None = None,
        device: str | None = None,
        workers: int | None = None,
        steps: int | None = None,
        early_stopping: bool | None = None,
        batch_size: int | None = None,
        walks: int | None = None,
        heads: int | None = None,
        learning_rate: float | None = None,
        temperature: float | None = None,
        hardness: Hardness | None = None,
        hard_candidates: int | None = None,
        mixed_negatives: int | None = None,
    ) -> Job:
        """Train vectors on a graph. Where `source` is a whole job, the other arguments override its own.

        Parameters
        ----------
        source
            `Tables`, the path of a mapping, a job or a graph, a dict, a PyG `Data` or `HeteroData`, or a `Graph`.
        metapaths
            The metapaths to train on, such as `["film-actor-film"]`. By default, they are chosen for the target.
        graph_id
            A graph from `upload`, in place of `source`.
        target
            The node type that gets vectors. By default, the mapping's.
        predict
            A hop whose links are to be recommended, such as "user-item", or "*" for every relation. False recommends
            nothing, even if the mapping or `start_from` does.
        name
            The name that queries may ask by. It serves the latest of its jobs that has succeeded.
        start_from
            A job, or its id or name, to start from and to align to. It supplies whatever else is left out.
        align
            Whether to rotate the vectors onto those that the name serves.
        wait
            Whether to wait until the job has succeeded. If it fails, `JobFailedError` is raised.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.
        preset
            "default", "fast" or "paper". It supplies each of the settings below that is not given.
        dimensions
            The width of a vector.
        seed
            The same seed and graph give the same vectors on one machine's CPU.
        device
            "auto", "cpu", "cuda" or "cuda:N".
        workers
            How many workers share the job.
        steps
            The number of training steps.
        early_stopping
            Whether to stop once the loss has settled. Giving `steps` turns it off, unless it is given too.
        batch_size
            The anchors in a step.
        walks
            The neighbours that are drawn for each node and view in a step.
        heads
            The attention heads. They must divide `dimensions`.
        learning_rate
            AdamW's step size.
        temperature
            The temperature of the contrastive loss.
        hardness
            How hard negatives are found: "ppr", "pe", "de" or "none".
        hard_candidates
            How many of an anchor's hardest nodes its negatives are mixed from.
        mixed_negatives
            How many negatives are mixed for each anchor and view.

        Returns
        -------
        Job
            The new job.
        """
        config = {
            "preset": preset,
            "dimensions": dimensions,
            "seed": seed,
            "device": device,
            "workers": workers,
            "steps": steps,
            "early_stopping": early_stopping,
            "batch_size": batch_size,
            "walks": walks,
            "heads": heads,
            "learning_rate": learning_rate,
            "temperature": temperature,
            "hardness": hardness,
            "hard_candidates": hard_candidates,
            "mixed_negatives": mixed_negatives,
        }
        body = _job_body(source, metapaths, graph_id, target, predict, config)
        if name:
            body["name"] = name
        if start_from:
            body["start_from"] = _reference_to(start_from)
        if not align:
            body["align"] = False
        uploaded = self._upload_apart(body, progress)
        try:
            job = Job(self._transport, self._transport.create("/jobs", content=as_json(body)))
        except ServiceError:
            self._withdraw(uploaded)
            raise
        return job.wait(progress=progress) if wait else job

    def estimate(
        self,
        source: Any = None,
        metapaths: Sequence[Metapath] | None = None,
        *,
        graph_id: str | None = None,
        target: str | None = None,
        predict: str | Literal[False] | None = None,
        progress: bool = True,
        preset: Preset | None = None,
        dimensions: int | None = None,
        seed: int | None = None,
        device: str | None = None,
        workers: int | None = None,
        steps: int | None = None,
        early_stopping: bool | None = None,
        batch_size: int | None = None,
        walks: int | None = None,
        heads: int | None = None,
        learning_rate: float | None = None,
        temperature: float | None = None,
        hardness: Hardness | None = None,
        hard_candidates: int | None = None,
        mixed_negatives: int | None = None,
    ) -> Answer:
        """Forecast the job that `train` would make. Nothing is left in the service.

        Parameters
        ----------
        source
            `Tables`, the path of a mapping, a job or a graph, a dict, a PyG `Data` or `HeteroData`, or a `Graph`.
        metapaths
            The metapaths to train on, such as `["film-actor-film"]`. By default, they are chosen for the target.
        graph_id
            A graph from `upload`, in place of `source`.
        target
            The node type that gets vectors. By default, the mapping's.
        predict
            A hop whose links are to be recommended, such as "user-item", or "*" for every relation. False overrides
            the mapping's.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.
        preset
            "default", "fast" or "paper". It supplies each of the settings below that is not given.
        dimensions
            The width of a vector.
        seed
            The same seed and graph give the same vectors on one machine's CPU.
        device
            "auto", "cpu", "cuda" or "cuda:N".
        workers
            How many workers share the job.
        steps
            The number of training steps.
        early_stopping
            Whether to stop once the loss has settled. Giving `steps` turns it off, unless it is given too.
        batch_size
            The anchors in a step.
        walks
            The neighbours that are drawn for each node and view in a step.
        heads
            The attention heads. They must divide `dimensions`.
        learning_rate
            AdamW's step size.
        temperature
            The temperature of the contrastive loss.
        hardness
            How hard negatives are found: "ppr", "pe", "de" or "none".
        hard_candidates
            How many of an anchor's hardest nodes its negatives are mixed from.
        mixed_negatives
            How many negatives are mixed for each anchor and view.

        Returns
        -------
        Answer
            The job's `views`, `memory_bytes`, `disk_bytes`, `seconds` and `warnings`.
        """
        config = {
            "preset": preset,
            "dimensions": dimensions,
            "seed": seed,
            "device": device,
            "workers": workers,
            "steps": steps,
            "early_stopping": early_stopping,
            "batch_size": batch_size,
            "walks": walks,
            "heads": heads,
            "learning_rate": learning_rate,
            "temperature": temperature,
            "hardness": hardness,
            "hard_candidates": hard_candidates,
            "mixed_negatives": mixed_negatives,
        }
        body = _job_body(source, metapaths, graph_id, target, predict, config)
        uploaded = self._upload_apart(body, progress)
        try:
            return dict(self._transport.ask("/jobs/estimate", **body))
        finally:
            self._withdraw(uploaded)

    def job(self, reference: str | None = None) -> Job:
        """Find a job.

        Parameters
        ----------
        reference
            Its id or name. By default, the job that answers a query which names none.

        Returns
        -------
        Job
            The job. For a name, it is the one that the name serves; or, until one has succeeded, its newest.
        """
        reference = reference or self._transport.ask("/embeddings", nodes=[])["job"]
        return Job(self._transport, self._transport.get(path_of("jobs", reference)))

    def jobs(
        self, *, name: str | None = None, status: str | None = None, limit: int = 50, offset: int = 0
    ) -> list[Job]:
        """List the service's jobs.

        Parameters
        ----------
        name
            Keeps only the jobs of this name.
        status
            Keeps only those that are "queued", "running", "succeeded", "failed" or "cancelled".
        limit
            The most jobs to give.
        offset
            How many to pass over first.

        Returns
        -------
        list[Job]
            The jobs, newest first.
        """
        page = self._transport.get("/jobs", name=name, status=status, limit=limit, offset=offset)
        return [Job(self._transport, info) for info in page["jobs"]]

    def history(self, name: str, *, limit: int = 50, offset: int = 0) -> Answer:
        """Read a name's log: its trainings, changes, labels and rollbacks.

        Parameters
        ----------
        name
            The name.
        limit
            The most entries to give.
        offset
            How many to pass over first.

        Returns
        -------
        Answer
            The job that the name `serves`, its `head`, whether it is `pinned`, the `total` of entries, and the
            `entries`, newest first. Each has its `kind`, `job` and `status`, and what it `added`, `changed` and
            `removed`.
        """
        return dict(self._transport.get(path_of("names", name, "history"), limit=limit, offset=offset))

    def pin(self, name: str, job: Job | str, *, restore_forgotten: bool = False) -> None:
        """Make a name serve one job, whatever is trained under it later. An earlier job rolls the name back.

        Parameters
        ----------
        name
            The name.
        job
            The job, or its id.
        restore_forgotten
            Whether to serve again the nodes that the job holds, and that the name has forgotten since. Without it,
            such a job is refused with a `ServiceError` whose status is 409.
        """
        body: dict[str, Any] = {"job": _reference_to(job)}
        if restore_forgotten:
            body["restore_forgotten"] = True
        self._transport.send("PUT", path_of("names", name), content=as_json(body))

    def unpin(self, name: str) -> None:
        """Free a name's pin, so that it serves the job with all its applied changes again.

        Parameters
        ----------
        name
            The name.
        """
        self._transport.delete(path_of("names", name))

    def sync(self, name: str, source: Any, *, force: bool = False, progress: bool = True) -> Answer:
        """Make a name hold just what some tables hold, and wait until it does. This never trains.

        Parameters
        ----------
        name
            The name.
        source
            `Tables` with a mapping, or a mapping's path. They must be the whole source, since all else is removed.
        force
            Whether to go on if the source has lost most of its rows. Otherwise `JobFailedError` is raised.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.

        Returns
        -------
        Answer
            Its `outcome`: "unchanged"; "changed", with the `job` and what it `added`, `changed` and `removed`; or
            "needs_training", with the `reason`. `drift` is the share of the trained graph that has changed since.
        """
        tables = read_source(source).get("graph")
        if not isinstance(tables, Tables) or tables.mapping is None:
            raise ClientError("A sync takes tables with their mapping. Give Tables(mapping, files), or its path.")
        with request_for(tables) as request:
            answer = self._transport.create(path_of("names", name, "sync"), params={"force": force}, **request)

        def read() -> Answer:
            answer.update(self._transport.get(path_of("syncs", answer["id"])))
            return {**answer, "progress": {"phase": "embedding" if answer["job"] else "comparing"}}

        try:
            wait_for("Sync", read, progress=progress, timeout=None)
        except JobFailedError as error:
            raise JobFailedError(answer["error"] or str(error)) from None
        finally:
            if answer["status"] in ("succeeded", "failed") and not answer["job"]:
                self._withdraw(answer["id"])
        return dict(answer)

    def upload(self, source: Any, *, keep: bool = True, progress: bool = True) -> Answer:
        """Store a graph to train on many times, and wait until it is read. One that cannot be read is removed.

        Parameters
        ----------
        source
            `Tables`, the path of a mapping, a job or a graph, a dict, a PyG `Data` or `HeteroData`, or a `Graph`.
        keep
            Whether it stays until `delete_graph`. Otherwise it goes with its last job.
        progress
            Whether to show a progress bar, on a terminal or in a notebook.

        Returns
        -------
        Answer
            The graph's `id`, and a summary of its nodes and relations.
        """
        with request_for(read_source(source).get("graph", {})) as request:
            graph_id = self._transport.create("/graphs", params={"keep": keep}, **request)["id"]
        try:
            return wait_for("Graph", lambda: self.graph(graph_id), progress=progress, timeout=None)
        except JobFailedError:
            cause = self.graph(graph_id)["error"]
            self._withdraw(graph_id)
            raise JobFailedError(cause) from None

    def graph(self, graph_id: str) -> Answer:
        """Describe a stored graph.

        Parameters
        ----------
        graph_id
            The `id` that `upload` gave.

        Returns
        -------
        Answer
            Its `status`, and a summary of its nodes and relations.
        """
        return dict(self._transport.get(path_of("graphs", graph_id)))

    def delete_graph(self, graph_id: str) -> None:
        """Remove a stored graph that no job uses.

        Parameters
        ----------
        graph_id
            The `id` that `upload` gave.
        """
        self._transport.delete(path_of("graphs", graph_id))

    def metapaths(self, graph_id: str, target: str | None = None) -> list[Answer]:
        """Rank the metapaths that a stored graph could be trained on.

        Parameters
        ----------
        graph_id
            The `id` that `upload` gave.
        target
            The node type that gets vectors. By default, the mapping's.

        Returns
        -------
        list[Answer]
            The candidates, best first. Each has its `metapath`, whether it is `chosen`, and the `reason`.
        """
        return list(self._transport.get(path_of("graphs", graph_id, "metapaths"), target=target)["metapaths"])

    def draft(
        self, files: Files, *, label: str | None = None, target: str | None = None, encoding: str | None = None
    ) -> Answer:
        """Guess a mapping for some tables. Nothing is stored.

        Parameters
        ----------
        files
            The tables by name: each is a path, or a pandas, Polars or PyArrow table.
        label
            The column of labels, which is then never a link or a feature.
        target
            The node type that is to get vectors. By default, it is guessed.
        encoding
            That of the text files, if it is not UTF-8.

        Returns
        -------
        Answer
            The mapping, to check and edit, and then to give to `Tables`.
        """
        with parts_of(files) as parts:
            fields = {"label": label or "", "target": target or "", "encoding": encoding or ""}
            return dict(self._transport.send("POST", "/graphs/draft", data=fields, files=parts)["mapping"])

    def _upload_apart(self, body: dict[str, Any], progress: bool) -> str | None:
        """Swap a graph that JSON cannot carry for its id."""
        if isinstance(body.get("graph", {}), dict):
            return None
        body["graph_id"] = self.upload(body.pop("graph"), keep=False, progress=progress)["id"]
        return str(body["graph_id"])

    def _withdraw(self, graph_id: str | None) -> None:
        with suppress(ClientError):  # so that the first error is the one that is raised
            if graph_id:
                self.delete_graph(graph_id)


def _reference_to(job: Job | str) -> str:
    return job.id if isinstance(job, Job) else job


def _job_body(
    source: Any,
    metapaths: Sequence[Metapath] | None,
    graph_id: str | None,
    target: str | None,
    predict: str | Literal[False] | None,
    config: dict[str, Any],
) -> dict[str, Any]:
    if (source is None) == (graph_id is None):
        raise ClientError("Give exactly one of a graph and graph_id.")
    body: dict[str, Any] = {"graph_id": graph_id} if graph_id else read_source(source)
    if metapaths or target:
        # Either replaces both of the source's own, since its metapaths may be for another target.
        body["metapaths"] = [metapaths] if isinstance(metapaths, str) else metapaths or None
        body["target"] = target
    if predict or predict is False:
        body["predict"] = predict
    overrides = without_none(config)
    own_config = body.get("config") or {}
    if overrides and isinstance(own_config, dict):  # the service says what is wrong with any other
        body["config"] = own_config | overrides
    return body
