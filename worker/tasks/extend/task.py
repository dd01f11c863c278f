"""One attempt at an extension or an update: embed the new and changed nodes by the stored model, and store those."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from stencil_core.analysis.search import Rows, are_blank
from stencil_core.analysis.spreading import spread_to_rows, types_around
from stencil_core.archive import in_blocks
from stencil_core.errors import quote
from stencil_core.graph.extension import warn_of_growth
from stencil_core.graph.updating import Change, change_of
from stencil_core.model.extension import Extension, embed_rows, retire
from stencil_core.model.stencil import Stencil
from stencil_core.tuning.analysis import MUCH_GROWTH
from stencil_service.names.lineage import rebase, trained_size
from stencil_service.scheduler import leases
from stencil_service.scheduler.compactions import add_compaction, queue_compaction
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import MODEL_FILE
from stencil_service.store.graphs import (
    LONGEST_CHAIN,
    get_graph,
    layers_in,
    load_graph,
    load_update,
    require_read,
    summarise,
)
from stencil_service.store.jobs import trained_key
from stencil_service.store.models import Job
from stencil_service.store.predictors import cancel_superseded
from stencil_service.store.results.collections import Collection, collections_of
from stencil_service.store.results.layouts import packed, unpacked
from stencil_service.store.results.merges import Merge, plan_merge
from stencil_service.store.results.parts import read_views
from stencil_service.store.results.segments import write_segment
from stencil_service.store.results.vectors.base import Vectors
from stencil_service.store.store import Store
from worker.runner.outages import through_outages
from worker.tasks.extend.label_sets import relabel
from worker.tasks.shared.progress import Reporter
from worker.tasks.train.alignment import load_model
from worker.tasks.train.results import store_parts

_HOW_TO_MOVE = "To move them, send their edges in an update."
_RETRAINING_IS_DUE = "Retraining is due. Run `stencil retrain`, or submit a job with only this one as start_from."


@dataclass
class _Vectors:
    """The changed graph's, by row: those that were just made, and the earlier job's for the rest."""

    change: Change
    earlier: dict[str, Collection]
    made: dict[str, Vectors]

    def read(self, kind: str, rows: Rows) -> Vectors:
        vectors = np.empty((len(rows), self.earlier[kind].dimensions), dtype=np.float32)
        is_made, places, positions = self.sources(kind, rows)
        vectors[~is_made] = self.earlier[kind].stream_vectors(positions)
        vectors[is_made] = self.made.get(kind, vectors)[places]
        return vectors

    def sources(self, kind: str, rows: Rows) -> tuple[np.ndarray, Rows, Rows]:
        """Whether each was just made, the places of those in `made`, and the others' positions in the earlier job."""
        is_made = np.isin(rows, embedded := self.change.to_embed(kind))
        return is_made, np.searchsorted(embedded, rows[is_made]), self.change.kept[kind][rows[~is_made]]


def run(store: Store, lease: Lease[Job]) -> None:
    reporter = Reporter(store, lease)
    with store.database.write(exclusive=True) as session:
        (job := leases.held(session, lease)).device = "cpu"
        if job.is_update:
            rebase(store, session, job)
        retired, (nodes, edges) = unpacked(job.retired), trained_size(session, job)
        trained_evaluation = job.metrics.get("trained_evaluation")
    with store.database.read() as session:
        earlier, key = collections_of(store, session, job), trained_key(session, job, MODEL_FILE)
    change, model, target = _change(store, job, earlier), load_model(store, key, "lazy"), job.target_type
    if fitted := model.network.fitted_ids:
        fitted.retire(retired)
    retire(model, change)

    reporter.report("embedding")
    kinds = [kind for kind in (target, *types_around(change.graph, target)) if kind in earlier]
    vectors, wanted = _Vectors(change, earlier, {}), {kind: change.to_embed(kind) for kind in kinds}
    extension = None
    if len(wanted[target]):
        extension = embed_rows(model, change.graph, wanted[target], partial(vectors.read, target))
        vectors.made[target] = extension.vectors
    vectors.made |= spread_to_rows(
        change.graph, wanted | {target: wanted[target][:0]}, vectors.read, model.config.dimensions
    )

    reporter.report("storing")
    with store.database.read() as session:
        merge = plan_merge(session, job.id, sum(map(len, wanted.values())))
    for kind in kinds:
        _store(store, lease, model, merge, vectors, kind, extension, is_target=kind == target)
    counts = {kind: earlier[kind].count for kind in kinds}
    relabelling = through_outages(store, lambda: relabel(store, job, change, counts, vectors.read))
    warnings = [
        *job.warnings,
        *change.graph.warnings,
        *warn_of_growth(change.graph, target, nodes, edges, _RETRAINING_IS_DUE),
    ]
    if fitted and len(fitted.retired) > MUCH_GROWTH * len(fitted.ids):
        share = len(fitted.retired) / len(fitted.ids)
        warnings.append(f"{share:.0%} of the trained nodes are removed, or have lost most edges. {_RETRAINING_IS_DUE}")
    warnings += [*_warn_of_unplaced(model, job, extension, vectors.made), *relabelling.warnings]
    metrics = {
        "loss": [],
        "metapath_weights": model.metapath_weights,
        "trained_evaluation": trained_evaluation,
        **_counts(job, change, counts),
        **reporter.phases.metrics(),
    }
    results = {"metrics": metrics, "warnings": warnings, "retired": packed(fitted.retired) if fitted else None}
    summary = summarise(change.graph) if job.is_update else {}
    through_outages(store, lambda: cancel_superseded(store, job))

    def publish() -> None:
        with leases.succeeding(store, lease, **results) as session:
            merge.release(store, session)
            relabelling.publish(session)
            layer = get_graph(session, job.graph_id)
            layer.summary = layer.summary | summary
            is_long = job.is_update and sum(one.is_update for one in layers_in(session, layer.id)) >= LONGEST_CHAIN
            (add_compaction if is_long else queue_compaction)(session)

    through_outages(store, publish)


