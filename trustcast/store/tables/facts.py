"""What the pages read, worked out from events and runs by `jobs.facts`.

All of it can be worked out again. To change a format, add a migration that empties both tables.
"""

import sqlalchemy as sa

from trustcast.store.schema import metadata, required, year_columns

# `part` is records, visits or predictions. `progress` says how much of the source has been read.
year_facts = sa.Table(
    "year_facts",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("part", sa.Text, primary_key=True),
    required("progress", sa.JSON),
    required("data", sa.JSON),
)

learner_facts = sa.Table(
    "learner_facts",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("part", sa.Text, primary_key=True),
    sa.Column("learner", sa.Text, primary_key=True, index=True),
    required("data", sa.JSON),
)
