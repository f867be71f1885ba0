"""Acknowledgements of alerts, notices that wait for a run's end, and channels in the outbox."""

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"

_ALERT = ("program", "course", "year", "model", "kind", "scope")
_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    texts = (*_ALERT, "author", "comment", "public_comment")
    op.create_table(
        "acknowledgements",
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        sa.Column("at", _TIME, nullable=False),
        sa.Column("muted_until", _TIME),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("reminded", "withdrawn")),
        sa.Column("week_number", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint(*_ALERT, name="pk_acknowledgements"),
    )
    op.create_table(
        "pending_notices",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("at", _TIME, nullable=False),
        sa.Column("stalled_at", _TIME),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in ("languages", "notice")),
        sa.PrimaryKeyConstraint("id", name="pk_pending_notices"),
    )
    for name in ("channel", "unsubscribe"):
        op.add_column("outbox", sa.Column(name, sa.Text()))
