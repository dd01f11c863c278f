"""The files of a trained model, which training writes and later tasks read or add to."""

from collections.abc import Callable

from stencil_core.archive import Access, Blocks
from stencil_core.model.stencil import Stencil
from stencil_service.scheduler.leases import Lease
from stencil_service.store.models import Job
from stencil_service.store.results.parts import write_parts
from stencil_service.store.store import Store
from worker.runner.outages import through_outages


def load_model(store: Store, key: str, access: Access = "map") -> Stencil:
    with store.artifacts.open(key, is_mapped=True) as file:
        return Stencil.load(file, device="cpu", access=access)


def store_parts(store: Store, lease: Lease[Job], model: Stencil, target_type: str, parts: Callable[[], Blocks]) -> None:
    """Store what each view adds to each vector. `parts` is called again if an outage cuts the write short."""
    weights = model.network.feature_weights(target_type)
    through_outages(store, lambda: write_parts(store, lease, parts(), model.has_own_part, weights))
