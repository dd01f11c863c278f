"""One attempt at a sync: read the source as the name's graph was read, and queue the difference as an update."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_core import Graph
from stencil_core.errors import SchemaError, listing
from stencil_core.graph.updating import without_nodes
from stencil_core.graph.updating.difference import difference
from stencil_core.graph.updating.update import Update
from stencil_service.errors import ConflictError, NotFoundError
from stencil_service.jobs.layers import queue_sync
from stencil_service.limits import require_graph_within
from stencil_service.memory import limit_growth
from stencil_service.names.forgotten import Forgotten, forgotten_of, record_earlier_forgets
from stencil_service.names.queue import advancing, is_settled
from stencil_service.names.stored_log import read_log
from stencil_service.scheduler import leases
from stencil_service.scheduler.cleanup import end_task
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import GRAPH_FILE
from stencil_service.store.graphs import layers_of, load_graph, summarise
from stencil_service.store.jobs import get_job
from stencil_service.store.models import Job, Status, StoredGraph
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms
from stencil_service.syncs.requests import Outcome
from stencil_tables import Mapping, TableError, Transforms, parse_mapping, read_tables
from stencil_tables.mapping import NodeTable
from stencil_tables.parents import time_parents
from stencil_tables.reading import require_applicable
from worker.runner.outages import through_outages
from worker.tasks.shared.uploads import local_tables
from worker.tasks.sync.losses import require_most_rows


@dataclass(frozen=True)
class _Basis:
    """What a difference rests on. If that has changed by the time it is found, it is found again."""

    head_id: str | None
    forgotten: Forgotten


@dataclass
class _Comparison:
    found: dict[str, Any]
    """As the sync's answer gives it."""
    update: Update | None = None
    summary: dict[str, Any] = field(default_factory=dict)


def run(store: Store, lease: Lease[StoredGraph]) -> None:
    with store.database.write(exclusive=True) as session:
        stored = leases.held(session, lease)
        assert stored.sync_name is not None
        record_earlier_forgets(store, session, stored.sync_name)
        basis = _basis_of(session, stored.sync_name)
        head = get_job(session, basis.head_id) if basis.head_id else None
    limit_growth(store.settings.max_parse_bytes)

    comparison = _Comparison({"outcome": Outcome.NEEDS_TRAINING, "reason": "The name had no trained job."})
    try:
        if head:
            comparison = _compare(store, stored, head, basis.forgotten)
    except (NotFoundError, ConflictError):
        with store.database.read() as session:
            if _basis_of(session, stored.sync_name) == basis:  # otherwise the head was deleted meanwhile
                raise
    if comparison.update:
        through_outages(store, partial(_save, store, lease, comparison.update))
    if not through_outages(store, lambda: _publish(store, lease, basis, comparison)):
        leases.let_go(store, lease, cause=None)


def _basis_of(session: Session, name: str) -> _Basis:
    return _Basis(read_log(session, name).head_job, forgotten_of(session, name))


def _compare(store: Store, stored: StoredGraph, head: Job, forgotten: Forgotten) -> _Comparison:
    assert stored.mapping is not None
    assert stored.sync is not None
    mapping = parse_mapping(stored.mapping)
    first_mapping = layers_of(store, head.graph_id)[0].mapping or {}
    stored_transforms = load_transforms(store, head.graph_id)
    misfit = _misfit(mapping, stored_transforms)
    transforms = None if misfit else stored_transforms
    with ExitStack() as local_copies:
        reading = read_tables(mapping, local_tables(store, stored, mapping, local_copies), transforms=transforms)
    source = without_nodes(reading.graph, forgotten.rows_in(reading.graph))
    require_graph_within(store.settings, source)
    current = load_graph(store, head.graph_id, access="lazy")
    if not stored.sync["force"]:
        require_most_rows(current, source, transforms)

    found = {"warnings": [*stored.summary["warnings"], *reading.graph.warnings]}
    training = _training_for(mapping, first_mapping, head, source)
    if (training["target"], training["predict"] or None) != (head.target_type, head.predict):
        misfit = misfit or "The mapping has another target, or predicts other links."
    try:
        update = None if misfit else difference(current, source)
    except SchemaError as error:
        update, misfit = None, str(error)
    if update is None:
        return _Comparison(found | {"outcome": Outcome.NEEDS_TRAINING, "reason": misfit, "training": training})
    if update.is_empty:
        return _Comparison(found | {"outcome": Outcome.UNCHANGED})
    summary = summarise(source) | {"tables": reading.counts, "warnings": []}
    return _Comparison(found | {"outcome": Outcome.CHANGED}, update, summary)


def _misfit(mapping: Mapping, transforms: Transforms) -> str | None:
    """Why the stored transforms cannot read the mapping's tables as a fresh upload would."""
    try:
        require_applicable(mapping, transforms, is_update=False)
    except TableError:
        return "The mapping's features are not those that the model was trained on."
    listed_types = {table.type for table in mapping.tables if isinstance(table, NodeTable)}
    if unlisted := [node_type for node_type in transforms.encoders if node_type not in listed_types]:
        return f"The mapping has no table for the features of {listing(unlisted)} any more."
    if time_parents(mapping) != transforms.time_parents:
        return "The mapping takes its rows' times from other tables."
    return None


def _training_for(mapping: Mapping, first_mapping: dict[str, Any], head: Job, source: Graph) -> dict[str, Any]:
    """The name's own settings, which may have overridden the mapping's, unless the mapping has changed its own."""
    target = head.target_type
    if mapping.target and (mapping.target != first_mapping.get("target") or target not in source.nodes):
        target = mapping.target
    predict = head.predict
    if mapping.predict != first_mapping.get("predict"):
        predict = mapping.predict
    return {"target": target, "predict": predict or False, "config": head.config}


def _save(store: Store, lease: Lease[StoredGraph], update: Update) -> None:
    with store.artifacts.create(lease.key(GRAPH_FILE)) as file:
        update.save(file)


def _publish(store: Store, lease: Lease[StoredGraph], basis: _Basis, comparison: _Comparison) -> bool:
    """False if the name has moved on meanwhile."""
    with store.database.write(exclusive=True) as session:
        stored = leases.held(session, lease)
        assert stored.sync_name is not None
        if not session.scalar(select(is_settled(stored.sync_name))) or _basis_of(session, stored.sync_name) != basis:
            return False
        found = comparison.found
        if found["outcome"] == Outcome.UNCHANGED:
            with advancing(store, session, stored.sync_name) as opened:
                opened.log.keep_graph()
        if comparison.update is None:
            end_task(store, session, stored, Status.CANCELLED, "It was sent for a sync, which made no graph of it.")
        else:
            assert basis.head_id is not None
            stored.is_update = True
            stored.listed = {}  # so that it brings back no forgotten node
            stored.removes_nodes = bool(comparison.update.removal.dropped_nodes)
            leases.mark_succeeded(store, session, stored, {"summary": comparison.summary})
            found = found | {"job": queue_sync(store, session, stored, get_job(session, basis.head_id))}
        stored.sync = {"found": found}
    return True
