from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from app.analyses.schemas import (
    Cluster,
    ClusterExport,
    ClusterOptions,
    Clusters,
    Duplicate,
    Duplicates,
    ListOptions,
    Map,
    MapOptions,
    Outlier,
    Outliers,
    Point,
)
from app.deps import StoreDep
from app.exports.rows import ROW_RESPONSES, download_rows
from app.http.errors import errors
from app.jobs.references import JobId
from app.search.schemas import Neighbor, node_fields
from stencil_service.analyses.clusters import all_assignments, queue_clusters, queue_map, read_clusters, read_map
from stencil_service.analyses.inspections import queue_inspection, read_duplicates, read_outliers
from stencil_service.search.type_index import open_job
from stencil_service.store.models import Analysis

router = APIRouter(prefix="/jobs/{job_id}", tags=["analyses"], responses=errors(404, 409))


@router.post("/clusters", status_code=202, responses=errors(429))
def start_clusters(store: StoreDep, job_id: JobId, options: Annotated[ClusterOptions, Query()]) -> Clusters:
    """Have a worker run k-means, unless that is done or under way. Follow it by GET."""
    k = queue_clusters(store, job_id, options.type, options.k)
    return get_clusters(store, job_id, options.model_copy(update={"k": k}))


@router.get("/clusters")
def get_clusters(store: StoreDep, job_id: JobId, options: Annotated[ClusterOptions, Query()]) -> Clusters:
    """Each cluster's title, traits, size and typical members."""
    with open_job(store, job_id, options.type) as index:
        analysis, found = read_clusters(index, options.k)
        clusters = [
            Cluster.model_validate(one._asdict() | {"cluster": number, "members": list(map(Neighbor.of, one.members))})
            for number, one in enumerate(found)
        ]
        return Clusters(**_state(analysis), k=analysis.size, clusters=clusters)


@router.get("/clusters/export", response_class=StreamingResponse, responses=ROW_RESPONSES)
def export_clusters(store: StoreDep, job_id: JobId, options: Annotated[ClusterExport, Query()]) -> StreamingResponse:
    """Every node's cluster, and its cosine to the centre."""
    with open_job(store, job_id, options.type) as index:
        rows = all_assignments(index, options.k)
    return download_rows(rows, f"{index.job_id}-clusters", options)


@router.post("/map", status_code=202, responses=errors(429))
def start_map(store: StoreDep, job_id: JobId, options: Annotated[MapOptions, Query()]) -> Map:
    """Have a worker lay out a sample of the nodes in the plane, unless that is done or under way. Follow it by GET."""
    size = queue_map(store, job_id, options.type, options.size)
    return get_map(store, job_id, options.model_copy(update={"size": size}))


@router.get("/map")
def get_map(store: StoreDep, job_id: JobId, options: Annotated[MapOptions, Query()]) -> Map:
    """The points of the layout, by t-SNE. What is near is alike; far distances say little."""
    with open_job(store, job_id, options.type) as index:
        analysis, found = read_map(index, options.size, options.clusters, options.label_set, options.nodes)
        points = [Point(**node_fields(node), cluster=cluster, x=x, y=y) for node, cluster, x, y in found]
        return Map(**_state(analysis), size=analysis.size, total=index.collection.count, points=points)


@router.post("/duplicates", status_code=202, responses=errors(429))
def start_duplicates(store: StoreDep, job_id: JobId, options: Annotated[ListOptions, Query()]) -> Duplicates:
    """Have a worker look for nodes that are one thing, unless that is done or under way. Follow it by GET."""
    limit = queue_inspection(store, job_id, options.type, "duplicates", options.limit)
    return get_duplicates(store, job_id, options.model_copy(update={"limit": limit}))


@router.get("/duplicates")
def get_duplicates(store: StoreDep, job_id: JobId, options: Annotated[ListOptions, Query()]) -> Duplicates:
    """The pairs that are most alike in names and features, with their reasons."""
    with open_job(store, job_id, options.type) as index:
        analysis, found = read_duplicates(index, options.limit)
        pairs = [
            Duplicate.model_validate(pair | {end: node_fields(pair[end]) for end in ("first", "second")})
            for pair in found
        ]
        return Duplicates(**_state(analysis), limit=analysis.size, pairs=pairs)


@router.post("/outliers", status_code=202, responses=errors(429))
def start_outliers(store: StoreDep, job_id: JobId, options: Annotated[ListOptions, Query()]) -> Outliers:
    """Have a worker compare each node with its neighbours, unless that is done or under way. Follow it by GET."""
    limit = queue_inspection(store, job_id, options.type, "outliers", options.limit)
    return get_outliers(store, job_id, options.model_copy(update={"limit": limit}))


@router.get("/outliers")
def get_outliers(store: StoreDep, job_id: JobId, options: Annotated[ListOptions, Query()]) -> Outliers:
    """The nodes that are least like their own neighbours, each with why."""
    with open_job(store, job_id, options.type) as index:
        analysis, found = read_outliers(index, options.limit)
        named = (
            one | node_fields(one["row"]) | {"neighbors": list(map(node_fields, one["neighbors"]))} for one in found
        )
        return Outliers(**_state(analysis), limit=analysis.size, nodes=list(map(Outlier.model_validate, named)))


def _state(analysis: Analysis) -> dict[str, Any]:
    return {"job": analysis.job_id, "type": analysis.node_type, "status": analysis.status, "error": analysis.error}
