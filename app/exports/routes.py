from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from app.deps import StoreDep
from app.exports.formats import stream_csv, stream_jsonl, stream_npz, stream_parquet
from app.http.errors import errors
from app.http.fields import Closed, Text
from app.store.jobs import get_job, require_results
from app.store.segments import get_segment

_MEDIA_TYPES = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "npz": "application/octet-stream",
}

router = APIRouter(tags=["jobs"])


class ExportOptions(Closed):
    format: Literal["jsonl", "csv", "parquet", "npz"] = "jsonl"
    type: Text | None = Field(None, description="A node type. By default, the job's target.")
    exact: bool = Field(False, description="In CSV, leave text as it is even where a spreadsheet would run it.")


@router.get(
    "/jobs/{job_id}/embeddings",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}, **errors(404, 409)},
)
def export_embeddings(store: StoreDep, job_id: Text, options: Annotated[ExportOptions, Query()]) -> StreamingResponse:
    """Every vector, in the order in which the nodes were given."""
    with store.database.read() as session:
        segment = get_segment(session, require_results(get_job(session, job_id)), options.type)
    if options.format == "csv":
        content = stream_csv(store, segment, exact=options.exact)
    else:
        content = {"jsonl": stream_jsonl, "parquet": stream_parquet, "npz": stream_npz}[options.format](store, segment)
    headers = {"Content-Disposition": f'attachment; filename="{segment.job_id}.{options.format}"'}
    return StreamingResponse(content, media_type=_MEDIA_TYPES[options.format], headers=headers)
