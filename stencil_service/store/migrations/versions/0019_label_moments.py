"""Labels keep the moment at which they were given. Those that are stored already are of their job's present."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("label_sets", sa.Column("earlier", sa.LargeBinary))
    op.add_column("named_labels", sa.Column("moments", sa.LargeBinary))
    op.add_column("predictors", sa.Column("explainer", sa.LargeBinary))
