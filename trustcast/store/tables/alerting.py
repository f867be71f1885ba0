"""What people have answered to alerts, what they are yet to be told, and tutors' e-mails."""

import sqlalchemy as sa

from trustcast.results.notices import AlertId
from trustcast.store import formats
from trustcast.store.schema import Document, UtcDateTime, metadata, required, serial

# A row lasts as long as its alert fires, whatever weeks are run again meanwhile.
acknowledgements = sa.Table(
    "acknowledgements",
    metadata,
    *[sa.Column(name, sa.Text, primary_key=True) for name in AlertId._fields],
    required("at", UtcDateTime),
    required("author", sa.Text),
    required("comment", sa.Text),
    required("public_comment", sa.Text),
    sa.Column("muted_until", UtcDateTime),
    required("reminded", sa.Boolean),
    required("withdrawn", sa.Boolean),
    required("week_number", sa.Integer),
)

# Alerts that have started or stopped, until the run is over and they go out together.
pending_notices = sa.Table(
    "pending_notices",
    metadata,
    serial(),
    required("at", UtcDateTime),
    sa.Column("stalled_at", UtcDateTime),  # when its run was first seen to make no progress
    required("languages", sa.JSON),  # by recipient
    required("notice", Document(formats.NOTICE)),
)

# A row outlives its user, whom a sync may remove and add again, so it holds no address.
# `week_end` is that of the last week that they were e-mailed about.
weekly_mails = sa.Table(
    "weekly_mails",
    metadata,
    sa.Column("address_digest", sa.Text, primary_key=True),
    required("token", sa.Text, unique=True),  # it can only stop the e-mail
    required("stopped", sa.Boolean),
    sa.Column("week_end", UtcDateTime),
)
