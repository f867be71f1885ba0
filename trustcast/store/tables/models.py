"""What spares a weekly run some work. Any row can be deleted at any time."""

import sqlalchemy as sa

from trustcast.store.schema import UtcDateTime, metadata, required, year_columns

# A row holds parameters only.
fits = sa.Table(
    "fits",
    metadata,
    *year_columns(primary_key=True),
    required("key", sa.Text),  # a hash of the data and the code that it was trained with
    required("saved_at", UtcDateTime, index=True),
    required("data", sa.LargeBinary),
)

# Past years as they stood on a day. They hold learners, and go whenever a year is rewritten.
snapshots = sa.Table(
    "snapshots",
    metadata,
    *year_columns(primary_key=True),
    required("day", sa.Float, primary_key=True),
    required("key", sa.Text),  # a hash of the year's version, its settings and the code
    required("data", sa.LargeBinary),
)
