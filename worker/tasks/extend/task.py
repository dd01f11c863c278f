"""One attempt at an extension or an update: embed the new and changed nodes by the stored model, and store those."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import update
from sqlalchemy.orm import Session

from stencil_core.analysis.search import Rows, are_blank
from stencil_core.errors import quote
from stencil_core.graph.extension import warn_of_growth
from stencil_core.graph.updating import Change
from stencil_core.model.extension import retire
from stencil_core.model.stencil import Stencil
from stencil_core.tuning.analysis import MUCH_GROWTH
from stencil_service.forecasts.stored import drop_examples
from stencil_service.labels.job_nodes import JobNodes
from stencil_service.labels.named import Refit, adopt_labels, drop_labels
from stencil_service.names.forgotten import forgotten_of, ids_at
from stencil_service.names.history import counts_of_change
from stencil_service.names.lineage import trained_size
from stencil_service.names.log import Kind
from stencil_service.names.queue import entry_row, publishing
from stencil_service.scheduler import leases
from stencil_service.scheduler.compactions import add_compaction, queue_compaction
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import MODEL_FILE
from stencil_service.store.graphs import (
    LONGEST_CHAIN,
    chain_length,
    get_graph,
    layers_in,
    summarise,
)
from stencil_service.store.jobs import trained_key
from stencil_service.store.models import Job, JobKind, LogEntry, StoredForecast, StoredLabelSet
from stencil_service.store.predictors import cancel_superseded
from stencil_service.store.results.collections import collections_of
from stencil_service.store.results.layouts import packed, unpacked
from stencil_service.store.results.merges import Merge, plan_merge
from stencil_service.store.store import Store
from worker.runner.outages import through_outages
from worker.tasks.extend.catch_up import catch_up
from worker.tasks.extend.label_sets import Relabeller, Relabelling
from worker.tasks.extend.layers import Applied, apply_layer
from worker.tasks.extend.vectors import ChangedVectors
from worker.tasks.shared.model_files import load_model
from worker.tasks.shared.progress import Reporter

_HOW_TO_MOVE = "To move them, send their edges in an update."
_RETRAINING_IS_DUE = "Retraining is due. Run `stencil retrain`, or submit a job with only this one as start_from."


@dataclass(frozen=True)
class _Inherited:
    """What the job has from those before it."""

    retired_rows: Rows
    """The model's rows that no longer stand for their nodes, since those were removed or lost most of their edges."""
    trained_nodes: int
    trained_edges: int
    trained_evaluation: dict[str, Any] | None


def run(store: Store, lease: Lease[Job]) -> None:
    reporter = Reporter(store, lease)
    job, entry, inherited = _begin(store, lease)
    with store.database.read() as session:
        earlier = collections_of(store, session, job)  # the parent's, since this job has none of its own yet
        model_key = trained_key(session, job, MODEL_FILE)
    is_catch_up = entry is not None and entry.kind == Kind.CATCH_UP
    applied = catch_up(store, lease, job, entry) if entry and is_catch_up else apply_layer(store, lease, job)
    change = applied.change
    model = load_model(store, model_key, access="lazy")
    # The model's file is shared and never changes, so each job retires again what those before it did.
    fitted_ids = model.network.fitted_ids
    if fitted_ids:
        fitted_ids.retire(inherited.retired_rows)
    retire(model, change)

    reporter.report("embedding")
    vectors = ChangedVectors(change, earlier, job.target_type)
    vectors.embed(model)

    reporter.report("storing")
    fresh_count = sum(len(rows) for rows in vectors.fresh_rows.values())
    with store.database.read() as session:
        merge = plan_merge(session, job.id, fresh_count)
    vectors.store(store, lease, model, merge)
    earlier_counts = {node_type: earlier[node_type].count for node_type in vectors.node_types}
    nodes = JobNodes.of_graph(change.graph, vectors.node_types, vectors.read)
    parents = {node_type: earlier[node_type] for node_type in vectors.node_types}
    relabeller = Relabeller(store, job, applied, nodes, parents, is_catch_up=is_catch_up)
    relabelling = through_outages(store, relabeller.relabel)
    new_ids = ids_at(change.graph, {node_type: change.new(node_type) for node_type in vectors.node_types})
    refit = Refit(store, job.name, job.id, nodes, new_ids)
    if job.name:
        through_outages(store, partial(adopt_labels, store, job.name))
        through_outages(store, refit.prepare)

    warnings = [
        *job.warnings,
        *change.graph.warnings,
        *_warn_of_retraining(job, change, model, inherited),
        *_warn_of_unplaced(job, model, vectors),
        *relabelling.warnings,
        *refit.warnings,
    ]
    metrics = {
        "loss": [],
        "metapath_weights": model.metapath_weights,
        "trained_evaluation": inherited.trained_evaluation,
        **_node_counts(job, change, earlier_counts),
        **reporter.phases.metrics(),
    }
    retired = packed(fitted_ids.retired) if fitted_ids else None
    results = {"metrics": metrics, "warnings": warnings, "retired": retired}
    through_outages(store, lambda: cancel_superseded(store, job))
    through_outages(store, lambda: _publish(store, lease, job, applied, merge, relabelling, refit, results))


