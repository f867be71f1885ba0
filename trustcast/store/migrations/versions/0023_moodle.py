"""Store how far Moodle has been read, and which year and learner each of its ids is."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.create_table(
        "moodle_sync",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("attempted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("succeeded_at", sa.DateTime(timezone=True)),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_moodle_sync"),
    )
    op.create_table(
        "moodle_watermarks",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("watermark", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_moodle_watermarks"),
    )
    op.create_table(
        "moodle_courses",
        sa.Column("moodle_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("generation", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("course", sa.Text()),
        sa.Column("year", sa.Text()),
        sa.Column("followed", sa.Boolean(), nullable=False),
        sa.Column("checked_at", sa.DateTime(timezone=True)),
        sa.Column("compared_at", sa.DateTime(timezone=True)),
        sa.Column("state", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("moodle_id", "generation", name="pk_moodle_courses"),
        sa.UniqueConstraint("course", "year", name="uq_moodle_courses_course_year"),
    )
    op.create_table(
        "moodle_learners",
        sa.Column("course", sa.Text(), nullable=False),
        sa.Column("year", sa.Text(), nullable=False),
        sa.Column("user_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("learner", sa.Text(), nullable=False),
        sa.Column("clicks_pending", sa.Boolean()),
        sa.PrimaryKeyConstraint("course", "year", "user_id", name="pk_moodle_learners"),
    )
    for column in ("user_id", "learner", "clicks_pending"):
        op.create_index(f"ix_moodle_learners_{column}", "moodle_learners", [column])
