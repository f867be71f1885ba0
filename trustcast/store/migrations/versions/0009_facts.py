"""Tables for the facts that pages show. They start empty, and the scheduler fills them."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def _keys(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, primary_key=True) for name in names]


def upgrade() -> None:
    op.create_table(
        "year_facts",
        *_keys("course", "year", "part"),
        sa.Column("progress", sa.JSON, nullable=False),
        sa.Column("data", sa.JSON, nullable=False),
    )
    op.create_table(
        "learner_facts",
        *_keys("course", "year", "part", "learner"),
        sa.Column("data", sa.JSON, nullable=False),
    )
    op.create_index("ix_learner_facts_learner", "learner_facts", ["learner"])
