"""Store how many on the lists were contacted, and trust for the contacted and the others."""

import sqlalchemy as sa
from alembic import op

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    op.create_table(
        "year_contacts",
        sa.Column("course", sa.Text(), nullable=False),
        sa.Column("year", sa.Text(), nullable=False),
        sa.Column("calls", sa.JSON(), nullable=False),
        sa.Column("fingerprint", sa.Text()),
        sa.Column("strata", sa.JSON()),
        sa.PrimaryKeyConstraint("course", "year", name="pk_year_contacts"),
    )
    op.create_table(
        "program_contacts",
        sa.Column("program", sa.Text(), nullable=False),
        sa.Column("pooled", sa.Text(), nullable=False),
        sa.Column("notes", sa.Text(), nullable=False),
        sa.Column("strata", sa.Text(), nullable=False),
        sa.Column("counted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("shown", sa.JSON(), nullable=False),
        sa.Column("unmasked", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("program", name="pk_program_contacts"),
    )
