"""A graph may be the upload of a sync."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("graphs", sa.Column("sync_name", sa.Text))
    op.add_column("graphs", sa.Column("sync", sa.JSON(none_as_null=True)))
