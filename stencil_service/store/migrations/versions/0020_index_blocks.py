"""Postgres keeps product codes of a large segment's vectors, beside their HNSW index."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.create_table(
        "index_blocks",
        sa.Column("segment_id", sa.Integer, nullable=False),
        sa.Column("block", sa.Integer, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("segment_id", "block", name="pk_index_blocks"),
        sa.ForeignKeyConstraint(["segment_id"], ["segments.id"], "fk_index_blocks_segment_id", ondelete="CASCADE"),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("DELETE FROM indexes")  # so that workers take each again. They keep an HNSW index that is there
