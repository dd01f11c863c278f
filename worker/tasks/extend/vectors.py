"""Embeds the nodes that a change adds or touches, and stores them as the job's own segments."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.search import Rows
from stencil_core.analysis.spreading import spread_to_rows, types_around
from stencil_core.archive import in_blocks
from stencil_core.graph.updating import Change
from stencil_core.model.extension import Extension, embed_rows
from stencil_core.model.stencil import Stencil
from stencil_service.scheduler.leases import Lease
from stencil_service.store.models import Job
from stencil_service.store.results.collections import Collection
from stencil_service.store.results.merges import Merge
from stencil_service.store.results.parts import read_views
from stencil_service.store.results.segments import write_segment
from stencil_service.store.results.vectors.base import Vectors
from stencil_service.store.store import Store
from worker.runner.outages import through_outages
from worker.tasks.shared.model_files import store_parts

_NO_ROWS = np.empty(0, dtype=np.intp)


class _Origins(NamedTuple):
    """Where some rows of the changed graph get their vectors from."""

    is_fresh: NDArray[np.bool_]
    fresh_places: Rows
    """For those that were just embedded, their places in `ChangedVectors.fresh`."""
    earlier_rows: Rows
    """For the others, their rows in the parent job."""


class ChangedVectors:
    """The vectors of the changed graph: fresh ones for the new and touched nodes, and the parent job's for the rest."""

    def __init__(self, change: Change, earlier: dict[str, Collection], target_type: str) -> None:
        self._change = change
        self._earlier = earlier
        self._target_type = target_type
        reachable_types = [target_type, *types_around(change.graph, target_type)]
        self.node_types = [node_type for node_type in reachable_types if node_type in earlier]
        self.fresh_rows = {node_type: change.to_embed(node_type) for node_type in self.node_types}
        """By type, the rows to embed, in rising order."""
        self.fresh: dict[str, Vectors] = {}
        """By type, their vectors, once `embed` has run."""
        self.of_model: Extension | None = None
        """All that the model gave for the target nodes, unless none had to be embedded."""

    def embed(self, model: Stencil) -> None:
        """As in training, the model embeds the target nodes, and the others take the mean of their neighbours."""
        graph = self._change.graph
        target_rows = self.fresh_rows[self._target_type]
        if len(target_rows):
            self.of_model = embed_rows(model, graph, target_rows, partial(self.read, self._target_type))
            self.fresh[self._target_type] = self.of_model.vectors
        other_rows = self.fresh_rows | {self._target_type: _NO_ROWS}
        self.fresh |= spread_to_rows(graph, other_rows, self.read, model.config.dimensions)

    def read(self, node_type: str, rows: Rows) -> Vectors:
        """The vectors of some rows of the changed graph."""
        earlier = self._earlier[node_type]
        origins = self._origins(node_type, rows)
        vectors = np.zeros((len(rows), earlier.dimensions), dtype=np.float32)
        vectors[~origins.is_fresh] = earlier.stream_vectors(origins.earlier_rows)
        if node_type in self.fresh:
            vectors[origins.is_fresh] = self.fresh[node_type][origins.fresh_places]
        return vectors

    def store(self, store: Store, lease: Lease[Job], model: Stencil, merge: Merge) -> None:
        """Write a segment for each type that has changed, or that has rows to take in from the merged ancestors."""
        for node_type in self.node_types:
            # A segment also holds names and labels, so a node whose vector stays may have to be written again.
            metadata_changed = self._change.metadata_changed.get(node_type, _NO_ROWS)
            changed = np.union1d(self.fresh_rows[node_type], metadata_changed)
            rows, patch = merge.own_rows(self._earlier[node_type], self._change.kept[node_type], changed)
            if len(rows) == 0 and patch is None:
                continue
            if node_type == self._target_type:
                parts = self._parts(store, rows)
                store_parts(store, lease, model, node_type, partial(in_blocks, parts))
            nodes = self._change.graph.nodes[node_type].take(rows, is_lazy=True)
            vectors = self.read(node_type, rows)
            through_outages(store, partial(write_segment, store, lease, node_type, nodes, vectors, patch))

    def _parts(self, store: Store, rows: Rows) -> NDArray[Any]:
        """`[rows, views, dimensions]`: what each view adds to the vectors of these target nodes."""
        origins = self._origins(self._target_type, rows)
        earlier = self._earlier[self._target_type]
        earlier_parts = through_outages(store, lambda: read_views(earlier, origins.earlier_rows))
        parts = np.empty((len(rows), *earlier_parts.shape[1:]), dtype=earlier_parts.dtype)
        parts[~origins.is_fresh] = earlier_parts
        if self.of_model is not None:
            parts[origins.is_fresh] = self.of_model.parts[origins.fresh_places]
        return parts

    def _origins(self, node_type: str, rows: Rows) -> _Origins:
        fresh_rows = self.fresh_rows[node_type]
        is_fresh = np.isin(rows, fresh_rows)
        fresh_places = np.searchsorted(fresh_rows, rows[is_fresh])
        earlier_rows = self._change.kept[node_type][rows[~is_fresh]]
        return _Origins(is_fresh, fresh_places, earlier_rows)
