"""Mark the years that are anonymised, and store the summaries that are kept of them."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.add_column("years", sa.Column("anonymised_at", sa.DateTime(timezone=True)))
    op.create_table(
        "kept_summaries",
        sa.Column("course", sa.Text(), nullable=False),
        sa.Column("year", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("course", "year", "name", name="pk_kept_summaries"),
    )
