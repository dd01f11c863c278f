"""One attempt at a job: read the graph, train, score, store and publish."""

import io
import resource
import sys
from dataclasses import asdict
from typing import Any

import torch

from app.store import leases
from app.store.artifacts import attempt_prefix
from app.store.graphs import load_graph
from app.store.leases import Lease
from app.store.segments import write_segment
from app.store.store import Store
from app.store.vectors.base import Vectors
from stencil_core import StencilError
from stencil_core.analysis.diagnostics import warn_of_giveaways
from stencil_core.analysis.scores import score
from stencil_core.archive import write_archive
from stencil_core.graph.views import select_views
from stencil_core.model.stencil import Stencil
from worker.outages import through_outages
from worker.reporting import Reporter

_VIEWS_FORMAT_VERSION = 2  # version 1 has no "own" array; that part was zero


def train(store: Store, lease: Lease) -> None:
    with leases.holding(store, lease) as job:
        asked = job.config["device"]
        model = Stencil(
            job.metapath_specs, **job.config | {"device": store.settings.device if asked == "auto" else asked}
        )
        job.device = str(model.device)
    reporter = Reporter(store, lease, model)
    graph = load_graph(store, job.graph_id)
    model.fit(graph, on_progress=reporter.on_progress, resume=_read_checkpoint(store, job.checkpoint))
    nodes, vectors = graph.nodes[job.target_type], model.embed()

    reporter.report("scoring")
    scores, warnings = _score(vectors, nodes.labels)
    if nodes.labels:
        warnings += warn_of_giveaways(list(select_views(graph, job.metapath_specs)[0].values()), nodes.labels)

    reporter.report("storing")
    through_outages(store, lambda: _save_model(store, lease, model))
    through_outages(store, lambda: write_segment(store, lease, job.target_type, nodes, vectors))
    reporter.end_phase("storing")

    metrics: dict[str, Any] = {
        "loss": model.losses,
        "metapath_weights": model.metapath_weights,
        "seconds": sum(reporter.phase_seconds.values()),
        "phase_seconds": reporter.phase_seconds,
        "resumed_from_step": reporter.first_step - 1 if job.checkpoint and reporter.first_step else None,
    }
    metrics |= _peak_memory(model.device) | scores
    through_outages(store, lambda: leases.succeed(store, lease, metrics, [*model.warnings, *warnings]))


def _save_model(store: Store, lease: Lease, model: Stencil) -> None:
    prefix = attempt_prefix(lease.job_id, lease.attempt)
    with store.artifacts.create(f"{prefix}model.npz") as file:
        model.save(file)
    with store.artifacts.create(f"{prefix}views.npz") as file:
        # Explanations need each view's part in a vector, and the API cannot run the model.
        parts = {str(number): view for number, view in enumerate(model.embed_views().values())}
        parts["own"] = model.embed_own()
        write_archive(file, "views", _VIEWS_FORMAT_VERSION, {"weights": model.metapath_weights}, parts)


def _read_checkpoint(store: Store, key: str | None) -> io.BytesIO | None:
    # A restored backup may name a checkpoint that its files lack; the job then starts over.
    if key is None or not store.artifacts.exists(key):
        return None
    with store.artifacts.open(key) as file:
        return io.BytesIO(file.read())


def _score(vectors: Vectors, labels: list[str | None] | None) -> tuple[dict[str, Any], list[str]]:
    try:
        return asdict(score(vectors, labels)) if labels else {}, []
    except StencilError as error:
        return {}, [f"The vectors were not scored. {error}"]


def _peak_memory(device: torch.device) -> dict[str, int | None]:
    unit = 1 if sys.platform == "darwin" else 1024
    return {
        "peak_memory_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit,
        "peak_device_memory_bytes": torch.cuda.max_memory_allocated(device) if device.type == "cuda" else None,
    }
