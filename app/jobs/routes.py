import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import anyio
from fastapi import APIRouter, BackgroundTasks, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse

from app.deps import StoreDep
from app.http.errors import errors
from app.jobs.references import JobId, JobReference
from app.jobs.schemas import (
    EXAMPLE_EXTENSION,
    EXAMPLE_JOB,
    EXAMPLE_UPDATE,
    Estimate,
    ExtensionRequest,
    JobAnswer,
    JobFilter,
    JobList,
    JobRequest,
    LossCurve,
    Metrics,
    UpdateRequest,
)
from app.jobs.submission import estimate_upload, submit_extension, submit_job, submit_update
from app.uploads.idempotency import KeyHeader
from app.uploads.openapi import as_json, as_tables, upload_body
from app.uploads.readers import ReadersDep
from app.uploads.spools import UploadDep
from stencil_service.errors import DatabaseDownError, NotFoundError
from stencil_service.jobs import ending
from stencil_service.jobs.waits import waiting_for
from stencil_service.names.history import catch_ups_of
from stencil_service.names.references import job_to_cancel, job_to_delete
from stencil_service.store import jobs
from stencil_service.store.models import UNFINISHED

logger = logging.getLogger(__name__)

_EVENT_POLL_SECONDS = 0.25
_JOB_BODY = upload_body(as_json(JobRequest, EXAMPLE_JOB))
_EXTENSION_BODY = upload_body(
    as_json(ExtensionRequest, EXAMPLE_EXTENSION),
    as_tables(mapping="By default, the one that the graph came with.", name="By default, the extended job's."),
)
_UPDATE_BODY = upload_body(
    as_json(UpdateRequest, EXAMPLE_UPDATE),
    as_tables(
        mapping="By default, the one that the graph came with.",
        name="By default, the updated job's.",
        remove="The JSON of `remove`.",
    ),
)

router = APIRouter(prefix="/jobs", tags=["jobs"])


@router.post("", status_code=202, responses=errors(404, 409, 413, 429), openapi_extra=_JOB_BODY)
async def create_job(
    store: StoreDep,
    readers: ReadersDep,
    upload: UploadDep,
    response: Response,
    afterwards: BackgroundTasks,
    key: KeyHeader = None,
) -> JobAnswer:
    """Queue a graph for training. Sent again with the same `Idempotency-Key`, it answers with the first job."""
    job_id = await readers.run(upload.size, submit_job, upload, key)
    response.headers["Location"] = f"/jobs/{job_id}"
    job = await run_in_threadpool(get_job, store, job_id)
    logger.info("job=%s accepted", job.id)
    if store.broker:
        afterwards.add_task(store.broker.announce, job.id, needs_gpu=job.config["device"].startswith("cuda"))
    return job


@router.post("/estimate", responses=errors(404, 409, 413), openapi_extra=_JOB_BODY)
async def estimate(readers: ReadersDep, upload: UploadDep) -> Estimate:
    """Forecast a job's memory and time, and measure its views. Nothing is stored."""
    return Estimate.model_validate(await readers.advise(upload.size, estimate_upload, upload), from_attributes=True)


@router.get("")
def list_jobs(store: StoreDep, query: Annotated[JobFilter, Query()]) -> JobList:
    """Newest first."""
    with store.database.read() as session:
        found, total = jobs.list_jobs(session, query.limit, query.offset, query.name, query.status, query.id)
        evaluations = jobs.evaluations_of(session, found)
        waits = waiting_for(store, session, found)
        trained_ids = jobs.trained_ids(session, found)
        catch_ups = catch_ups_of(session, found)
        answers = [
            JobAnswer.of(job, wait, trained_id, catch_ups.get(job.id), evaluations.get(job.id))
            for job, wait, trained_id in zip(found, waits, trained_ids, strict=True)
        ]
        return JobList(jobs=answers, total=total)


@router.get("/{job_id}", responses=errors(404))
def get_job(store: StoreDep, job_id: JobId) -> JobAnswer:
    with store.database.read() as session:
        job = jobs.get_job(session, job_id)
        (wait,) = waiting_for(store, session, [job])
        (trained_id,) = jobs.trained_ids(session, [job])
        return JobAnswer.of(job, wait, trained_id, catch_ups_of(session, [job]).get(job.id))


@router.get("/{job_id}/events", response_class=EventSourceResponse, responses=errors(404))
async def follow_job(
    request: Request, store: StoreDep, job: Annotated[JobAnswer, Depends(get_job)]
) -> AsyncIterator[JobAnswer]:
    """Server-sent events: the job as it is now, and again whenever it changes, until it ends or is deleted."""
    yield job
    with suppress(NotFoundError):
        while job.status in UNFINISHED and not request.app.state.is_stopping():
            await anyio.sleep(_EVENT_POLL_SECONDS)
            previous = job
            with suppress(DatabaseDownError):
                job = await run_in_threadpool(get_job, store, job.id)
            if job != previous:
                yield job


@router.get("/{job_id}/metrics", response_model_exclude_none=True, responses=errors(404, 409))
def get_metrics(store: StoreDep, job_id: JobId) -> Metrics:
    with store.database.read() as session:
        return Metrics(**jobs.require_results(jobs.get_job(session, job_id)).metrics)


@router.get("/{job_id}/loss", responses=errors(404))
def get_loss(store: StoreDep, job_id: JobId) -> LossCurve:
    """The loss so far, whatever the job's status."""
    with store.database.read() as session:
        metrics = jobs.get_job(session, job_id).metrics
    curve = metrics.get("curve") or jobs.loss_curve(metrics.get("loss", []))  # only an unfinished job has "curve"
    return LossCurve(**curve)


@router.post("/{job_id}/extend", status_code=202, responses=errors(404, 409, 413, 429), openapi_extra=_EXTENSION_BODY)
async def extend_job(
    store: StoreDep,
    readers: ReadersDep,
    upload: UploadDep,
    job_id: JobReference,
    response: Response,
    key: KeyHeader = None,
) -> JobAnswer:
    """Embed new nodes by the stored model. The new job holds every earlier vector unchanged, and the new nodes' too."""
    extension_id = await readers.run(upload.size, submit_extension, job_id, upload, key)
    response.headers["Location"] = f"/jobs/{extension_id}"
    logger.info("job=%s accepted", extension_id)
    return await run_in_threadpool(get_job, store, extension_id)


@router.post("/{job_id}/update", status_code=202, responses=errors(404, 409, 413, 429), openapi_extra=_UPDATE_BODY)
async def update_job(
    store: StoreDep,
    readers: ReadersDep,
    upload: UploadDep,
    job_id: JobReference,
    response: Response,
    key: KeyHeader = None,
) -> JobAnswer:
    """Change or remove nodes and edges. Only the nodes that change are embedded again."""
    update_id = await readers.run(upload.size, submit_update, job_id, upload, key)
    response.headers["Location"] = f"/jobs/{update_id}"
    logger.info("job=%s accepted", update_id)
    return await run_in_threadpool(get_job, store, update_id)


@router.post("/{job_id}/cancel", responses=errors(404, 409))
def cancel_job(store: StoreDep, job_id: JobReference) -> JobAnswer:
    """Stop a job. A name means its unfinished job."""
    return get_job(store, ending.cancel_job(store, job_to_cancel(store, job_id)).id)


@router.delete("/{job_id}", status_code=204, responses=errors(404, 409))
def delete_job(store: StoreDep, job_id: JobReference) -> None:
    """Stop the job, and remove it with all that only it uses. A name means the one job that it serves."""
    ending.delete_job(store, job_to_delete(store, job_id))
