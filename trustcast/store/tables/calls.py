"""The weekly lists of calls, who has time for how many, and advisers' learners."""

import sqlalchemy as sa

from trustcast.store.schema import UtcDateTime, metadata, required, year_columns
from trustcast.store.tables.auth import users

# A year's list for one week. It outlives a revision of that week, since people work from it.
call_lists = sa.Table(
    "call_lists",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("week", sa.Integer, primary_key=True, autoincrement=False),
    required("week_end", UtcDateTime),  # by the calendar that it was drawn under
    required("opened_at", UtcDateTime),
    sa.Column("closed_at", UtcDateTime, index=True),  # null while it is the year's current list
    required("basis", sa.Text),  # a hash of the run, tutors and capacities that it was drawn from
    required("sd", sa.Float),  # of the error that its risks share, in log-odds
    sa.Column("doubt", sa.Text),
)

calls = sa.Table(
    "calls",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("week", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("learner", sa.Text, primary_key=True, index=True),
    required("kind", sa.Text),
    sa.Column("caller", sa.Text),
    required("taken", sa.Boolean),  # the caller chose it
    required("risks", sa.JSON),  # the learner's two risks, and their reasons
)

course_capacities = sa.Table(
    "course_capacities",
    metadata,
    sa.Column("course", sa.Text, primary_key=True),
    required("calls", sa.Integer),
)

tutor_capacities = sa.Table(
    "tutor_capacities",
    metadata,
    sa.Column("email", sa.ForeignKey(users.c.email, ondelete="CASCADE"), primary_key=True),
    required("calls", sa.Integer),
)

advisees = sa.Table(
    "advisees",
    metadata,
    sa.Column("email", sa.ForeignKey(users.c.email, ondelete="CASCADE"), primary_key=True),
    sa.Column("learner", sa.Text, primary_key=True, index=True),
)
