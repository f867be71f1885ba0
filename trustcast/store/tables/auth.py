"""The tables for who may see what, and for what people do on the pages."""

from typing import Any

import sqlalchemy as sa

from trustcast.store.schema import UtcDateTime, metadata, required, serial, year_columns

# Staff. Learners need no row here: the roster says who they are.
users = sa.Table(
    "users",
    metadata,
    sa.Column("email", sa.Text, primary_key=True),  # in lower case
    sa.Column("name", sa.Text),
    required("role", sa.Text),
    sa.Column("manual_role", sa.Text),  # the role given by hand, which a source can only widen
)

# Hashes of the addresses of users who were removed by hand, so that no source adds them again.
removed_users = sa.Table("removed_users", metadata, required("digest", sa.Text, primary_key=True))

# The groups that a user teaches. An empty `year` or `group` stands for every one.
grants = sa.Table(
    "grants",
    metadata,
    sa.Column("email", sa.ForeignKey(users.c.email, ondelete="CASCADE"), primary_key=True),
    *year_columns(primary_key=True),
    sa.Column("group", sa.Text, primary_key=True),
    sa.Column("source", sa.Text, primary_key=True),  # empty where it was given by hand
)


def _pass_columns() -> list[sa.Column[Any]]:
    """A secret, known only by its hash, that stands for an address, a learner or a demo role."""
    return [
        required("digest", sa.Text, primary_key=True),
        required("made_at", UtcDateTime),
        required("expires_at", UtcDateTime, index=True),
        sa.Column("email", sa.Text, index=True),
        sa.Column("learner", sa.Text),
        sa.Column("demo_role", sa.Text),
    ]


links = sa.Table(
    "links",
    metadata,
    *_pass_columns(),
    sa.Column("client", sa.Text, index=True),  # a keyed hash of where it was asked from
)

sessions = sa.Table("sessions", metadata, *_pass_columns())

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    required("digest", sa.Text, unique=True),
    required("scopes", sa.JSON),
    required("made_at", UtcDateTime),
    sa.Column("expires_at", UtcDateTime),
)

# A learner has agreed to be shown their prediction.
consents = sa.Table(
    "consents",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("learner", sa.Text, primary_key=True),
    required("at", UtcDateTime),
)

# What a teacher or an adviser did about a learner.
notes = sa.Table(
    "notes",
    metadata,
    serial(),
    *year_columns(),
    required("learner", sa.Text, index=True),
    required("at", UtcDateTime),
    required("author", sa.Text, index=True),
    required("kind", sa.Text),
    required("text", sa.Text),
    sa.Column("follow_up", sa.Date),
    required("by_adviser", sa.Boolean, server_default=sa.false()),
    required("course_only", sa.Boolean, server_default=sa.false()),
    sa.Index(None, "course", "year", "learner"),
)
