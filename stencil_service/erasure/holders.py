"""Finds the jobs and graphs that hold some nodes, by reading the ids in the graphs' files.

Only one data set is searched: the jobs of a name, and all that descends from the same uploads as they do.
"""

from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from stencil_core import Graph
from stencil_core.graph.columns import rows_of
from stencil_service.errors import ConflictError
from stencil_service.store.graphs import file_key, load_update
from stencil_service.store.models import UNFINISHED, Job, JobKind, Status, StoredGraph
from stencil_service.store.store import Store

_TRIES = 4


@dataclass(frozen=True)
class Subject:
    """The nodes to be erased, and from what."""

    name: str | None
    job_id: str
    """The job that was asked. Without a name, it is the one that is to stay."""
    node_type: str
    ids: frozenset[str]


@dataclass(frozen=True)
class Traces:
    """Which of the ids one graph's own file has."""

    listed: frozenset[str] = frozenset()
    """As nodes."""
    removed: frozenset[str] = frozenset()
    """As nodes to remove, whether they are forgotten or their rows have gone."""
    unlinked: frozenset[str] = frozenset()
    """As the ends of edges to remove."""

    @property
    def ids(self) -> frozenset[str]:
        return self.listed | self.removed | self.unlinked


@dataclass
class Holdings:
    """A data set's jobs, oldest first, and its graphs by id, with what each has of the nodes."""

    jobs: list[Job]
    graphs: dict[str, StoredGraph]
    traces: dict[str, Traces] = field(default_factory=dict)

    def held_by_graph(self, graph_id: str | None) -> frozenset[str]:
        """The nodes that it has, once all its layers are applied."""
        layers = []
        while graph_id:
            layers.append(self.traces[graph_id])
            graph_id = self.graphs[graph_id].parent_id
        held: frozenset[str] = frozenset()
        for layer in reversed(layers):
            held = (held - layer.removed) | layer.listed
        return held

    def held_by_job(self, job: Job) -> frozenset[str]:
        if job.status == Status.SUCCEEDED or job.kind == JobKind.TRAINING:
            return self.held_by_graph(job.graph_id)
        # Its layer has not been applied, so no compaction frees it or the graph that it was to change.
        return self.traces[job.graph_id].ids | self.held_by_graph(self.graphs[job.graph_id].parent_id)

    @property
    def holders(self) -> list[Job]:
        return [job for job in self.jobs if self.held_by_job(job)]

    @property
    def uploads(self) -> list[StoredGraph]:
        """Those that are kept, and hold any of the nodes."""
        return [graph for graph in self.graphs.values() if graph.standalone and self.traces[graph.id].listed]

    @property
    def awaited(self) -> list[Job]:
        """The unfinished jobs that hold the nodes, need a job that does, or may turn out to."""
        holder_ids = {job.id for job in self.holders}
        awaited = []
        for job in self.jobs:
            is_unread = self.graphs[job.graph_id].status in UNFINISHED
            is_involved = bool(holder_ids & {job.id, job.extends, job.start_from})
            if is_unread or (is_involved and job.status in UNFINISHED):
                awaited.append(job)
        return awaited

    @property
    def unread_syncs(self) -> list[StoredGraph]:
        """Each keeps a whole source, which may have the nodes, until it has been compared."""
        return [graph for graph in self.graphs.values() if graph.sync_name and graph.status in UNFINISHED]

    @property
    def found(self) -> frozenset[str]:
        """The ids that any file has."""
        return frozenset().union(*(traces.ids for traces in self.traces.values()))


# A file is missing if a compaction has taken it away since the rows were read.
@retry(retry=retry_if_exception_type(ConflictError), stop=stop_after_attempt(_TRIES), reraise=True)
def find_holdings(store: Store, subject: Subject) -> Holdings:
    with store.database.snapshot() as session:
        is_related = StoredGraph.origin_id.in_(_origins(session, subject))
        jobs = session.scalars(select(Job).join(StoredGraph).where(is_related).order_by(Job.number)).all()
        # A sync descends from no upload until it has found a difference, so only its name leads to it.
        names = {job.name for job in jobs if job.name}
        is_lone_sync = StoredGraph.sync_name.in_(names) & (StoredGraph.status != Status.SUCCEEDED)
        graphs = session.scalars(select(StoredGraph).where(is_related | is_lone_sync)).all()
    traces = {graph.id: _read_traces(store, graph, subject) for graph in graphs}
    return Holdings(list(jobs), {graph.id: graph for graph in graphs}, traces)


def _origins(session: Session, subject: Subject) -> set[str | None]:
    is_own = Job.name == subject.name if subject.name else Job.id == subject.job_id
    origins = set(session.scalars(select(StoredGraph.origin_id).join(Job).where(is_own)))
    # An upload that has yet to lose the nodes still counts, though the jobs that led to it have been deleted.
    for upload in session.scalars(
        select(StoredGraph).where(StoredGraph.standalone, StoredGraph.forgotten.is_not(None))
    ):
        if subject.ids.intersection((upload.forgotten or {}).get(subject.node_type, ())):
            origins.add(upload.origin_id)
    return origins


def _read_traces(store: Store, stored: StoredGraph, subject: Subject) -> Traces:
    if stored.status != Status.SUCCEEDED:  # it is still to be read, or a cleanup removes its files
        return Traces()
    if not stored.is_update:
        with store.artifacts.open(file_key(stored)) as file:
            return Traces(listed=_listed_in(Graph.load(file, features=False, access="lazy"), subject))

    update = load_update(store, stored, features=False)
    ends: list[str] = []
    for edges in update.removal.edges:
        if edges.edge_type.source_type == subject.node_type:
            ends += edges.source
        if edges.edge_type.target_type == subject.node_type:
            ends += edges.target or []
    return Traces(
        listed=_listed_in(update.graph, subject),
        removed=subject.ids.intersection(update.removal.all_nodes.get(subject.node_type, ())),
        unlinked=subject.ids.intersection(ends),
    )


def _listed_in(graph: Graph, subject: Subject) -> frozenset[str]:
    nodes = graph.nodes.get(subject.node_type)
    return frozenset(rows_of(nodes.ids, subject.ids)) if nodes else frozenset()
