"""Label sets may answer questions about the future."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    required = {"id": sa.Text, "node_type": sa.Text, "set_name": sa.Text, "kind": sa.Text, "job_id": sa.Text}
    required |= {"status": sa.Text}
    op.create_table(
        "forecasts",
        *(sa.Column(name, kind, nullable=False) for name, kind in required.items()),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("question", "result", "progress")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("attempt", "failed_attempts")),
        *(sa.Column(name, sa.Text) for name in ("name", "owner_job_id", "error", "worker_id")),
        *(sa.Column(name, sa.LargeBinary) for name in ("examples", "model")),
        *(sa.Column(name, sa.DateTime(timezone=True)) for name in ("started_at", "finished_at")),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("lease_ends", sa.Double),
        sa.Column("not_before", sa.Double, nullable=False, server_default="0"),
        sa.PrimaryKeyConstraint("id", name="pk_forecasts"),
        sa.ForeignKeyConstraint(["name"], ["names.name"], name="fk_forecasts_name", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["owner_job_id"], ["jobs.id"], name="fk_forecasts_owner_job_id", ondelete="CASCADE"),
    )
    for column in "status", "name", "owner_job_id":
        op.create_index(f"ix_forecasts_{column}", "forecasts", [column])
