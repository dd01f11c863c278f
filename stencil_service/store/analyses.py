"""A job's clusters, maps, duplicates and outliers."""

from typing import Literal

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from stencil_core.errors import quote
from stencil_service.errors import BusyError, NotFoundError
from stencil_service.store.jobs import get_job
from stencil_service.store.models import Analysis, Status, utc_now
from stencil_service.store.results.collections import Collection

Method = Literal["clusters", "map", "duplicates", "outliers"]


def start_analysis(collection: Collection, method: Method, size: int) -> None:
    """Queue it, unless it is done or under way."""
    store = collection.store
    with store.database.write(exclusive=True) as session:
        get_job(session, collection.job_id)  # it may have been deleted meanwhile
        if earlier := session.scalar(_matching(collection, method, size)):
            is_undescribed = any("title" not in one for one in earlier.result.get("clusters", ()))  # as 0.1.0 made them
            if earlier.status != Status.FAILED and not is_undescribed:
                earlier.created_at = utc_now()  # so that it is the one that answers with no size
                return
            session.delete(earlier)
            session.flush()
        queued = session.execute(select(func.count()).where(Analysis.status == Status.QUEUED)).scalar_one()
        if queued >= store.settings.max_queued_jobs:
            raise BusyError(f"{queued} analyses are queued already. Try again later, or raise STENCIL_MAX_QUEUED_JOBS.")
        session.add(Analysis(job_id=collection.job_id, node_type=collection.node_type, method=method, size=size))


def get_analysis(session: Session, collection: Collection, method: Method, size: int | None) -> Analysis:
    """With no size, the newest."""
    if (analysis := session.scalar(_matching(collection, method, size))) is None:
        raise NotFoundError(
            f"Job {collection.job_id} has no such {method} for {quote(collection.node_type)} yet. "
            f"POST /jobs/{collection.job_id}/{method}, with the same options, starts the work."
        )
    return analysis


def _matching(collection: Collection, method: Method, size: int | None) -> Select[Analysis]:
    same = Analysis.job_id == collection.job_id, Analysis.node_type == collection.node_type, Analysis.method == method
    newest = select(Analysis).where(*same).order_by(Analysis.created_at.desc()).limit(1)
    return newest if size is None else newest.where(Analysis.size == size)
