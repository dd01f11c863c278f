from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from app.deps import StoreDep
from app.exports.rows import ROW_RESPONSES, download_rows
from app.forecasts.schemas import DatedTables, EventOptions, Events, RankingOptions
from app.http.errors import errors
from app.http.fields import Name, Text
from app.jobs.references import JobId
from app.search.schemas import subject_fields
from stencil_service.forecasts.pasts import events_of_node, tables_of
from stencil_service.forecasts.rankings import ranking
from stencil_service.search.type_index import open_index, open_job

router = APIRouter(tags=["forecasts"], responses=errors(404, 409))


@router.get("/jobs/{job_id}/tables")
def list_dated_tables(store: StoreDep, job_id: JobId) -> DatedTables:
    """The tables that an outcome can name, with their columns and the node types that their rows lead to."""
    with open_job(store, job_id, None) as index:
        return DatedTables(job=index.job_id, **tables_of(index))


@router.get("/events/{node:text}")
def list_events(store: StoreDep, node: Text, options: Annotated[EventOptions, Query()]) -> Events:
    """The node's dated rows, newest first."""
    page = slice(options.offset, options.offset + options.limit)
    with open_index(store, options.job, options.type) as index:
        found = index.node(node)
        events = events_of_node(index, int(found.positions[0]), options.table, options.as_of, page)
        return Events(**subject_fields(index, found.nodes[0]), **events)


@router.get("/jobs/{job_id}/labels/{name}/ranking", response_class=StreamingResponse, responses=ROW_RESPONSES)
def export_ranking(
    store: StoreDep, job_id: JobId, name: Name, options: Annotated[RankingOptions, Query()]
) -> StreamingResponse:
    """For a set about the future: the nodes that existed at the moment, with the highest predictions first."""
    with open_job(store, job_id, options.type) as index:
        rows = ranking(index, name, options.query())
    return download_rows(rows, f"{index.job_id}-ranking", options)
