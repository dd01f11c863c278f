"""The predictors that workers fit to label sets, and their predictions, which are stored in blocks of nodes."""

import io

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from stencil_core.labels.predictions import Predictions
from stencil_core.outcomes import Forecaster
from stencil_core.tuning.labels import FEWEST_LABELS
from stencil_service.errors import NotFoundError
from stencil_service.scheduler.leases import Lease, held
from stencil_service.store.models import Job, PredictionBlock, Status, StoredLabelSet, StoredPredictor, new_id
from stencil_service.store.store import Store

BLOCK_NODES = 4096
"""Part of the stored format."""


def predictors_for(stored: StoredLabelSet, labelled: int) -> list[StoredPredictor]:
    """The task that improves a new set, if it has labels enough."""
    return [StoredPredictor(id=new_id(), label_set_id=stored.id)] if labelled >= FEWEST_LABELS else []


def predictor_of(session: Session, label_set_id: str) -> StoredPredictor | None:
    return session.scalar(select(StoredPredictor).where(StoredPredictor.label_set_id == label_set_id))


def answering_predictor(session: Session, own: StoredPredictor | None) -> StoredPredictor | None:
    """Until an extension's own has succeeded, an earlier job's answers for the nodes that it knows."""
    if own is None or own.status == Status.SUCCEEDED:
        return own
    return session.get(StoredPredictor, own.previous_id) if own.previous_id else None


def cancel_superseded(store: Store, job: Job) -> None:
    """So that a run of extensions under one name does not leave a fit waiting for each."""
    earlier = select(Job.id).where(
        Job.id == job.extends, Job.name == job.name, Job.name.is_not(None), Job.extends.is_not(None)
    )
    sets = select(StoredLabelSet.id).where(StoredLabelSet.job_id.in_(earlier))
    waiting = StoredPredictor.label_set_id.in_(sets), StoredPredictor.status == Status.QUEUED
    with store.database.write() as session:
        session.execute(update(StoredPredictor).where(*waiting).values(status=Status.CANCELLED))


def write_block(store: Store, lease: Lease[StoredPredictor], block: int, predictions: Predictions) -> None:
    """Nothing is served until the task succeeds, so a later attempt may write over an earlier one's."""
    file = io.BytesIO()
    predictions.save(file)
    with store.database.write() as session:
        held(session, lease)
        session.merge(PredictionBlock(predictor_id=lease.task_id, block=block, content=file.getvalue()))


def read_predictions(
    store: Store, session: Session, predictor_id: str, positions: NDArray[np.intp], width: int
) -> NDArray[np.float64]:
    def load(block: int) -> tuple[Predictions, int]:
        if (stored := session.get(PredictionBlock, (predictor_id, block))) is None:
            raise NotFoundError("The label set was replaced or deleted just now. Ask again.")
        return Predictions.load(io.BytesIO(stored.content)), len(stored.content)

    table = np.empty((len(positions), width))
    blocks, rows = np.divmod(positions, BLOCK_NODES)
    for block in np.unique(blocks).tolist():
        predictions = store.cache.get(("predictions", predictor_id, block), lambda: load(block))  # noqa: B023
        table[blocks == block] = predictions.table(rows[blocks == block], width)
    return table


def read_explainer(store: Store, session: Session, predictor_id: str) -> Forecaster:
    def load() -> tuple[Forecaster, int]:
        content = session.scalar(select(StoredPredictor.explainer).where(StoredPredictor.id == predictor_id))
        if content is None:
            raise NotFoundError("The label set was replaced or deleted just now. Ask again.")
        return Forecaster.load(io.BytesIO(content)), 2 * len(content)

    return store.cache.get(("explainer", predictor_id), load)
