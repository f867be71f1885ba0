"""The tables of trust studies. A change needs a migration."""

import sqlalchemy as sa

from trustcast.store.schema import UtcDateTime, metadata, required, serial, year_columns

_OPEN = sa.text("closed_at IS NULL")

studies = sa.Table(
    "studies",
    metadata,
    serial(),
    *year_columns(),
    required("started_at", UtcDateTime),
    sa.Column("closed_at", UtcDateTime),
    required("explanations", sa.JSON),
    required("wording", sa.JSON),  # the questionnaires as they were at the start
    required("note", sa.Text),  # from the school, for the consent screen
    required("simulated", sa.Boolean, default=False),
    sa.Index(None, "course", "year", unique=True, sqlite_where=_OPEN, postgresql_where=_OPEN),
)

# A row is a learner's consent. Every screen shows them the prediction of the same `week`.
participants = sa.Table(
    "study_participants",
    metadata,
    sa.Column("study", sa.ForeignKey(studies.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("learner", sa.Text, primary_key=True, index=True),
    *year_columns(),
    required("pseudonym", sa.Text),
    required("consented_at", UtcDateTime),
    required("screens", sa.JSON),  # in their own order
    required("week", sa.Integer),
    sa.Column("group", sa.Text),
    required("predicted", sa.Text),
    required("computed_trust", sa.Float),
    sa.Column("draft", sa.JSON(none_as_null=True)),  # a screen that they stopped part-way through
)

answers = sa.Table(
    "study_answers",
    metadata,
    serial(),
    required("study", sa.ForeignKey(studies.c.id, ondelete="CASCADE")),
    required("learner", sa.Text, index=True),
    *year_columns(),
    required("screen", sa.Text),
    required("position", sa.Integer),  # the screen's place in the learner's order, from 1
    required("seconds", sa.Float),
    required("given", sa.JSON),  # a number or null for each statement
    sa.Index(None, "study", "learner"),
)
