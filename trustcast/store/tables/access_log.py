"""The access log. Learners' ids stand only in `access_lists`."""

import sqlalchemy as sa

from trustcast.store.schema import UtcDateTime, metadata, required

access_log = sa.Table(
    "access_log",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # unique across stores, so that logs can be merged
    required("at", UtcDateTime),
    sa.Column("user", sa.Text, index=True),  # null for a learner, who is then the one listed
    required("role", sa.Text),
    required("action", sa.Text),
    required("what", sa.Text),
    sa.Column("course", sa.Text),
    sa.Column("year", sa.Text),
    sa.Column("account", sa.Text, index=True),  # whose access was changed
    sa.Column("learners", sa.Integer),  # how many there were at the time
    sa.Column("list_id", sa.Text, index=True),
    sa.Index(None, "at", "id"),
)

# A set of learners' ids, stored once however many entries are about it.
access_lists = sa.Table(
    "access_lists",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("course", sa.Text),
    sa.Column("year", sa.Text),
    required("size", sa.Integer),
    required("digest", sa.Text, index=True),
    required("data", sa.LargeBinary),  # a sorted JSON array, deflated
    sa.Index(None, "course", "year"),
)

# Entries that are yet to be filed in the two tables above. SQLite has them in a file of its own.
access_inbox = sa.Table(
    "access_inbox",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("entry", sa.LargeBinary),
)
