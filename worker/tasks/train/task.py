"""One attempt at a job: read the graph, train, score, store and publish. A helper takes part in the fit, and stores."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from stencil_core import Config, Graph
from stencil_core.graph.forecast import forecast, largest_cost
from stencil_core.graph.forecast.gpu import GpuMemory
from stencil_core.graph.forecast.triples import FactorisationSize
from stencil_core.graph.metapath_syntax import EVERY_RELATION
from stencil_core.linalg import scratch
from stencil_core.linalg.tensors.threads import thread_pools
from stencil_core.model.baselines import Baselines
from stencil_core.model.devices import resolve_device
from stencil_core.model.evaluation import probed_nodes
from stencil_core.model.stencil import Stencil
from stencil_core.propagation.transitions import transpose_relations
from stencil_service.errors import ConflictError, TooLargeError
from stencil_service.jobs.plans import Plan, plan_job
from stencil_service.labels.job_nodes import JobNodes
from stencil_service.labels.named import Refit, adopt_labels
from stencil_service.memory import budget_of, memory_for_jobs
from stencil_service.names.history import counts_of_graph
from stencil_service.names.queue import publishing
from stencil_service.scheduler import leases
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import CHECKPOINT_FILE, TRIPLES_CHECKPOINT_FILE
from stencil_service.store.models import Job
from stencil_service.store.store import Store
from worker.runner.devices import Device, GpuUnusableError
from worker.runner.outages import through_outages
from worker.tasks.shared.admission import admitted
from worker.tasks.shared.progress import Reporter, has_checkpoint, read_checkpoint
from worker.tasks.train.alignment import Previous, served_vectors
from worker.tasks.train.forgetting import graph_to_train_on
from worker.tasks.train.handover import hand_over, helpers_scores, take_over
from worker.tasks.train.links import store_completer, store_recommender
from worker.tasks.train.rendezvous import joined
from worker.tasks.train.results import JobVectors, storing_results, writing_nodes
from worker.tasks.train.scores import Scoring, fit_label_sets

_FORECAST_MARGIN = 2  # a forecast may be too high, so a job that is only near the limit gets its chance
_CHOICE_POLL_SECONDS = 0.1
_THREAD_POOLS = thread_pools()  # found before the fork, and so before any job


def run(store: Store, lease: Lease[Job], device: Device) -> None:
    with leases.holding(store, lease) as job:
        asked = device_for(job.config["device"], device.name)
    with joined(store, lease, str(resolve_device(asked))) as shared_device:
        if lease.rank:
            _help(store, lease, shared_device)
        else:
            _lead(store, lease, replace(device, name=shared_device))


def device_for(asked: str, workers_own: str) -> str:
    """A job that asks for any GPU gets its worker's, since another worker may have the others."""
    return workers_own if asked == "auto" or (asked == "cuda" and workers_own.startswith("cuda")) else asked


class _Fit:
    """What every worker of the attempt does alike."""

    def __init__(self, store: Store, lease: Lease[Job], job: Job, graph: Graph, plan: Plan, device: str) -> None:
        options: dict[str, Any] = job.config | {"device": device, "workers": lease.size}
        self.model = Stencil(plan.specs, **options)
        nodes = graph.nodes[plan.target_type]
        self.previous = Previous.read(store, job, job.start_from, nodes.ids) if job.start_from else None
        self.probed: Baselines | None = None if job.predict else probed_nodes(nodes)
        self.run = partial(
            self.model.fit,
            graph,
            resume=read_checkpoint(store, job, CHECKPOINT_FILE),
            start_from=self.previous.model if self.previous else None,
            view_cache=plan.view_cache,
            baselines=self.probed,
        )


def _help(store: Store, lease: Lease[Job], device: str) -> None:
    def job_now() -> Job:
        with leases.holding(store, lease) as job:
            return job

    graph = graph_to_train_on(store, lease)
    while not (job := through_outages(store, job_now)).metapath_specs:  # which the leader is choosing
        time.sleep(_CHOICE_POLL_SECONDS)
    plan = plan_job(graph, job.target_type, job.metapath_specs, job.predict, store.settings)
    job.target_type = plan.target_type
    need = partial(_need_of_vectors, lease, job, graph, plan, device)
    with _room_on(device, store, lease, job, need, on_waiting=lambda: None):
        _Fit(store, lease, job, graph, plan, device).run()
    take_over(store, lease, graph, plan, job.config["dimensions"])


