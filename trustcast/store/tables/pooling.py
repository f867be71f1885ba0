"""Programs: what is pooled for them, and what comes of it."""

import sqlalchemy as sa

from trustcast.results.programs import PROGRAM_VALUES
from trustcast.store import formats
from trustcast.store.schema import Document, UtcDateTime, metadata, required, year_columns
from trustcast.suppression import PROGRAM_FLAGS

# A cache of each year's published tallies, good while `fingerprint` is that of its runs.
# `inherited_weeks` were published before the store had programs.
course_tallies = sa.Table(
    "course_tallies",
    metadata,
    *year_columns(primary_key=True),
    required("inherited_weeks", sa.Integer, default=0),
    sa.Column("fingerprint", sa.Text),
    sa.Column("data", sa.LargeBinary),
)

# `digest` is a hash of all that the programs were pooled from, and the same in every row.
programs = sa.Table(
    "programs",
    metadata,
    sa.Column("program", sa.Text, primary_key=True),
    required("digest", sa.Text),
    sa.Column("week", sa.Date),
    required("judged_week", sa.Date),
    required("result", Document(formats.PROGRAM_RESULT)),
    required("announced", sa.Boolean),  # its alert has said more than its courses' own
)

program_trust = sa.Table(
    "program_trust",
    metadata,
    sa.Column("program", sa.Text, primary_key=True),
    sa.Column("week", sa.Date, primary_key=True),
    sa.Column("view", sa.Text, primary_key=True),
    sa.Column("scope", sa.Text, primary_key=True),
    required("position", sa.Integer),
    required("courses", sa.Integer),
    *[sa.Column(name, sa.Float) for name in PROGRAM_VALUES],
    *[required(flag, sa.Boolean) for flag in PROGRAM_FLAGS],
)

# Who was last told that a program's alert fires.
program_notices = sa.Table(
    "program_notices",
    metadata,
    sa.Column("program", sa.Text, primary_key=True),
    sa.Column("recipient", sa.Text, primary_key=True),
)

# A year's counts of calls, and its tallies of the contacted. They name nobody, and outlive its
# anonymisation. `strata` is good while `fingerprint` is that of its runs and contacts.
year_contacts = sa.Table(
    "year_contacts",
    metadata,
    *year_columns(primary_key=True),
    required("calls", sa.JSON),
    sa.Column("fingerprint", sa.Text),
    sa.Column("strata", Document(formats.STRATUM_SUMS)),
)

# The three hashes and the time are the same in every row.
program_contacts = sa.Table(
    "program_contacts",
    metadata,
    sa.Column("program", sa.Text, primary_key=True),
    *[required(name, sa.Text) for name in ("pooled", "notes", "strata")],
    required("counted_at", UtcDateTime),
    *[required(name, Document(formats.PROGRAM_CONTACTS)) for name in ("shown", "unmasked")],
)
