"""Fits and stores what a job predicts: the links of one hop, or of every relation."""

from dataclasses import asdict
from typing import Any

from stencil_core import Graph
from stencil_core.links.fitting import fit_recommender
from stencil_core.links.recommender import Recommender
from stencil_core.triples import Completer
from stencil_core.triples.fitting import Progress, fit_completer
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import COMPLETER_FILE, RECOMMENDER_FILE, TRIPLES_CHECKPOINT_FILE
from stencil_service.store.models import Job
from stencil_service.store.store import Store
from worker.runner.outages import through_outages
from worker.tasks.shared.progress import Reporter, read_checkpoint


def store_recommender(store: Store, lease: Lease[Job], reporter: Reporter, graph: Graph, job: Job) -> dict[str, Any]:
    """Gives its report."""

    def report(step: int, steps: int) -> None:
        reporter.report("ranking", step=step, steps=steps, seconds_left=None)

    recommender = fit_recommender(graph, job.predict or "", seed=job.config["seed"], on_progress=report)
    through_outages(store, lambda: _save(store, lease.key(RECOMMENDER_FILE), recommender))
    return asdict(recommender.report)


def store_completer(
    store: Store, lease: Lease[Job], reporter: Reporter, graph: Graph, job: Job, device: str
) -> dict[str, Any]:
    """Gives its report."""
    resume = read_checkpoint(store, job, TRIPLES_CHECKPOINT_FILE)
    if resume:
        reporter.first_step = None  # that of the vectors, which began afresh

    def report(progress: Progress) -> None:
        if progress.phase == "factorising":
            reporter.first_step = reporter.first_step or progress.step
            if reporter.is_checkpoint_due or progress.step == progress.steps:
                reporter.save_checkpoint(TRIPLES_CHECKPOINT_FILE, progress.step, progress.save_checkpoint)
        reporter.report(progress.phase, step=progress.step, steps=progress.steps, seconds_left=progress.seconds_left)

    completer = fit_completer(graph, device=device, seed=job.config["seed"], on_progress=report, resume=resume)
    through_outages(store, lambda: _save(store, lease.key(COMPLETER_FILE), completer))
    return asdict(completer.report)


def _save(store: Store, key: str, fitted: Recommender | Completer) -> None:
    with store.artifacts.create(key) as file:
        fitted.save(file)