def _lead(store: Store, lease: Lease[Job], device: Device) -> None:
    reporter = Reporter(store, lease)
    with leases.holding(store, lease) as job:
        job.device = device.name
    # An attempt that got as far as the triples fits its vectors again, and must not lose that checkpoint meanwhile.
    reporter.checkpoints_vectors = not has_checkpoint(job, TRIPLES_CHECKPOINT_FILE)
    graph = graph_to_train_on(store, lease)
    if not job.metapath_specs:
        reporter.report("choosing")
    transpose_relations(graph.relations, torch.device(device.name))
    plan = plan_job(graph, job.target_type, job.metapath_specs, job.predict, store.settings)
    job = _accept(store, lease, job, graph, plan, device)
    with writing_nodes(store, lease, job, graph) as unfilled:
        need = partial(_need_of_vectors, lease, job, graph, plan, device.name)
        with _room_on(device.name, store, lease, job, need, partial(reporter.report, "waiting")):
            fit = _Fit(store, lease, job, graph, plan, device.name)
            model = fit.run(on_progress=partial(reporter.on_progress, fit.model))
        drift, drift_warnings = _align(store, job, graph, model, fit.previous)
        vectors = JobVectors(graph, plan, model.embed())
        scratch.release()
        if lease.size > 1:
            hand_over(vectors[job.target_type])
        with storing_results(store, lease, graph, model, vectors, unfilled):
            reporter.report("scoring")
            scoring = _score(store, lease, job, graph, plan, fit, vectors)
            training_progress = reporter.steps
            links = _fit_links(store, lease, reporter, graph, job, device.name)
            reporter.report("storing", **training_progress)

    metrics = _metrics(model, job, lease, reporter) | {"drift": drift} | scoring.scores
    metrics |= {key: value for key, value in links.items() if value and key != "warnings"}
    found = *job.warnings, *model.warnings, *scoring.warnings, *links.get("warnings", []), *drift_warnings
    warnings = list(dict.fromkeys(found))
    if lease.size < job.workers:
        warnings.append(f"The job lost a worker, and went on with {lease.size} of its {job.workers}.")
    nodes = JobNodes.of_graph(graph, vectors, lambda node_type, rows: vectors[node_type][rows])
    refit = Refit(store, job.name, job.id, nodes)
    if job.name:
        through_outages(store, partial(adopt_labels, store, job.name))
        through_outages(store, refit.prepare)
    results = {"metrics": metrics, "warnings": [*warnings, *refit.warnings]}
    through_outages(store, lambda: _publish(store, lease, graph, scoring, refit, results))


def _fit_links(
    store: Store, lease: Lease[Job], reporter: Reporter, graph: Graph, job: Job, device: str
) -> dict[str, Any]:
    """The report of what the job predicts, if anything."""
    if job.predict != EVERY_RELATION:
        return store_recommender(store, lease, reporter, graph, job) if job.predict else {}
    size = FactorisationSize.of(graph, on_gpu=True).gpu_memory_bytes
    with _room_on(device, store, lease, job, lambda: GpuMemory(size, size), partial(reporter.report, "waiting")):
        return store_completer(store, lease, reporter, graph, job, device)


def _publish(
    store: Store, lease: Lease[Job], graph: Graph, scoring: Scoring, refit: Refit, results: dict[str, Any]
) -> None:
    with publishing(store, lease, **results) as (session, entry):
        for row in *scoring.label_sets, *scoring.predictors:
            session.merge(row)
        if entry:
            entry.counts = counts_of_graph(graph) if entry.has_own_graph else {}
            refit.save(session)


