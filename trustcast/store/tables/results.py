"""Weekly runs, and what they publish."""

import sqlalchemy as sa

from trustcast.results import TRUST_GUIDES, TRUST_VALUES
from trustcast.results.risks import RISK_TOTALS, RISK_VALUES
from trustcast.store import formats
from trustcast.store.schema import Document, UtcDateTime, metadata, required, serial, year_columns
from trustcast.suppression import FLAGS, RISK_FLAGS

# `state` is waiting, running, failed, no_feed, skipped or published; `origin` is
# service or replay. `held_until` ends a lease, in Unix seconds on the machine's own clock. Week 0
# is a revision yet to be done. This table and those of its results hold each week's latest version.
runs = sa.Table(
    "runs",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("week", sa.Integer, primary_key=True, autoincrement=False),
    required("origin", sa.Text, default="service"),
    required("state", sa.Text, index=True),
    required("due_at", UtcDateTime),
    sa.Column("end_offsets", sa.JSON(none_as_null=True)),
    sa.Column("held_until", sa.Float),
    sa.Column("wait_until", UtcDateTime),
    sa.Column("blocked_on", sa.Text),
    sa.Column("error", sa.Text),
    sa.Column("details", sa.JSON(none_as_null=True)),
    sa.Column("caught_up", sa.Boolean),
    sa.Column("finished_at", UtcDateTime),
    sa.Column("read_until", UtcDateTime),  # records that arrived later are not in the run
    sa.Column("seconds", sa.Float),
    sa.Column("training", Document(formats.TRAINING)),
    sa.Column("shown_counts", Document(formats.SHOWN_COUNTS)),
    sa.Column("judged_week", sa.Integer),
    sa.Column("run_state", Document(formats.RUN_STATE)),
    sa.Column("firing", Document(formats.FIRING)),  # the alerts that fire, as this run worded them
)

# A run's tables with a row for each learner: `predictions` and its memory. Week 0 has `outcomes`.
run_artifacts = sa.Table(
    "run_artifacts",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("week", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, primary_key=True),
    required("data", sa.LargeBinary),
)

trust = sa.Table(
    "trust",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("view", sa.Text, primary_key=True),
    sa.Column("as_of_week", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("week", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("scope", sa.Text, primary_key=True),
    required("position", sa.Integer),  # the scope's place: overall, global, then best class first
    *[sa.Column(name, sa.Float) for name in (*TRUST_VALUES, *TRUST_GUIDES)],
    *[required(flag, sa.Boolean, server_default=sa.true()) for flag in FLAGS],
)

# `run_week` is that of the run that published the row, or 0 for the year's closing.
risk_trust = sa.Table(
    "risk_trust",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("run_week", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("scope", sa.Text, primary_key=True),
    sa.Column("week", sa.Integer, primary_key=True, autoincrement=False),
    required("as_of_week", sa.Integer),
    required("view", sa.Text),
    *[sa.Column(name, sa.Float) for name in (*RISK_VALUES, *RISK_TOTALS)],
    *[required(flag, sa.Boolean) for flag in ("by_result", *RISK_FLAGS)],
)

# How many learners were predicted in each class, by tenth of the prediction's trust (0 to 9).
headcounts = sa.Table(
    "headcounts",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("week", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("predicted", sa.Text, primary_key=True),
    sa.Column("tenth", sa.Integer, primary_key=True, autoincrement=False),
    required("learners", sa.Integer),
)

alerts = sa.Table(
    "alerts",
    metadata,
    serial(),
    *year_columns(),
    required("week", sa.Integer),
    required("kind", sa.Text),
    required("scope", sa.Text),
    required("state", sa.Text),
    required("message", sa.Text),
    required("facts", Document(formats.ALERT_FACTS)),
    sa.Index(None, "course", "year"),
)

# The version of each year's events that a published week read: its own, and those it learnt from.
run_sources = sa.Table(
    "run_sources",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("week", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("source_course", sa.Text, primary_key=True),
    sa.Column("source_year", sa.Text, primary_key=True),
    required("version", sa.BigInteger),
    sa.Index(None, "source_course", "source_year"),
)

# A request to run weeks again. The columns after `requested_at` are set once it is done.
revisions = sa.Table(
    "revisions",
    metadata,
    serial(),
    *year_columns(),
    required("cause", sa.Text),
    required("first_week", sa.Integer),
    required("feeds", sa.JSON),
    required("requested_at", UtcDateTime),
    sa.Column("published_at", UtcDateTime),
    sa.Column("last_week", sa.Integer),
    sa.Column("withdrawn_from", sa.Integer),
    sa.Column("last_frozen", sa.Integer),
    sa.Index(None, "course", "year"),
)

# The `run_artifacts` of predictions that a revision replaced or withdrew.
superseded_predictions = sa.Table(
    "superseded_predictions",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("week", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
    required("name", sa.Text),
    required("data", sa.LargeBinary),
)

notified_alerts = sa.Table(
    "notified_alerts",
    metadata,
    serial(),
    *year_columns(),
    required("kind", sa.Text),
    required("scope", sa.Text),
    sa.UniqueConstraint("course", "year", "kind", "scope"),
)

# Every model's run and trust, in a year to which a school's own models send predictions.
model_runs = sa.Table(
    "model_runs",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("week", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("model", sa.Text, primary_key=True),
    required("run", Document(formats.MODEL_RUN)),
)

model_trust = sa.Table(
    "model_trust",
    metadata,
    *year_columns(primary_key=True),
    sa.Column("view", sa.Text, primary_key=True),
    sa.Column("as_of_week", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("week", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("scope", sa.Text, primary_key=True),
    required("position", sa.Integer),  # the row's place among those that were published with it
    *[sa.Column(name, sa.Float) for name in TRUST_VALUES],
    required("level_withheld", sa.Boolean),
    required("accuracy_withheld", sa.Boolean),
)
