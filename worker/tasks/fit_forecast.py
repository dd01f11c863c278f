"""One attempt at a forecast's model. Any earlier one answers until this succeeds."""

import io
from typing import Any

import numpy as np

from stencil_core.outcomes import DatedExamples, Forecaster, fit_forecaster
from stencil_service.errors import NotFoundError
from stencil_service.forecasts.histories import load_history
from stencil_service.forecasts.questions import question_of
from stencil_service.forecasts.stored import is_outdated, queue_fit
from stencil_service.scheduler import leases
from stencil_service.scheduler.leases import Lease
from stencil_service.store.graphs import get_graph
from stencil_service.store.jobs import get_job
from stencil_service.store.models import StoredForecast, new_id
from stencil_service.store.store import Store
from worker.runner.outages import through_outages


def run(store: Store, lease: Lease[StoredForecast]) -> None:
    with store.database.write() as session:
        stored = leases.held(session, lease)
        session.refresh(stored, ["examples"])
        origin_id = get_graph(session, get_job(session, stored.job_id).graph_id).origin_id
    try:
        history = load_history(store, stored.job_id)
    except NotFoundError:  # the job was deleted just now, and its name has another
        return leases.let_go(store, lease, cause=None)
    question = question_of(stored, history)
    forecaster = fit_forecaster(history, stored.node_type, question)

    file = io.BytesIO()
    forecaster.save(file)
    examples = question if isinstance(question, DatedExamples) else question.examples(history, stored.node_type)
    fitted_on = {"job": stored.job_id, "origin": origin_id, "now": history.now}
    columns = {"model": file.getvalue(), "result": _summary(forecaster, examples) | fitted_on}
    return through_outages(store, lambda: _publish(store, lease, columns))


def _summary(forecaster: Forecaster, examples: DatedExamples) -> dict[str, Any]:
    """All that describes the set, so that listing it loads no model."""
    class_sizes = np.bincount(examples.values.astype(np.intp)).tolist() if examples.classes else []
    return {
        "version": new_id(),
        "examples": len(examples),
        "classes": dict(zip(examples.classes, class_sizes, strict=False)),
        "scores": forecaster.scores,
        "warnings": forecaster.warnings,
        "fitted_until": forecaster.fitted_until,
    }


def _publish(store: Store, lease: Lease[StoredForecast], columns: dict[str, Any]) -> None:
    with store.database.write(exclusive=True) as session:
        stored = leases.held(session, lease)
        leases.mark_succeeded(store, session, stored, columns)
        if is_outdated(session, stored, get_job(session, stored.job_id)):  # by a change that came during the fit
            queue_fit(stored)
