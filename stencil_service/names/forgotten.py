"""The nodes that a name has forgotten. Its log keeps only a salted hash of each one's id."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_core import Graph
from stencil_core.errors import quote
from stencil_core.graph.columns import take
from stencil_core.graph.subgraph import Rows
from stencil_service.names.log import Kind
from stencil_service.names.stored_log import read_log
from stencil_service.store.graphs import load_graph, load_update
from stencil_service.store.models import Job, LogEntry, Status, StoredGraph, StoredName
from stencil_service.store.store import Store

NodeIds = Mapping[str, Iterable[str]]
"""By type."""

_HASH_BYTES = 16


@dataclass(frozen=True)
class Forgotten:
    salt: str = ""
    hashes: dict[str, set[str]] = field(default_factory=dict)
    """By node type."""

    def __bool__(self) -> bool:
        return any(self.hashes.values())

    def hash_of(self, node_id: str) -> str:
        return hashlib.blake2b(node_id.encode(), key=self.salt.encode(), digest_size=_HASH_BYTES).hexdigest()

    def hashes_of(self, nodes: NodeIds) -> dict[str, list[str]]:
        """As an entry of the log stores them."""
        hashes = {node_type: sorted(map(self.hash_of, ids)) for node_type, ids in nodes.items()}
        return {node_type: of_type for node_type, of_type in hashes.items() if of_type}

    def has(self, node_type: str, node_id: str) -> bool:
        of_type = self.hashes.get(node_type)
        return of_type is not None and self.hash_of(node_id) in of_type

    def rows_in(self, graph: Graph) -> Rows:
        """Those that a graph holds, for the types of which it holds any."""
        found = {}
        for node_type, nodes in graph.nodes.items():
            if self.hashes.get(node_type):
                rows = [row for row, node_id in enumerate(nodes.ids) if self.has(node_type, node_id)]
                if rows:
                    found[node_type] = np.array(rows, dtype=np.intp)
        return found

    def held_by(self, store: Store, job: Job) -> dict[str, list[str]]:
        """The ids of those that a succeeded job holds."""
        if not self:
            return {}
        graph = load_graph(store, job.graph_id, features=False, access="lazy")
        return ids_at(graph, self.rows_in(graph))


def forgotten_of(session: Session, name: str | None, *, up_to: int | None = None) -> Forgotten:
    """After all the entries that have been applied, or only those with a number `up_to` this one."""
    stored = session.get(StoredName, name) if name else None
    if stored is None:
        return Forgotten()
    concerns_nodes = LogEntry.forgets.is_not(None) | LogEntry.relists.is_not(None)
    columns = LogEntry.number, LogEntry.kind, LogEntry.forgets, LogEntry.relists
    query = select(*columns).where(
        LogEntry.name == name, concerns_nodes, LogEntry.number <= (up_to or stored.last_number)
    )
    entries = session.execute(query.order_by(LogEntry.number)).all()
    if not entries:
        return Forgotten(stored.salt)

    # A rollback does not undo a forget, unless its pin restores that very node. It does undo listing a node again.
    rolled_back = read_log(session, stored.name).rolled_back()
    forgotten_by: dict[str, dict[str, int]] = defaultdict(dict)
    for entry in entries:
        for node_type, hashes in (entry.forgets or {}).items():
            forgotten_by[node_type] |= dict.fromkeys(hashes, entry.number)
        if entry.number in rolled_back:
            continue
        for node_type, hashes in (entry.relists or {}).items():
            of_type = forgotten_by[node_type]
            for one in hashes:
                is_pin_undone = entry.kind == Kind.PIN and of_type.get(one) not in rolled_back
                if not is_pin_undone:
                    of_type.pop(one, None)
    return Forgotten(stored.salt, {node_type: set(of_type) for node_type, of_type in forgotten_by.items() if of_type})


def end_undone_restorations(session: Session, name: str) -> None:
    """Once a pin is freed and a node is forgotten again, no later rollback may count that pin as restoring it."""
    forgotten = forgotten_of(session, name).hashes
    pins = select(LogEntry).where(LogEntry.name == name, LogEntry.kind == Kind.PIN, LogEntry.relists.is_not(None))
    for pin in session.scalars(pins):
        pin.relists = {
            node_type: sorted(set(hashes) - forgotten.get(node_type, set()))
            for node_type, hashes in (pin.relists or {}).items()
        }


def ids_at(graph: Graph, rows: Rows) -> dict[str, list[str]]:
    return {node_type: list(take(graph.nodes[node_type].ids, of_type)) for node_type, of_type in rows.items()}


def warnings_without(graph: Graph, rows: Rows) -> list[str]:
    """Those of the graph's warnings that quote none of these nodes."""
    quoted = [quote(node) for ids in ids_at(graph, rows).values() for node in ids]
    return [warning for warning in graph.warnings if not any(node in warning for node in quoted)]


def record_earlier_forgets(store: Store, session: Session, name: str) -> None:
    """Of updates that an earlier release applied. Their ids are in files, which a migration cannot read."""
    unrecorded = (
        select(LogEntry, StoredGraph)
        .join(StoredGraph, StoredGraph.id == LogEntry.layer_id)
        .join(Job, Job.id == LogEntry.job_id)
        .where(LogEntry.name == name, LogEntry.kind == Kind.UPDATE, LogEntry.forgets.is_(None))
        .where(StoredGraph.removes_nodes, Job.status == Status.SUCCEEDED)
    )
    for entry, layer in session.execute(unrecorded).all():
        forgotten = Forgotten(session.get_one(StoredName, name).salt)
        entry.forgets = forgotten.hashes_of(load_update(store, layer, features=False).removal.nodes)
        # A node that the name serves has been listed again since.
        head = read_log(session, name).head_job
        if head:
            forgotten.hashes.update({node_type: set(hashes) for node_type, hashes in entry.forgets.items()})
            head_job = session.scalars(select(Job).where(Job.id == head)).one()
            entry.relists = forgotten.hashes_of(forgotten.held_by(store, head_job)) or None