def _align(
    store: Store, job: Job, graph: Graph, model: Stencil, previous: Previous | None
) -> tuple[dict[str, Any] | None, list[str]]:
    """Rotate the model onto the job that it started from, or else the one that its name serves. Gives the drift."""
    ids = graph.nodes[job.target_type].ids
    earlier = None
    if job.align:
        earlier = previous.shared if previous else through_outages(store, lambda: served_vectors(store, job, ids))
    drift, warnings = earlier.align(model) if earlier else (None, [])
    if previous:
        warnings += previous.warnings
    return drift, warnings


def _score(
    store: Store, lease: Lease[Job], job: Job, graph: Graph, plan: Plan, fit: _Fit, vectors: JobVectors
) -> Scoring:
    target_vectors = vectors[job.target_type]
    # These fits are small, and the cores are busy with storing: a team of threads would only wait for one another.
    with _THREAD_POOLS.limit(limits=1):
        scoring = fit_label_sets(store, job, graph, plan.views, vectors, fit.previous.labels if fit.previous else {})
        probed = fit.probed
        if job.target_type in scoring.types_with_earlier_labels:  # these vectors have seen what came after them
            graph, probed = graph.without_labels(), None
        if not job.predict:  # which has an evaluation of its own
            scoring.evaluate(fit.model, graph, plan.views, probed, target_vectors)
        labels = graph.nodes[job.target_type].labels
        scoring.score(target_vectors, labels, helpers_scores() if lease.size > 1 else None)
    return scoring


def _metrics(model: Stencil, job: Job, lease: Lease[Job], reporter: Reporter) -> dict[str, Any]:
    on_gpu = model.device.type == "cuda"
    return {
        "loss": model.losses,
        "metapath_weights": model.metapath_weights,
        "resumed_from_step": reporter.first_step - 1 if job.checkpoint and reporter.first_step else None,
        "peak_device_memory_bytes": torch.cuda.max_memory_allocated(model.device) if on_gpu else None,
        "workers": lease.size,
        **reporter.phases.metrics(),
    }


def _accept(store: Store, lease: Lease[Job], job: Job, graph: Graph, plan: Plan, device: Device) -> Job:
    """The job, with its metapaths settled, if there is room for it."""
    if job.device == "cpu":
        _require_room(store, graph, plan, Config.create(**job.config), job.predict)
    with leases.holding(store, lease) as planned:
        for column, value in plan.columns.items():
            setattr(planned, column, value)
        if device.gpu_fault:
            planned.warnings = [*plan.warnings, f"The job trained on the CPU, not on the GPU. {device.gpu_fault}"]
    return planned


def _need_of_vectors(lease: Lease[Job], job: Job, graph: Graph, plan: Plan, device: str) -> GpuMemory:
    need = forecast(graph, plan.views, Config.create(**job.config | {"device": device})).gpu_memory
    assert need is not None
    if lease.rank:  # the leader alone collects every row
        need = GpuMemory(need.whole // lease.size, need.streamed // lease.size)
    return need


@contextmanager
def _room_on(
    device: str,
    store: Store,
    lease: Lease[Job],
    job: Job,
    need: Callable[[], GpuMemory],
    on_waiting: Callable[[], None],
) -> Iterator[None]:
    """Waits for the job's turn on a GPU. Only a job that was left the choice of its device may move to the CPU."""
    if device == "cpu":
        yield
        return
    try:
        with admitted(device, need(), store.settings, on_waiting):
            yield
    except GpuUnusableError as error:
        if job.config["device"] == store.settings.device == "auto" and lease.size == 1:
            raise
        raise ConflictError(f"The job cannot use the GPU. {error}") from None


def _require_room(store: Store, graph: Graph, plan: Plan, config: Config, predict: str | None) -> None:
    budget = budget_of(store.settings)
    room = memory_for_jobs(store.settings)
    if (needed := forecast(graph, plan.views, config, predict, budget).memory_bytes) > _FORECAST_MARGIN * room:
        limit = " (STENCIL_MAX_JOB_MEMORY_BYTES)" if room == store.settings.max_job_memory_bytes else ""
        raise TooLargeError(
            f"The job would need about {needed / 1e9:.1f} GB, and its worker has {room / 1e9:.1f} GB{limit}. "
            f"{largest_cost(graph, plan.views, config, predict, budget)}"
        )
