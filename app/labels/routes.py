from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from app.deps import StoreDep
from app.exports.rows import ROW_RESPONSES, download_rows
from app.http.errors import errors
from app.http.fields import Name
from app.http.parsing import parse_counted
from app.jobs.references import JobId
from app.labels.schemas import (
    EXAMPLE_LABELS,
    LabelChanges,
    LabelSetAnswer,
    LabelSetList,
    LabelsRequest,
    LikelyOptions,
    Listed,
    ListOptions,
    OfType,
    PredictionRowOptions,
    SetOptions,
)
from app.uploads.openapi import as_json, upload_body
from app.uploads.readers import ReadersDep
from app.uploads.spools import Upload, UploadDep
from stencil_core.graph.values import as_object
from stencil_service.forecasts.answers import ServedForecast, asked_forecast, named_forecast
from stencil_service.forecasts.questions import asks_of_future, put_forecast
from stencil_service.forecasts.stored import forecasts_of
from stencil_service.labels.scans import Scan
from stencil_service.labels.served_sets import ServedSet
from stencil_service.labels.sets import (
    all_label_sets,
    amend_label_set,
    delete_label_set,
    fit_label_set,
)
from stencil_service.search.type_index import TypeIndex, open_job
from stencil_service.store.jobs import get_job
from stencil_service.store.label_sets import get_label_set
from stencil_service.store.store import Store

router = APIRouter(prefix="/jobs/{job_id}/labels", tags=["labels"], responses=errors(404, 409))


def _fit_upload(store: Store, job_id: str, node_type: str | None, name: str, upload: Upload) -> None:
    body = parse_counted(upload.json_bytes(), store.settings)
    if asks_of_future(body):
        put_forecast(store, job_id, node_type, name, body)
    else:
        body = as_object(body, "The body", ("labels",), ("kind", "outcome", "examples"))
        fit_label_set(store, job_id, node_type, name, body.pop("labels"), body.get("kind", "class"))


def _amend_by_upload(store: Store, job_id: str, node_type: str | None, name: str, upload: Upload) -> None:
    body = as_object(
        parse_counted(upload.json_bytes(), store.settings), "The body", ("labels",), ("start_from", "kind")
    )
    amend_label_set(store, job_id, node_type, name, body["labels"], body.get("start_from"), body.get("kind"))


def _scan(index: TypeIndex, name: str, as_of: str | float | None = None) -> Scan | ServedForecast:
    return asked_forecast(index, name, None, as_of) or Scan(index, name)


@router.get("")
def list_sets(store: StoreDep, job_id: JobId) -> LabelSetList:
    """Newest first. The set `graph` holds the labels that came with the graph."""
    answers = list(map(LabelSetAnswer.of, all_label_sets(store, job_id)))
    with store.database.read() as session:
        forecasts = forecasts_of(session, get_job(session, job_id))
    answers += [LabelSetAnswer.of_forecast(job_id, forecast) for forecast in forecasts]
    return LabelSetList(label_sets=sorted(answers, key=lambda answer: answer.created_at, reverse=True))


@router.put("/{name}", responses=errors(413), openapi_extra=upload_body(as_json(LabelsRequest, EXAMPLE_LABELS)))
async def put_labels(
    store: StoreDep,
    readers: ReadersDep,
    upload: UploadDep,
    job_id: JobId,
    name: Name,
    options: Annotated[SetOptions, Query()],
) -> LabelSetAnswer:
    """Add or replace a label set: of `labels`, or about the future, of an `outcome` or dated `examples`."""
    await readers.run(upload.size, _fit_upload, job_id, options.type, name, upload)
    return await run_in_threadpool(get_labels, store, job_id, name, options)


@router.patch("/{name}", responses=errors(413), openapi_extra=upload_body(as_json(LabelChanges, EXAMPLE_LABELS)))
async def amend_labels(
    store: StoreDep,
    readers: ReadersDep,
    upload: UploadDep,
    job_id: JobId,
    name: Name,
    options: Annotated[SetOptions, Query()],
) -> LabelSetAnswer:
    """Give some nodes a label, or by null take it away. The others keep theirs."""
    await readers.run(upload.size, _amend_by_upload, job_id, options.type, name, upload)
    return await run_in_threadpool(get_labels, store, job_id, name, options)


@router.get("/{name}")
def get_labels(store: StoreDep, job_id: JobId, name: Name, options: Annotated[SetOptions, Query()]) -> LabelSetAnswer:
    """A set's classes; and on request its cross-validated scores and confusion matrix."""
    with open_job(store, job_id, options.type) as index:
        if forecast := named_forecast(index, name):
            return LabelSetAnswer.of_forecast(job_id, forecast, scores=options.scores)
        served = ServedSet(store, index.session, get_label_set(index.session, index.collection, name))
    return LabelSetAnswer.of(served, scores=options.scores)


@router.get("/{name}/predictions", response_class=StreamingResponse, responses=ROW_RESPONSES)
def export_predictions(
    store: StoreDep, job_id: JobId, name: Name, options: Annotated[PredictionRowOptions, Query()]
) -> StreamingResponse:
    """Every node's predicted class, with probabilities; or its number, with the interval."""
    with open_job(store, job_id, options.type) as index:
        rows = _scan(index, name, options.as_of).everyone(with_model=options.format == "jsonl")
    return download_rows(rows, f"{index.job_id}-predictions", options)


@router.get("/{name}/uncertain")
def list_uncertain(store: StoreDep, job_id: JobId, name: Name, options: Annotated[ListOptions, Query()]) -> Listed:
    """The unlabelled nodes to label next, least certain first."""
    with open_job(store, job_id, options.type) as index:
        return Listed.of(index, _scan(index, name).uncertain(options.limit))


@router.get("/{name}/likely")
def list_likely(store: StoreDep, job_id: JobId, name: Name, options: Annotated[LikelyOptions, Query()]) -> Listed:
    """The unlabelled nodes that are likeliest to have a class, best first."""
    with open_job(store, job_id, options.type) as index:
        return Listed.of(index, _scan(index, name, options.as_of).likely(options.label, options.limit))


@router.get("/{name}/suspect")
def list_suspect(store: StoreDep, job_id: JobId, name: Name, options: Annotated[ListOptions, Query()]) -> Listed:
    """The labelled nodes whose label is likeliest to be wrong, worst first."""
    with open_job(store, job_id, options.type) as index:
        return Listed.of(index, Scan(index, name).suspect(options.limit))


@router.delete("/{name}", status_code=204)
def delete_labels(store: StoreDep, job_id: JobId, name: Name, options: Annotated[OfType, Query()]) -> None:
    """Remove a set, and its classifier."""
    delete_label_set(store, job_id, options.type, name)
