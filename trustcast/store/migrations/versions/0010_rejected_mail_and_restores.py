"""Mail that was rejected for good, and what a restore carries over."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("outbox", sa.Column("rejected_at", sa.DateTime(timezone=True)))
    op.create_table(
        "restore_losses",
        sa.Column("digest", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_restore_losses"),
    )
