"""A name owns an ordered log, and its labels. Each stored name gets the log that gives what it serves."""

import secrets
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

_STATES = {"succeeded": "applied", "failed": "failed", "cancelled": "cancelled"}


def upgrade() -> None:
    names, entries = _create_tables()
    op.add_column("jobs", sa.Column("kind", sa.Text, nullable=False, server_default="training"))
    op.add_column("jobs", sa.Column("is_waiting", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("graphs", sa.Column("origin_id", sa.Text))
    op.add_column("graphs", sa.Column("listed", sa.JSON))
    op.add_column("label_sets", sa.Column("version", sa.Text))
    op.execute("UPDATE jobs SET kind = 'extension' WHERE extends IS NOT NULL")
    op.execute("UPDATE jobs SET kind = 'update' WHERE is_update")
    op.execute(
        "UPDATE jobs SET is_waiting = true, status = 'queued', lease_ends = NULL "
        "WHERE name IS NOT NULL AND extends IS NOT NULL AND status IN ('queued', 'running')"
    )
    _set_origins()
    _write_logs(names, entries)
    op.drop_table("pins")
    op.drop_column("jobs", "is_update")
    op.drop_column("jobs", "follows")


def _create_tables() -> tuple[sa.Table, sa.Table]:
    names = op.create_table(
        "names",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("job_id", sa.Text),
        sa.Column("is_pinned", sa.Boolean, nullable=False),
        sa.Column("last_number", sa.Integer, nullable=False),
        sa.Column("head", sa.Integer),
        sa.Column("head_before_pin", sa.Integer),
        sa.Column("salt", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_names"),
    )
    entries = op.create_table(
        "log_entries",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("job_id", sa.Text),
        sa.Column("has_own_graph", sa.Boolean, nullable=False),
        sa.Column("parent", sa.Integer),
        sa.Column("replays", sa.JSON, nullable=False),
        sa.Column("passed_over", sa.JSON, nullable=False),
        sa.Column("is_deleted", sa.Boolean, nullable=False),
        sa.Column("source_id", sa.Text),
        sa.Column("layer_id", sa.Text),
        sa.Column("forgets", sa.JSON),
        sa.Column("relists", sa.JSON),
        sa.Column("counts", sa.JSON, nullable=False),
        sa.Column("label_set", sa.Text),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", "number", name="pk_log_entries"),
        sa.ForeignKeyConstraint(["name"], ["names.name"], name="fk_log_entries_name", ondelete="CASCADE"),
    )
    for column in "state", "job_id", "layer_id":
        op.create_index(f"ix_log_entries_{column}", "log_entries", [column])
    op.create_table(
        "named_labels",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("node_type", sa.Text, nullable=False),
        sa.Column("set_name", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("count", sa.Integer, nullable=False),
        sa.Column("content", sa.LargeBinary),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", "node_type", "set_name", name="pk_named_labels"),
        sa.ForeignKeyConstraint(["name"], ["names.name"], name="fk_named_labels_name", ondelete="CASCADE"),
    )
    return names, entries


def _set_origins() -> None:
    connection = op.get_bind()
    graphs = {row.id: row for row in connection.execute(sa.text("SELECT id, parent_id, upload_id FROM graphs"))}
    for graph_id, first in graphs.items():
        while first.parent_id:
            first = graphs[first.parent_id]
        values = {"id": graph_id, "origin": first.upload_id or first.id}
        connection.execute(sa.text("UPDATE graphs SET origin_id = :origin WHERE id = :id"), values)


def _write_logs(names: sa.Table, entries: sa.Table) -> None:
    connection = op.get_bind()
    pins = {pin.name: pin for pin in connection.execute(sa.text("SELECT name, job_id, follows FROM pins"))}
    all_jobs = sa.text(
        "SELECT jobs.id, jobs.number, jobs.name, jobs.kind, jobs.status, jobs.extends, jobs.graph_id, jobs.metrics, "
        "jobs.created_at, graphs.removes_nodes, graphs.parent_id, "
        "parents.id AS parent_job, parents.name AS parent_name "
        "FROM jobs JOIN graphs ON graphs.id = jobs.graph_id LEFT JOIN jobs AS parents ON parents.id = jobs.extends "
        "WHERE jobs.name IS NOT NULL ORDER BY jobs.number"
    ).columns(metrics=sa.JSON, created_at=sa.DateTime(timezone=True))
    jobs_by_name = defaultdict(list)
    for job in connection.execute(all_jobs):
        jobs_by_name[job.name].append(job)
    for name in jobs_by_name.keys() | pins.keys():
        log = _Log(name)
        for job in jobs_by_name[name]:
            log.add_job(job)
        row = log.finish(pins.get(name))
        connection.execute(sa.insert(names), row)
        for entry in log.entries:
            connection.execute(sa.insert(entries), entry)


class _Log:
    """Of one name, which served its pinned job or else its last succeeded one."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.entries: list[dict[str, Any]] = []
        self._entry_of: dict[str, int] = {}
        self._head: int | None = None
        self._head_job: Any = None
        self._is_training = False

    def add_job(self, job: Any) -> None:
        is_training = job.kind == "training"
        is_from_outside = job.parent_job is not None and job.parent_name != self._name
        state = _STATES.get(job.status, "started" if is_training else "waiting")
        entry = self._append(job.kind, state, job.id, job.created_at)
        entry["parent"] = self._entry_of.get(job.extends, self._head)
        entry["has_own_graph"] = is_training or is_from_outside
        entry["source_id"] = job.extends if is_from_outside else None
        entry["counts"] = {
            verb: {"nodes": {node_type: count for node_type, count in job.metrics[key].items() if count}}
            for verb, key in (("added", "new_nodes"), ("changed", "changed_nodes"), ("removed", "removed_nodes"))
            if job.metrics.get(key)
        }
        # Its layer is kept for a new model to catch up with, or until the ids that it forgets have been read.
        if not is_training and job.parent_id and (self._is_training or job.removes_nodes):
            entry["layer_id"] = job.graph_id
        self._is_training |= state == "started"
        self._entry_of[job.id] = entry["number"]
        if state == "applied":
            self._head = entry["number"]
            self._head_job = job

    def finish(self, pin: Any) -> dict[str, Any]:
        """Gives the name's own row."""
        row = {"name": self._name, "is_pinned": pin is not None, "salt": secrets.token_hex(), "head": self._head}
        row["job_id"] = self._head_job.id if self._head_job else None
        if pin is not None:
            entry = self._append("pin", "applied", pin.job_id, datetime.now(UTC))
            row["job_id"] = pin.job_id
            pinned = self._entry_of.get(pin.job_id)
            # Nothing has built on the pinned job yet, so the next change does.
            if pinned not in (None, self._head) and self._head_job.number <= (pin.follows or 0):
                row |= {"head": pinned, "head_before_pin": self._head}
                entry["passed_over"] = sorted(self._line(self._head) - self._line(pinned))
            elif pinned in self._line(self._head):
                after_pinned = [other for other in self.entries if other["number"] > pinned and other is not entry]
                applied = {other["number"] for other in after_pinned if other["state"] == "applied"}
                entry["passed_over"] = sorted(applied - self._line(self._head))
        return row | {"last_number": len(self.entries)}

    def _append(self, kind: str, state: str, job_id: str, created_at: datetime) -> dict[str, Any]:
        entry = {"name": self._name, "number": len(self.entries) + 1, "kind": kind, "state": state, "job_id": job_id}
        blanks = {"has_own_graph": False, "is_deleted": False, "replays": [], "passed_over": [], "counts": {}}
        self.entries.append(entry | blanks | {"created_at": created_at})
        return self.entries[-1]

    def _line(self, number: int | None) -> set[int]:
        line = set()
        while number is not None:
            line.add(number)
            number = self.entries[number - 1]["parent"]
        return line
