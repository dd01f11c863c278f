"""Starts a job from an earlier one, so that what users have built on its vectors keeps working."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.errors import ConflictError, InvalidError, NotFoundError
from app.store.collections import get_collection
from app.store.jobs import get_job, model_key
from app.store.models import Job
from app.store.store import Store
from app.store.vectors.base import Vectors
from stencil_core.analysis.alignment import measure_drift, shared_rows
from stencil_core.errors import quote
from stencil_core.model.stencil import Stencil

_FEWEST_SHARED = 2
_LOW_COSINE = 0.8


@dataclass(frozen=True)
class Previous:
    """All that is needed of it, read before training, so that it may be deleted meanwhile."""

    job_id: str
    model: Stencil | None
    rows: NDArray[np.intp]
    vectors: Vectors
    shared_nodes: int

    @classmethod
    def read(cls, store: Store, job: Job, previous_id: str, ids: list[str]) -> Self:
        with store.database.read() as session:
            try:
                previous = get_job(session, previous_id)
            except NotFoundError:
                raise ConflictError(f"Job {previous_id}, its start_from, was deleted. Submit the job again.") from None
            collection, key = get_collection(store, session, previous_id, job.target_type), model_key(session, previous)
        rows, positions, count = shared_rows(
            ids, [node for span in collection.spans() for node in collection.stream_ids(span)]
        )
        if count < _FEWEST_SHARED:
            raise InvalidError(
                f"The graph shares {count} of its {quote(job.target_type)} nodes with job {previous_id}, so the two "
                "cannot be aligned. Use the same ids, or leave start_from out."
            )
        model = load_model(store, key) if previous.target_type == job.target_type else None
        return cls(previous_id, model, rows, collection.stream_vectors(positions), count)

    def align(self, model: Stencil) -> tuple[dict[str, Any], list[str]]:
        """The drift, and any warning of it."""
        drift = measure_drift(model.align(self.rows, self.vectors), self.vectors, self.shared_nodes)
        warning = (
            f"Even aligned, the vectors have a mean cosine of only {drift.mean_cosine:.2f} to those of job "
            f"{self.job_id}. Refit what was built on those."
        )
        return {"job": self.job_id, **asdict(drift)}, [warning] * (drift.mean_cosine < _LOW_COSINE)


def load_model(store: Store, key: str) -> Stencil:
    with store.artifacts.open(key) as file:
        return Stencil.load(file, device="cpu")
