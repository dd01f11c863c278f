"""One attempt at the clusters or the map of a job."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.store import leases
from app.store.collections import Collection, get_collection
from app.store.leases import Lease
from app.store.models import Analysis
from app.store.store import Store
from stencil_core.analysis.clusters import assign, find_centres, lay_out
from worker.outages import through_outages

_CLUSTERED_SAMPLE = 50_000
_TYPICAL_MEMBERS = 10


def analyse(store: Store, lease: Lease[Analysis]) -> None:
    with leases.holding(store, lease) as analysis:
        pass
    with store.database.read() as session:
        collection = get_collection(store, session, analysis.job_id, analysis.node_type)
    result = (_cluster if analysis.method == "clusters" else _map)(collection, analysis.size)
    through_outages(store, lambda: leases.succeed(store, lease, result=result))


def _cluster(collection: Collection, k: int) -> dict[str, Any]:
    centres = find_centres(collection.stream_vectors(_sample(collection, _CLUSTERED_SAMPLE)), k)
    spans = (assign(collection.stream_vectors(span), centres) for span in collection.spans())
    numbers, cosines = map(np.concatenate, zip(*spans, strict=True))
    sizes, most_typical_first = np.bincount(numbers, minlength=k), np.lexsort((-cosines, numbers))
    members = np.split(most_typical_first, np.cumsum(sizes))
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]

    def describe(number: int) -> dict[str, Any]:
        typical = members[number][:_TYPICAL_MEMBERS]
        return {
            "size": int(sizes[number]),
            "members": list(zip(typical.tolist(), cosines[typical].tolist(), strict=True)),
        }

    return {"centres": centres[order].tolist(), "clusters": list(map(describe, order))}


def _map(collection: Collection, size: int) -> dict[str, Any]:
    positions = _sample(collection, size)
    return {"positions": positions.tolist(), "places": lay_out(collection.stream_vectors(positions)).round(4).tolist()}


def _sample(collection: Collection, size: int) -> NDArray[np.intp]:
    return np.sort(np.random.default_rng(0).choice(collection.count, min(size, collection.count), replace=False))
