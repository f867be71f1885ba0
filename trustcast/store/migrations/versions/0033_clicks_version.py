"""Tell clicks that runs read from those that come after a year has closed."""

import sqlalchemy as sa
from alembic import op

revision = "0033"
down_revision = "0032"


def upgrade() -> None:
    column = sa.Column("clicks_version", sa.BigInteger(), nullable=False, server_default="0")
    op.add_column("years", column)
