"""Likely duplicates and outliers, which a worker finds on request."""

from typing import Any, Literal

from stencil_service.search.type_index import TypeIndex, open_job
from stencil_service.store.analyses import get_analysis, start_analysis
from stencil_service.store.models import Analysis
from stencil_service.store.store import Store

DEFAULT_LIMIT = 100


def queue_inspection(
    store: Store, job_id: str, node_type: str | None, method: Literal["duplicates", "outliers"], limit: int | None
) -> int:
    """The `limit` that was taken."""
    with open_job(store, job_id, node_type) as index:
        limit = limit or DEFAULT_LIMIT
    start_analysis(index.collection, method, limit)
    return limit


def read_duplicates(index: TypeIndex, limit: int | None) -> tuple[Analysis, list[dict[str, Any]]]:
    analysis = get_analysis(index.session, index.collection, "duplicates", limit)
    pairs = analysis.result.get("pairs", [])
    nodes = index.at([pair[end] for pair in pairs for end in ("first", "second")])
    return analysis, [pair | {end: nodes[pair[end]] for end in ("first", "second")} for pair in pairs]


def read_outliers(index: TypeIndex, limit: int | None) -> tuple[Analysis, list[dict[str, Any]]]:
    analysis = get_analysis(index.session, index.collection, "outliers", limit)
    found = analysis.result.get("nodes", [])
    nodes = index.at([row for one in found for row in (one["row"], *one["neighbors"])])
    return analysis, [
        one | {"row": nodes[one["row"]], "neighbors": [nodes[n] for n in one["neighbors"]]} for one in found
    ]
