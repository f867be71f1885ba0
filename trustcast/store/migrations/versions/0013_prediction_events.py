"""Name the outside models in each block of predictions, to know them without reading it."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("blocks", sa.Column("models", sa.Text()))
