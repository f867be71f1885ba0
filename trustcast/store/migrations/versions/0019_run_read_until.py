"""Note when the last record that a run read had arrived.

For existing runs that is not known, so the time at which they finished stands for it.
"""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("runs", sa.Column("read_until", sa.DateTime(timezone=True)))
    op.execute("UPDATE runs SET read_until = finished_at")
