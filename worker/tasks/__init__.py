"""The kinds of task. Each is a module here with a function `run(store, lease)`, and an entry in `KINDS`.

The two that can use a GPU, `TRAIN` and `PREDICTOR`, also take their `Device`.

The entries stand apart from the modules because the worker's own process reads them, and must not import torch.
"""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, exists, true
from sqlalchemy.orm import aliased

from stencil_service.memory import PARSING_MEND
from stencil_service.store.models import (
    Analysis,
    Compaction,
    IndexBuild,
    Job,
    JobKind,
    Status,
    StoredForecast,
    StoredGraph,
    StoredLabelSet,
    StoredPredictor,
    Task,
)
from stencil_service.syncs.requests import is_due_sync


@dataclass(frozen=True, eq=False)
class TaskKind:
    module: str
    table: type[Task]
    rows: ColumnElement[bool]
    """Which of the table's rows are of this kind."""
    activity: str
    """What errors call it. The mends tell what to do when it runs out of memory or time."""
    memory_mend: str
    time_mend: str
    is_awaited: bool = False
    """Whether it is a step of a change, which is mostly short, and then goes before the other kinds."""

    @property
    def out_of_memory(self) -> str:
        return f"{self.activity.capitalize()} ran out of memory. {self.memory_mend}"

    @property
    def see_log(self) -> str:
        return f"The worker's log has the details, under this {self.table.noun}'s id."


TRAIN = TaskKind(
    "worker.tasks.train.task",
    Job,
    Job.kind == JobKind.TRAINING,
    activity="training",
    memory_mend="Lower config.batch_size, walks or dimensions, or use a larger worker.",
    time_mend="Lower config.steps",
)
PREDICTOR = TaskKind(
    "worker.tasks.fit_predictor",
    StoredPredictor,
    exists().where(
        StoredLabelSet.id == StoredPredictor.label_set_id,
        Job.id == StoredLabelSet.job_id,
        Job.status == Status.SUCCEEDED,  # an extension's are made while it is still queued
    ),
    activity="fitting",
    memory_mend="Give fewer labels, or use a larger worker.",
    time_mend="Give fewer labels",
)
INDEX = TaskKind(
    "worker.tasks.build_index",
    IndexBuild,
    true(),
    activity="indexing",
    memory_mend="Use a larger worker. The vectors are searched exactly meanwhile.",
    time_mend="Give the database more maintenance_work_mem",
)
_other = aliased(Compaction)
_SHORT_KINDS = (
    TaskKind(
        "worker.tasks.extend.task",
        Job,
        Job.kind != JobKind.TRAINING,
        activity="embedding",
        memory_mend="Add or change fewer nodes at once, or use a larger worker.",
        time_mend="Add or change fewer nodes at once",
        is_awaited=True,
    ),
    TaskKind(
        "worker.tasks.read_graph",
        StoredGraph,
        # The tables of a change are read in its turn, since their rows may name what those before it add.
        StoredGraph.sync_name.is_(None)
        & ~exists().where(
            Job.graph_id == StoredGraph.id, Job.is_waiting, Job.status == Status.QUEUED, Job.kind != JobKind.TRAINING
        ),
        activity="reading",
        memory_mend=PARSING_MEND,
        time_mend="Send a smaller graph",
        is_awaited=True,
    ),
    TaskKind(
        "worker.tasks.sync.task",
        StoredGraph,
        is_due_sync(),
        activity="comparing",
        memory_mend=PARSING_MEND,
        time_mend="Map fewer rows",
        is_awaited=True,
    ),
    TaskKind(
        "worker.tasks.analyses.clusters",
        Analysis,
        Analysis.method == "clusters",
        activity="clustering",
        memory_mend="Lower k, or use a larger worker.",
        time_mend="Lower k",
    ),
    TaskKind(
        "worker.tasks.analyses.map",
        Analysis,
        Analysis.method == "map",
        activity="layout",
        memory_mend="Lower size, or use a larger worker.",
        time_mend="Lower size",
    ),
    TaskKind(
        "worker.tasks.analyses.inspections",
        Analysis,
        Analysis.method.in_(["duplicates", "outliers"]),
        activity="the search",
        memory_mend="Use a larger worker.",
        time_mend="Lower limit",
    ),
    TaskKind(
        "worker.tasks.compact.task",
        Compaction,
        ~exists().where(_other.status == Status.RUNNING),
        activity="compacting",
        memory_mend="Use a larger worker.",
        time_mend="Delete the jobs that you no longer need",
    ),
    PREDICTOR,
    TaskKind(
        "worker.tasks.fit_forecast",
        StoredForecast,
        exists().where(Job.id == StoredForecast.job_id, Job.status == Status.SUCCEEDED),
        activity="fitting",
        memory_mend="Use a larger worker.",
        time_mend="Give fewer examples",
    ),
    INDEX,
)
KINDS = {kind.module: kind for kind in (TRAIN, *_SHORT_KINDS)}
