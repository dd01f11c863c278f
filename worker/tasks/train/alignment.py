"""Keeps a job's vectors in line with an earlier job's, so that what users have built on those keeps working."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from stencil_core.analysis.alignment import measure_drift, shared_rows
from stencil_core.errors import quote
from stencil_core.graph.labels import Label
from stencil_core.model.stencil import Stencil
from stencil_service.errors import ConflictError, InvalidError, NotFoundError
from stencil_service.labels.fitting import moments_by_id
from stencil_service.labels.named import SetKey
from stencil_service.names.stored_log import read_log
from stencil_service.store.artifacts import MODEL_FILE
from stencil_service.store.jobs import get_job, trained_key
from stencil_service.store.label_sets import GRAPH_LABELS, labels_by_id, list_label_sets
from stencil_service.store.models import Job
from stencil_service.store.results.collections import Collection, answering_collection, get_collection
from stencil_service.store.results.vectors.base import Vectors
from stencil_service.store.store import Store
from worker.tasks.shared.model_files import load_model

_FEWEST_SHARED = 2
_LOW_COSINE = 0.8
_READS = 3


@dataclass(frozen=True)
class SharedVectors:
    """An earlier job's, for a sample of the nodes that both have."""

    job_id: str
    rows: NDArray[np.intp]
    vectors: Vectors
    count: int

    @classmethod
    def read(cls, collection: Collection, ids: Sequence[str]) -> Self:
        earlier_ids = (node for span in collection.spans() for node in collection.stream_ids(span))
        rows, positions, count = shared_rows(ids, earlier_ids)
        return cls(collection.job_id, rows, collection.stream_vectors(positions), count)

    def align(self, model: Stencil) -> tuple[dict[str, Any], list[str]]:
        """The drift, and any warning of it."""
        aligned = model.align(self.rows, self.vectors)
        drift = measure_drift(aligned, self.vectors, self.count)
        warnings = []
        if drift.mean_cosine < _LOW_COSINE:
            warnings.append(
                f"Even aligned, the vectors have a mean cosine of only {drift.mean_cosine:.2f} to those of job "
                f"{self.job_id}. Refit what was built on those."
            )
        return {"job": self.job_id, **asdict(drift)}, warnings


def served_vectors(store: Store, job: Job, ids: Sequence[str]) -> SharedVectors | None:
    """Those that the job's name serves now, if they are of its type and width, and of some of its nodes."""
    if job.name is None:
        return None
    for _ in range(_READS):
        try:
            with store.database.read() as session:
                collection = answering_collection(store, session, job.name, job.target_type)
        except (NotFoundError, ConflictError):
            return None
        if collection.dimensions != job.config["dimensions"]:
            return None
        # If it is deleted meanwhile, another job may answer for the name.
        with suppress(NotFoundError):
            shared = SharedVectors.read(collection, ids)
            return shared if shared.count >= _FEWEST_SHARED else None
    raise ConflictError(f"The vectors of {quote(job.name)} could not be read to align to. Submit the job again.")


class CarriedSet(NamedTuple):
    kind: str
    labels: dict[str, Label | float]
    moments: dict[str, float]
    """Both by node id."""


@dataclass(frozen=True)
class Previous:
    """All that is needed of `start_from`, read before training, so that it may be deleted meanwhile."""

    model: Stencil | None
    shared: SharedVectors
    labels: dict[SetKey, CarriedSet]
    """By node type and name, its later label sets, if it is not of the same name."""
    warnings: list[str]

    @classmethod
    def read(cls, store: Store, job: Job, previous_id: str, ids: Sequence[str]) -> Self:
        with store.database.read() as session:
            previous = _job_to_start_from(session, job, previous_id)
            is_replaced = previous.id != previous_id
            previous_id = previous.id
            collection = get_collection(store, session, previous_id, job.target_type)
            key = trained_key(session, previous, MODEL_FILE)
        shared = SharedVectors.read(collection, ids)
        if shared.count < _FEWEST_SHARED:
            raise InvalidError(
                f"The graph shares {shared.count} of its {quote(job.target_type)} nodes with job {previous_id}, so the "
                "two cannot be aligned. Use the same ids, or leave start_from out."
            )
        model = load_model(store, key) if previous.target_type == job.target_type else None
        warnings = []
        lost = collection.count - shared.count
        if lost and not is_replaced:  # what the head has gained since is left to the catch-up
            warnings.append(
                f"{lost:,} nodes of job {previous_id} are not in this graph. To keep those that extensions added, add "
                "them to the graph, or retrain on that job's own."
            )
        shares_name = job.name is not None and job.name == previous.name  # whose labels every job of it gets
        return cls(model, shared, {} if shares_name else dict(_later_labels(store, previous_id)), warnings)


def _job_to_start_from(session: Session, job: Job, job_id: str) -> Job:
    """Where one of the name's own jobs has been deleted, as it is after a forget, its head stands in."""
    with suppress(NotFoundError):
        return get_job(session, job_id)
    if job.name:
        log = read_log(session, job.name)
        head = get_job(session, log.head_job) if log.head_job and log.entry_of(job_id) else None
        if head and head.config["dimensions"] == job.config["dimensions"]:
            return head
    raise ConflictError(f"Job {job_id}, its start_from, was deleted. Submit the job again.")


def _later_labels(store: Store, job_id: str) -> Iterator[tuple[SetKey, CarriedSet]]:
    with store.database.read() as session:
        later = [stored for stored in reversed(list_label_sets(session, job_id)) if stored.name != GRAPH_LABELS]
    for stored in later:
        with store.database.read() as session:
            labels = labels_by_id(session, get_collection(store, session, job_id, stored.node_type), stored)
        moments = moments_by_id(store, stored, list(labels))
        yield (stored.node_type, stored.name), CarriedSet(stored.kind, labels, moments)
