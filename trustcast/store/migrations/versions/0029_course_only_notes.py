"""Keep the notes that were written before there were advisers to their course's teachers."""

import sqlalchemy as sa
from alembic import op

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    op.add_column(
        "notes", sa.Column("course_only", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    notes = sa.table("notes", sa.column("course_only"), sa.column("by_adviser", sa.Boolean()))
    op.execute(notes.update().where(~notes.c.by_adviser).values(course_only=sa.true()))
