"""Whose each account in an exported log is."""

import sqlalchemy as sa
from alembic import op

revision = "0030"
down_revision = "0029"


def upgrade() -> None:
    key = ("course", "year", "alias", "learner")
    op.create_table(
        "logged_accounts",
        *(sa.Column(name, sa.Text(), nullable=False) for name in (*key, "name")),
        sa.PrimaryKeyConstraint(*key, name="pk_logged_accounts"),
    )
    for column in ("alias", "learner"):
        op.create_index(f"ix_logged_accounts_{column}", "logged_accounts", [column])
