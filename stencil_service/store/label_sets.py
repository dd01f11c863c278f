"""A job's label sets. The one named `graph` holds the labels that came with its graph."""

import io
from typing import Any, TypeAlias

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.errors import listing, quote
from stencil_core.labels.moments import EarlierLabels
from stencil_service.errors import ConflictError, NotFoundError
from stencil_service.store.models import Job, StoredForecast, StoredLabelSet, new_id
from stencil_service.store.predictors import predictors_for
from stencil_service.store.results.collections import Collection
from stencil_service.store.store import Store

Labels: TypeAlias = LabelSet | NumberSet

GRAPH_LABELS = "graph"


def new_label_set(job_id: str, node_type: str, name: str, labels: Labels, earlier: EarlierLabels) -> StoredLabelSet:
    file = io.BytesIO()
    labels.save(file)
    kind = "number" if isinstance(labels, NumberSet) else "class"
    stored = StoredLabelSet(
        id=new_id(), job_id=job_id, node_type=node_type, name=name, kind=kind, content=file.getvalue(), earlier=None
    )
    if earlier:
        file = io.BytesIO()
        earlier.save(file)
        stored.earlier = file.getvalue()
    return stored


def replace_label_set(session: Session, stored: StoredLabelSet, label_count: int) -> None:
    """Add a set, in place of any of its name in its job, and queue its predictor."""
    key = {"job_id": stored.job_id, "node_type": stored.node_type, "name": stored.name}
    session.execute(delete(StoredLabelSet).filter_by(**key))
    session.merge(stored)
    session.flush()
    session.add_all(predictors_for(stored, label_count))


def list_label_sets(session: Session, job_id: str) -> list[StoredLabelSet]:
    """Newest first."""
    of_job = select(StoredLabelSet).where(StoredLabelSet.job_id == job_id)
    return list(session.scalars(of_job.order_by(StoredLabelSet.created_at.desc())))


def find_label_set(
    session: Session, collection: Collection, name: str | None, kind: str = "class"
) -> StoredLabelSet | None:
    """With no name: the graph's own labels, which may have no set; or else the newest set of the kind."""
    if name is not None:
        if (stored := get_label_set(session, collection, name)).kind != kind:
            held, route = ("numbers", "/regress") if stored.kind == "number" else ("classes", "/classify")
            raise ConflictError(f"The label set {quote(name)} holds {held}. Ask {route}, or name another set.")
        return stored
    sets = {name: one for name, one in _by_name(session, collection).items() if one.kind == kind}
    if GRAPH_LABELS in sets or not sets or (kind == "class" and collection.labels(session)):
        return sets.get(GRAPH_LABELS)
    return next(iter(sets.values()))


def get_label_set(session: Session, collection: Collection, name: str) -> StoredLabelSet:
    sets = _by_name(session, collection)
    if name not in sets:
        owner = select(Job.name).where(Job.id == collection.job_id).scalar_subquery()
        is_own = (StoredForecast.name == owner) | (StoredForecast.owner_job_id == collection.job_id)
        of_type = select(StoredForecast.set_name).where(is_own, StoredForecast.node_type == collection.node_type)
        forecasts = session.scalars(of_type).all()
        if name in forecasts:
            raise ConflictError(
                f"The label set {quote(name)} is about the future, so no node has a known label in it. Name another."
            )
        raise NotFoundError(
            f"Job {collection.job_id} has no label set {quote(name)} for {quote(collection.node_type)}. "
            f"It has: {listing([*sets, *forecasts])}. `stencil labels` or PUT /jobs/{{id}}/labels/{{name}} adds one."
        )
    return sets[name]


def load_label_set(store: Store, session: Session, stored: StoredLabelSet) -> Labels:
    def load() -> tuple[Labels, int]:
        if (content := session.scalar(select(StoredLabelSet.content).where(StoredLabelSet.id == stored.id))) is None:
            raise NotFoundError(f"The label set {quote(stored.name)} was replaced or deleted just now. Ask again.")
        labels = (NumberSet if stored.kind == "number" else LabelSet).load(io.BytesIO(content))
        return labels, 2 * len(content)  # its rows are twice as wide in memory

    return store.cache.get(("label set", stored.id), load)


def load_earlier(session: Session, stored: StoredLabelSet) -> EarlierLabels:
    found = session.execute(select(StoredLabelSet.earlier).where(StoredLabelSet.id == stored.id)).first()
    if found is None:
        raise NotFoundError(f"The label set {quote(stored.name)} was replaced or deleted just now. Ask again.")
    return EarlierLabels() if found.earlier is None else EarlierLabels.load(io.BytesIO(found.earlier))


def labels_by_id(session: Session, collection: Collection, stored: StoredLabelSet) -> dict[str, Any]:
    labels = load_label_set(collection.store, session, stored)
    rows = collection.by_position(session, labels.rows)
    return dict(zip((rows[position].id for position in labels.rows.tolist()), labels.known(labels.rows), strict=True))


def load_classes(store: Store, session: Session, stored: StoredLabelSet) -> LabelSet:
    labels = load_label_set(store, session, stored)
    if isinstance(labels, NumberSet):
        raise ConflictError(f"The label set {quote(stored.name)} holds numbers. Name one that holds classes.")
    return labels


def _by_name(session: Session, collection: Collection) -> dict[str, StoredLabelSet]:
    return {
        one.name: one for one in list_label_sets(session, collection.job_id) if one.node_type == collection.node_type
    }
