"""What each view adds to each vector. Explanations need it, and the API cannot run the model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.archive import Blocks, read_archive, read_row, write_archive
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import PARTS_FILE, attempt_key
from stencil_service.store.models import Job, Segment, Task
from stencil_service.store.results.collections import Collection
from stencil_service.store.store import Store

# The stored format: its name and version, its header's key and its arrays' keys. The weights may be absent.
_FORMAT = "parts", 1
_HAS_OWN = "has_own"
_VIEWS = "parts"
_FEATURE_WEIGHTS = "feature_weights"


class Parts(NamedTuple):
    views: NDArray[Any]
    """One more than there are views, where the relations have a part."""
    has_own: bool
    """Whether a node's own features add the rest."""
    feature_weights: NDArray[np.float32] | None = None


def write_parts(
    store: Store, lease: Lease[Job], views: Blocks, has_own: bool, feature_weights: NDArray[np.float32] | None
) -> None:
    weights = {} if feature_weights is None else {_FEATURE_WEIGHTS: feature_weights}
    with store.artifacts.create(lease.key(PARTS_FILE)) as file:
        write_archive(file, *_FORMAT, {_HAS_OWN: has_own}, {_VIEWS: views, **weights})


def read_parts(collection: Collection, row: int) -> Parts:
    segment, _, offsets = next(collection.split([row]))
    with collection.store.artifacts.open(_key(segment), read_ahead=False) as file:
        header, arrays = read_archive(file, *_FORMAT, is_wanted=lambda name: name == _FEATURE_WEIGHTS)
        return Parts(read_row(file, _VIEWS, offsets[0]), header[_HAS_OWN], arrays.get(_FEATURE_WEIGHTS))


def read_views(collection: Collection, rows: NDArray[np.intp]) -> NDArray[Any]:
    """`[rows, views, dimensions]`."""
    example = read_parts(collection, 0).views  # for the shape and the type
    views = np.empty((len(rows), *example.shape), dtype=example.dtype)
    for segment, places, offsets in collection.split(rows):
        with collection.store.artifacts.open(_key(segment), is_mapped=True) as file:
            _, arrays = read_archive(file, *_FORMAT, access="lazy")
            views[places] = arrays[_VIEWS][offsets]
    return views


def erase_parts(store: Store, lease: Lease[Task], segment: Segment, rows: NDArray[np.intp]) -> None:
    with store.artifacts.open(_key(segment), is_mapped=True) as file:
        header, arrays = read_archive(file, *_FORMAT, access="map")
    arrays[_VIEWS][rows] = 0
    with store.artifacts.replacing(_key(segment), lease.key(PARTS_FILE)) as file:
        write_archive(file, *_FORMAT, {_HAS_OWN: header[_HAS_OWN]}, arrays)


def _key(segment: Segment) -> str:
    return attempt_key("job", segment.job_id, segment.attempt, PARTS_FILE)
