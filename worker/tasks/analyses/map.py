"""A job's vectors, laid out in two dimensions."""

from typing import Any

from stencil_core.analysis.clusters import lay_out
from stencil_service.scheduler.leases import Lease
from stencil_service.store.models import Analysis
from stencil_service.store.results.collections import Collection
from stencil_service.store.store import Store
from worker.tasks.analyses.common import analyse, sample_positions


def run(store: Store, lease: Lease[Analysis]) -> None:
    analyse(store, lease, _draw_map)


def _draw_map(collection: Collection, size: int) -> dict[str, Any]:
    positions = sample_positions(collection, size)
    return {"positions": positions.tolist(), "places": lay_out(collection.stream_vectors(positions)).round(4).tolist()}
