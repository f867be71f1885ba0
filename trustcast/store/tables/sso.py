"""The tables for single sign-on, and for launches from a learning platform."""

import sqlalchemy as sa

from trustcast.store.schema import UtcDateTime, metadata, required, year_columns

# A browser that was sent to a provider or a platform, and has yet to come back.
sign_in_attempts = sa.Table(
    "sign_in_attempts",
    metadata,
    required("digest", sa.Text, primary_key=True),  # of its `state`
    required("expires_at", UtcDateTime, index=True),
    required("step", sa.Text),
    required("sealed", sa.Text),
)

# Not a foreign key: the identity of a user who was removed by hand is kept, to refuse it.
staff_identities = sa.Table(
    "staff_identities",
    metadata,
    required("issuer", sa.Text, primary_key=True),
    required("subject", sa.Text, primary_key=True),
    required("email", sa.Text),
    sa.UniqueConstraint("email", "issuer"),
)

learner_identities = sa.Table(
    "learner_identities",
    metadata,
    required("learner", sa.Text, primary_key=True),
    required("issuer", sa.Text, primary_key=True),
    required("subject", sa.Text, index=True),
)

# The year that each course of a platform opens.
platform_courses = sa.Table(
    "platform_courses",
    metadata,
    required("issuer", sa.Text, primary_key=True),
    required("client_id", sa.Text, primary_key=True),
    required("platform_course", sa.Text, primary_key=True),
    *year_columns(),
)

# Sessions for one year each. A browser's launches share one secret.
launches = sa.Table(
    "launches",
    metadata,
    required("digest", sa.Text, primary_key=True),
    *year_columns(primary_key=True),
    required("expires_at", UtcDateTime, index=True),
    required("platform", sa.Text),
    required("subject", sa.Text),
    required("role", sa.Text),
    sa.Column("name", sa.Text),
    sa.Column("email", sa.Text),
    sa.Column("learner", sa.Text),
)
