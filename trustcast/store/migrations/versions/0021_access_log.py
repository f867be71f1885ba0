"""Store the access log."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.create_table(
        "access_log",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("user", sa.Text()),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("what", sa.Text(), nullable=False),
        sa.Column("course", sa.Text()),
        sa.Column("year", sa.Text()),
        sa.Column("account", sa.Text()),
        sa.Column("learners", sa.Integer()),
        sa.Column("list_id", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_access_log"),
    )
    for columns in (["user"], ["account"], ["list_id"], ["at", "id"]):
        op.create_index(f"ix_access_log_{'_'.join(columns)}", "access_log", columns)
    op.create_table(
        "access_lists",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("course", sa.Text()),
        sa.Column("year", sa.Text()),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_access_lists"),
    )
    op.create_index("ix_access_lists_digest", "access_lists", ["digest"])
    op.create_table(
        "access_inbox",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("entry", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_access_inbox"),
    )
