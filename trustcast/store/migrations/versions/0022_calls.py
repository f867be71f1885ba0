"""Store the weekly lists of calls, capacities, advisers' learners, and dates to follow up."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def _of_week() -> list[sa.Column[str] | sa.Column[int]]:
    return [
        sa.Column("course", sa.Text(), nullable=False),
        sa.Column("year", sa.Text(), nullable=False),
        sa.Column("week", sa.Integer(), nullable=False, autoincrement=False),
    ]


def _of_user(table: str) -> list[sa.Column[str] | sa.ForeignKeyConstraint]:
    return [
        sa.Column("email", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["email"], ["users.email"], name=f"fk_{table}_email", ondelete="CASCADE"
        ),
    ]


def upgrade() -> None:
    op.create_table(
        "call_lists",
        *_of_week(),
        sa.Column("week_end", sa.DateTime(timezone=True), nullable=False),
        sa.Column("opened_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("closed_at", sa.DateTime(timezone=True)),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("sd", sa.Float(), nullable=False),
        sa.Column("doubt", sa.Text()),
        sa.PrimaryKeyConstraint("course", "year", "week", name="pk_call_lists"),
    )
    op.create_index("ix_call_lists_closed_at", "call_lists", ["closed_at"])
    op.create_table(
        "calls",
        *_of_week(),
        sa.Column("learner", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("caller", sa.Text()),
        sa.Column("taken", sa.Boolean(), nullable=False),
        sa.Column("risks", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("course", "year", "week", "learner", name="pk_calls"),
    )
    op.create_index("ix_calls_learner", "calls", ["learner"])
    op.create_table(
        "course_capacities",
        sa.Column("course", sa.Text(), nullable=False),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("course", name="pk_course_capacities"),
    )
    op.create_table(
        "tutor_capacities",
        *_of_user("tutor_capacities"),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("email", name="pk_tutor_capacities"),
    )
    op.create_table(
        "advisees",
        *_of_user("advisees"),
        sa.Column("learner", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("email", "learner", name="pk_advisees"),
    )
    op.create_index("ix_advisees_learner", "advisees", ["learner"])
    op.add_column("notes", sa.Column("follow_up", sa.Date()))
    op.add_column(
        "notes", sa.Column("by_adviser", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index("ix_notes_learner", "notes", ["learner"])
