"""A closed year's summaries, which outlive its learners."""

import sqlalchemy as sa

from trustcast.store.schema import metadata, required, year_columns

# Aggregates that were worked out from its learners ahead of need, such as its report.
kept_summaries = sa.Table(
    "kept_summaries",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    required("data", sa.LargeBinary),  # text, deflated
)