def _change(store: Store, job: Job, earlier: dict[str, Collection]) -> Change:
    if not job.is_update:
        graph = load_graph(store, job.graph_id, access="lazy")
        return Change(graph, {kind: np.arange(collection.count) for kind, collection in earlier.items()})
    with store.database.read() as session:
        layer = require_read(get_graph(session, job.graph_id))
    return change_of(load_graph(store, layer.parent_id or "", access="lazy"), load_update(store, layer))


def _store(
    store: Store,
    lease: Lease[Job],
    model: Stencil,
    merge: Merge,
    vectors: _Vectors,
    kind: str,
    extension: Extension | None,
    *,
    is_target: bool,
) -> None:
    """The job's own segment has the rows that have changed or are new, and those that it takes over."""
    change, earlier = vectors.change, vectors.earlier[kind]
    changed = np.union1d(change.to_embed(kind), change.metadata_changed.get(kind, change.kept[kind][:0]))
    rows, patch = merge.own_rows(earlier, change.kept[kind], changed)
    if not (len(rows) or patch):
        return
    if is_target:
        is_made, places, positions = vectors.sources(kind, rows)
        stored = through_outages(store, lambda: read_views(earlier, positions))
        parts = np.empty((len(rows), *stored.shape[1:]), dtype=stored.dtype)
        parts[~is_made], parts[is_made] = stored, extension.parts[places] if extension else stored[:0]
        store_parts(store, lease, model, kind, partial(in_blocks, parts))
    nodes = change.graph.nodes[kind].take(rows, is_lazy=True)
    through_outages(store, partial(write_segment, store, lease, kind, nodes, vectors.read(kind, rows), patch))


def _counts(job: Job, change: Change, earlier: dict[str, int]) -> dict[str, dict[str, int]]:
    counts = {"new_nodes": {kind: len(change.new(kind)) for kind in earlier}}
    if job.is_update:
        counts["changed_nodes"] = {kind: len(change.reembedded[kind]) for kind in earlier}
        counts["removed_nodes"] = {kind: count - len(change.kept[kind]) for kind, count in earlier.items()}
    return counts


def _warn_of_unplaced(model: Stencil, job: Job, extension: Extension | None, made: dict[str, Vectors]) -> Iterator[str]:
    target, which = job.target_type, "new or changed" if job.is_update else "new"
    if extension and extension.unplaced:
        outcome = "rest on their features alone" if model.network.reads_features else "say nothing"
        yield (
            f"{extension.unplaced:,} of the {which} {quote(target)} nodes reach no earlier one along the "
            f"metapaths, so their vectors {outcome}. {_HOW_TO_MOVE}"
        )
    for kind, vectors in made.items():
        if kind != target and (count := are_blank(vectors).sum()):
            yield (
                f"{count:,} of the {which} {quote(kind)} nodes have no edge to a node with a vector, so theirs "
                f"say nothing. {_HOW_TO_MOVE}"
            )
