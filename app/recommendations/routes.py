from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from app.deps import StoreDep
from app.exports.formats import PARQUET, parquet_bytes
from app.exports.rows import MEDIA_TYPES, csv_rows, download, json_lines
from app.http.errors import errors
from app.http.fields import Text
from app.http.parsing import JsonRoute
from app.jobs.references import JobId
from app.recommendations.schemas import (
    ExportOptions,
    LinkOptions,
    LinksRequest,
    MissingLink,
    MissingLinks,
    MissingOptions,
    Recommendations,
    RecommendOptions,
    RecommendRequest,
    ScoredLink,
)
from app.search.schemas import Batch, with_query
from stencil_service.recommendations.answers import Recommending, RelationQuery

_MEDIA_TYPES = {**MEDIA_TYPES, "parquet": PARQUET}
_COLUMNS = pa.schema(
    {
        "node": pa.string(),
        "rank": pa.int32(),
        "recommendation": pa.string(),
        "name": pa.string(),
        "score": pa.float64(),
        "basis": pa.string(),
    }
)

router = APIRouter(tags=["recommendations"], responses=errors(404, 409), route_class=JsonRoute)


@router.get("/recommend/{node:text}")
def recommend(store: StoreDep, node: Text, options: Annotated[RecommendOptions, Query()]) -> Recommendations:
    """The items that the node is likeliest to link to next, best first. The job must have `predict`."""
    recommending = Recommending.open(store, options.job, options.relation_query())
    return Recommendations(**recommending.for_node(node, options.query()))


@router.post("/recommend", responses=errors(413))
def recommend_to_many(
    store: StoreDep, body: RecommendRequest, options: Annotated[RecommendOptions, Query()]
) -> Batch[Recommendations]:
    """For nodes, or for baskets. Every basket gets a result, and `missing` then has the items that the job lacks."""
    request = with_query(body, options)
    recommending = Recommending.open(store, request.job, request.relation_query())
    if request.baskets is None:
        results, missing = recommending.for_nodes(request.nodes or [], request.query())
    else:
        results, missing = recommending.for_baskets(request.baskets, request.query())
    return Batch(job=recommending.job_id, results=[Recommendations(**one) for one in results], missing=missing)


@router.post("/links/score", responses=errors(413))
def score_links(store: StoreDep, body: LinksRequest, options: Annotated[LinkOptions, Query()]) -> Batch[ScoredLink]:
    """The scores that `/recommend` would give. A pair with an id that is `missing` has no result."""
    request = with_query(body, options)
    recommending = Recommending.open(store, request.job, request.relation_query())
    results, missing = recommending.score(body.pairs)
    return Batch(job=recommending.job_id, results=[ScoredLink(**one) for one in results], missing=missing)


@router.get(
    "/jobs/{job_id}/recommendations",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
def export_recommendations(
    store: StoreDep, job_id: JobId, options: Annotated[ExportOptions, Query()]
) -> StreamingResponse:
    """Every source's list: a line for each source in `jsonl`, and otherwise a row for each recommendation."""
    recommending = Recommending.of_job(store, job_id, options.relation_query())
    batches = recommending.for_everyone(options.k, options.exclude_linked)
    may_repeat = recommending.has_repeats or options.exclude_linked is False
    columns = _COLUMNS.append(pa.field("repeat", pa.bool_())) if may_repeat else _COLUMNS
    if options.format == "jsonl":
        content = json_lines(batches)
    elif options.format == "csv":
        content = csv_rows(_flat(batches, columns), exact=options.exact)
    else:
        content = parquet_bytes(columns, (pa.Table.from_pylist(rows, columns) for rows in _flat(batches, columns)))
    return download(content, f"{job_id}-recommendations", options.format, _MEDIA_TYPES[options.format])


@router.get("/jobs/{job_id}/missing")
def list_missing_links(store: StoreDep, job_id: JobId, options: Annotated[MissingOptions, Query()]) -> MissingLinks:
    """The likeliest links that the graph lacks, best first. The job must have `predict: *`."""
    recommending = Recommending.of_job(store, job_id, RelationQuery(options.relation))
    links = recommending.missing_links(options.limit, explain=options.explain)
    return MissingLinks(job=recommending.job_id, links=[MissingLink(**link) for link in links])


def _flat(batches: Iterable[list[dict[str, Any]]], columns: pa.Schema) -> Iterator[list[dict[str, Any]]]:
    for answers in batches:
        ranked = ((one, rank, item) for one in answers for rank, item in enumerate(one["recommendations"], start=1))
        rows = (
            (one["node"], rank, item["node"], item["name"], item["score"], one["basis"], item["repeat"])
            for one, rank, item in ranked
        )
        yield [dict(zip(columns.names, row, strict=False)) for row in rows]
