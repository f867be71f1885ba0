"""Know a topic by its id, and which partitions are still followed."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("offsets", sa.Column("topic_id", sa.Text()))
    op.add_column(
        "offsets", sa.Column("followed", sa.Boolean(), nullable=False, server_default=sa.true())
    )
