"""The Moodle site that is followed, and the accounts in exported logs."""

import sqlalchemy as sa

from trustcast.store.moodle.records import CourseState, Watermark
from trustcast.store.schema import Document, UtcDateTime, metadata, required, year_columns
from trustcast.store.serialization import DocumentFormat

moodle_sync = sa.Table(
    "moodle_sync",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),  # there is one row
    required("attempted_at", UtcDateTime),
    sa.Column("succeeded_at", UtcDateTime),
    sa.Column("error", sa.Text),
)

moodle_watermarks = sa.Table(
    "moodle_watermarks",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    required("watermark", Document(DocumentFormat("Moodle watermark", Watermark))),
)

moodle_courses = sa.Table(
    "moodle_courses",
    metadata,
    sa.Column("moodle_id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("generation", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("course", sa.Text),
    sa.Column("year", sa.Text),
    required("followed", sa.Boolean),
    sa.Column("checked_at", UtcDateTime),
    sa.Column("compared_at", UtcDateTime),
    required("state", Document(DocumentFormat("Moodle course", CourseState))),
    sa.UniqueConstraint("course", "year"),
)

moodle_learners = sa.Table(
    "moodle_learners",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("user_id", sa.BigInteger, primary_key=True, autoincrement=False, index=True),
    required("learner", sa.Text, index=True),
    sa.Column("clicks_pending", sa.Boolean, index=True),  # true until their earlier clicks are read
)

# From exported logs: see `store.privacy.aliases`.
logged_accounts = sa.Table(
    "logged_accounts",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("alias", sa.Text, primary_key=True, index=True),
    sa.Column("learner", sa.Text, primary_key=True, index=True),
    required("name", sa.Text),
)
