"""Saved fits. A row holds parameters only, and can be deleted at any time."""

import sqlalchemy as sa

from trustcast.store.schema import UtcDateTime, metadata, required, year_columns

fits = sa.Table(
    "fits",
    metadata,
    *year_columns(primary_key=True),
    required("key", sa.Text),  # a hash of the data and the code that it was trained with
    required("saved_at", UtcDateTime),
    required("data", sa.JSON),
)
