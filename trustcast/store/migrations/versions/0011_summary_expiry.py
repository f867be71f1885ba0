"""Note when a dated event next changes a year's roster.

Existing rosters applied such events at once, so each year's summary has already expired.
"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("years", sa.Column("summary_expires_at", sa.DateTime(timezone=True)))
    op.execute("UPDATE years SET summary_expires_at = first_stored WHERE events > 0")
