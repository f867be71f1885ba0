"""Events, and where they came from."""

import sqlalchemy as sa

from trustcast.store import formats
from trustcast.store.schema import Document, UtcDateTime, metadata, required, serial, year_columns

years = sa.Table(
    "years",
    metadata,
    *year_columns(primary_key=True),
    required("first_stored", UtcDateTime),
    sa.Column("last_stored", UtcDateTime),
    required("events", sa.BigInteger, default=0),
    required("version", sa.BigInteger, default=0),  # rises with every write to its blocks
    required("rewritten", sa.BigInteger, default=0),  # the version that last changed old blocks
    required("records_version", sa.BigInteger, default=0),  # ... that last changed its records
    required("clicks_version", sa.BigInteger, server_default="0"),  # ... from before `closes_at`
    sa.Column("changed_from", UtcDateTime),  # the earliest event written since runs last looked
    required("sealed", sa.Boolean, default=False),  # its ids are dropped, so it takes no events
    sa.Column("anonymised_at", UtcDateTime),  # it is then sealed too
    # The scheduler reads the rest off the records. `details` is null while the course is unknown.
    required("summary_version", sa.BigInteger, default=-1),
    sa.Column("summary_expires_at", UtcDateTime),  # when a dated event next changes the roster
    sa.Column("details", sa.JSON(none_as_null=True)),
    sa.Column("weeks", sa.Integer),
    sa.Column("learners", sa.Integer),
    sa.Column("starts_at", UtcDateTime),
    sa.Column("ends_at", UtcDateTime),
    sa.Column("closes_at", UtcDateTime),
    sa.Column("history", sa.Boolean),  # it was over when first stored
    sa.Column("missing", sa.Text),  # what its events lack, in words
    sa.Column("unsupported", sa.Text),  # what cannot be followed in its grading scheme, in words
    sa.Column("realised_version", sa.BigInteger),  # the records that the realised view is from
    sa.Column("realised_state", Document(formats.REALISED_STATE)),
)

# Events, appended a batch at a time. `part` is clicks or records. A duplicate is a row that does
# not count, because another with its id does; an undo may make it count.
blocks = sa.Table(
    "blocks",
    metadata,
    serial(),
    *year_columns(),
    required("version", sa.BigInteger),
    required("part", sa.Text),
    sa.Column("import_id", sa.BigInteger, index=True),
    required("size", sa.Integer),
    required("active", sa.Integer),  # the rows that count
    sa.Column("duplicates", sa.LargeBinary),  # a bitmap of the others; null if it is all or none
    sa.Column("models", sa.Text),  # of a block of predictions: their names, one to a line
    required("key_bytes", sa.LargeBinary),
    required("data", sa.LargeBinary),
    sa.Index(None, "course", "year", "version"),
)

imports = sa.Table(
    "imports",
    metadata,
    serial(),
    required("at", UtcDateTime),
    required("sources", sa.Text),
    required("stored", sa.BigInteger, default=0),
    sa.Column("undone_at", UtcDateTime),
)

# One write of a standing import to a year. `repeats` is a bitmap over the year's imported rows.
import_offers = sa.Table(
    "import_offers",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("version", sa.BigInteger, primary_key=True, autoincrement=False),
    required("import_id", sa.BigInteger, index=True),
    required("repeats", sa.LargeBinary),
)

offsets = sa.Table(
    "offsets",
    metadata,
    sa.Column("topic", sa.Text, primary_key=True),
    sa.Column("partition", sa.Integer, primary_key=True, autoincrement=False),
    required("position", sa.BigInteger),
    required("end_offset", sa.BigInteger),
    required("lost", sa.BigInteger, default=0),  # deleted by the broker before they were read
    sa.Column("topic_id", sa.Text),
    required("followed", sa.Boolean, server_default=sa.true()),  # false once gone or left
)

quarantine = sa.Table(
    "quarantine",
    metadata,
    serial(),
    required("at", UtcDateTime, index=True),
    required("place", sa.Text),
    required("reason", sa.Text),
    required("payload", sa.LargeBinary),
    sa.Column("import_id", sa.BigInteger),
)

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    required("total", sa.BigInteger),
)

erased = sa.Table("erased", metadata, sa.Column("digest", sa.Text, primary_key=True))

# Who is enrolled, as of the year's last summary.
roster = sa.Table(
    "roster",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("learner", sa.Text, primary_key=True, index=True),
    sa.Column("name", sa.Text),
    sa.Column("email", sa.Text, index=True),  # in lower case
    sa.Column("group", sa.Text),
    required("withdrawn", sa.Boolean),
)
