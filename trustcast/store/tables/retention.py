"""What is kept of an anonymised year."""

import sqlalchemy as sa

from trustcast.store.schema import metadata, required, year_columns

# Aggregates that were worked out from its learners before they went, such as its report.
kept_summaries = sa.Table(
    "kept_summaries",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    required("data", sa.LargeBinary),  # text, deflated
)