def _begin(store: Store, lease: Lease[Job]) -> tuple[Job, LogEntry | None, _Inherited]:
    with store.database.write() as session:
        job = leases.held(session, lease)
        job.device = "cpu"
        trained_nodes, trained_edges = trained_size(session, job)
        inherited = _Inherited(
            retired_rows=unpacked(job.retired),
            trained_nodes=trained_nodes,
            trained_edges=trained_edges,
            trained_evaluation=job.metrics.get("trained_evaluation"),
        )
        return job, entry_row(session, job.id), inherited


def _publish(
    store: Store,
    lease: Lease[Job],
    job: Job,
    applied: Applied,
    merge: Merge,
    relabelling: Relabelling,
    refit: Refit,
    results: dict[str, Any],
) -> None:
    """One transaction makes the job succeed, with `results` as its columns, and so serves all that it has written."""
    summary = summarise(applied.change.graph)  # it may have been moved onto a later job, since it was first summarised
    with publishing(store, lease, **results) as (session, entry):
        merge.release(store, session)
        relabelling.publish(session)
        if entry:
            _record(session, entry, job, applied)
            refit.save(session)
        else:
            drop_examples(session, StoredForecast.owner_job_id == job.id, applied.forgets)
        layer = get_graph(session, job.graph_id)
        layer.summary = layer.summary | summary
        if job.kind == JobKind.UPDATE and chain_length(layers_in(session, layer.id)) >= LONGEST_CHAIN:
            add_compaction(session)
        else:
            queue_compaction(session)  # which does so only if a removed node may be left to erase


def _record(session: Session, entry: LogEntry, job: Job, applied: Applied) -> None:
    """What the change did, in its name's log."""
    forgotten = forgotten_of(session, entry.name)
    entry.counts = counts_of_change(applied.earlier, applied.change)
    entry.relists = forgotten.hashes_of(applied.relists) or None
    if entry.kind != Kind.UPDATE:  # a row that a sync finds gone is not forgotten, and may return
        return
    entry.forgets = forgotten.hashes_of(applied.forgets) or None
    for earlier_version, version in drop_labels(session, entry.name, applied.forgets).items():
        # The job's own copy has lost those labels with their nodes.
        own_copy = update(StoredLabelSet).filter_by(job_id=job.id, version=earlier_version)
        session.execute(own_copy.values(version=version))


def _node_counts(job: Job, change: Change, earlier_counts: dict[str, int]) -> dict[str, dict[str, int]]:
    new = {node_type: len(change.new(node_type)) for node_type in earlier_counts}
    if job.kind == JobKind.EXTENSION:
        return {"new_nodes": new}
    changed = {node_type: len(change.reembedded[node_type]) for node_type in earlier_counts}
    removed = {node_type: count - len(change.kept[node_type]) for node_type, count in earlier_counts.items()}
    return {"new_nodes": new, "changed_nodes": changed, "removed_nodes": removed}


def _warn_of_retraining(job: Job, change: Change, model: Stencil, inherited: _Inherited) -> Iterator[str]:
    yield from warn_of_growth(
        change.graph, job.target_type, inherited.trained_nodes, inherited.trained_edges, _RETRAINING_IS_DUE
    )
    fitted_ids = model.network.fitted_ids
    if fitted_ids and len(fitted_ids.retired) > MUCH_GROWTH * len(fitted_ids.ids):
        share = len(fitted_ids.retired) / len(fitted_ids.ids)
        yield f"{share:.0%} of the trained nodes are removed, or have lost most edges. {_RETRAINING_IS_DUE}"


def _warn_of_unplaced(job: Job, model: Stencil, vectors: ChangedVectors) -> Iterator[str]:
    which = "new or changed" if job.kind == JobKind.UPDATE else "new"
    if vectors.of_model and vectors.of_model.unplaced:
        outcome = "rest on their features alone" if model.network.reads_features else "say nothing"
        yield (
            f"{vectors.of_model.unplaced:,} of the {which} {quote(job.target_type)} nodes reach no earlier one along "
            f"the metapaths, so their vectors {outcome}. {_HOW_TO_MOVE}"
        )
    for node_type, fresh in vectors.fresh.items():
        if node_type == job.target_type:
            continue
        if blank_count := np.count_nonzero(are_blank(fresh)):
            yield (
                f"{blank_count:,} of the {which} {quote(node_type)} nodes have no edge to a node with a vector, so "
                f"theirs say nothing. {_HOW_TO_MOVE}"
            )
