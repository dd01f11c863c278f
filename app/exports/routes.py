from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from app.deps import StoreDep
from app.exports.formats import PARQUET, stream_csv, stream_jsonl, stream_npz, stream_parquet
from app.exports.rows import MEDIA_TYPES, RowOptions, download
from app.http.errors import errors
from app.jobs.references import JobId
from stencil_service.store.results.collections import get_collection

_MEDIA_TYPES = {**MEDIA_TYPES, "parquet": PARQUET, "npz": "application/octet-stream"}

router = APIRouter(tags=["jobs"])


class ExportOptions(RowOptions):
    format: Literal["jsonl", "csv", "parquet", "npz"] = "jsonl"  # type: ignore[assignment]


@router.get(
    "/jobs/{job_id}/embeddings",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}, **errors(404, 409)},
)
def export_embeddings(store: StoreDep, job_id: JobId, options: Annotated[ExportOptions, Query()]) -> StreamingResponse:
    """Every vector, in the order in which the nodes were given."""
    with store.database.read() as session:
        collection = get_collection(store, session, job_id, options.type)
    if options.format == "csv":
        content = stream_csv(collection, exact=options.exact)
    else:
        content = {"jsonl": stream_jsonl, "parquet": stream_parquet, "npz": stream_npz}[options.format](collection)
    return download(content, collection.job_id, options.format, _MEDIA_TYPES[options.format])
