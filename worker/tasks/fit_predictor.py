"""One attempt at a label set's predictor. The set answers by its linear model until this succeeds."""

import io
from functools import partial

import torch

from stencil_core.graph.forecast.gpu import predictor_gpu_memory
from stencil_core.labels.fitting import fit_predictor
from stencil_core.linalg.blocks import row_blocks
from stencil_service.forecasts.histories import table_names_of
from stencil_service.scheduler import leases
from stencil_service.scheduler.leases import Lease
from stencil_service.store.graphs import load_graph
from stencil_service.store.jobs import get_job
from stencil_service.store.label_sets import load_earlier, load_label_set
from stencil_service.store.models import StoredLabelSet, StoredPredictor
from stencil_service.store.predictors import BLOCK_NODES, write_block
from stencil_service.store.results.collections import get_collection
from stencil_service.store.store import Store
from worker.runner.devices import Device, GpuUnusableError
from worker.runner.outages import through_outages
from worker.tasks.shared.admission import admitted


def run(store: Store, lease: Lease[StoredPredictor], device: Device) -> None:
    with store.database.write() as session:
        stored = session.get_one(StoredLabelSet, leases.held(session, lease).label_set_id)
    with store.database.read() as session:
        job, labels = get_job(session, stored.job_id), load_label_set(store, session, stored)
        earlier = load_earlier(session, stored)
        collection = get_collection(store, session, job.id, stored.node_type)
    vectors = collection.stream_all_vectors()
    graph = load_graph(store, job.graph_id)
    fit = partial(
        fit_predictor,
        graph,
        stored.node_type,
        vectors,
        labels,
        job.metapath_specs,
        device.name,
        earlier=earlier,
        table_names=table_names_of(store, job.graph_id),
    )
    if device.is_gpu:
        need = predictor_gpu_memory(graph, stored.node_type, vectors.shape[1])
        try:
            with admitted(device.name, need, store.settings, on_waiting=lambda: None):
                predictor = fit()
        except torch.OutOfMemoryError:
            raise GpuUnusableError(f"It ran out of memory on {device.name}.") from None
    else:
        predictor = fit()
    for number, block in enumerate(row_blocks(len(vectors), BLOCK_NODES)):
        through_outages(store, partial(write_block, store, lease, number, predictor.predictions.part(block)))
    result = {
        "nodes": len(vectors),
        "classes": predictor.classes,
        "blend": predictor.blend,
        "scores": predictor.scores,
        "model": predictor.model,
        "model_reason": predictor.model_reason,
        "warnings": predictor.warnings,
        "has_explainer": predictor.explainer is not None,
    }
    explainer = io.BytesIO()
    if predictor.explainer:
        predictor.explainer.save(explainer)
    through_outages(store, lambda: leases.succeed(store, lease, result=result, explainer=explainer.getvalue() or None))
