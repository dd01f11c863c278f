"""Workers say how much memory their GPU has, or why they cannot use it."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("workers", sa.Column("device_memory_bytes", sa.BigInteger))
    op.add_column("workers", sa.Column("gpu_fault", sa.Text))
