"""Note what cannot be followed in a year's grading scheme.

The facts that are read off records now hold the scheme, so they are deleted, to be read again.
Work on which nobody was marked no longer counts, so each realised view is marked as out of date.
"""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.add_column("years", sa.Column("unsupported", sa.Text()))
    for table in ("learner_facts", "year_facts"):
        op.execute(sa.table(table).delete().where(sa.column("part") == "records"))
    version = sa.column("realised_version", sa.BigInteger())
    years = sa.table("years", version)
    op.execute(years.update().where(version.is_not(None)).values(realised_version=-1))
