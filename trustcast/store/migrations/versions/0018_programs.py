"""Store the programs' trust, and give Grafana a view of it."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

_FLAGS = {
    "total_withheld": ("learners",),
    "predicted_withheld": ("predicted",),
    "count_withheld": ("n", "n_low", "n_high"),
    "level_withheld": ("level", "level_low", "level_high"),
    "accuracy_withheld": ("accuracy", "accuracy_low", "accuracy_high", "margin", "precision"),
}
# An alert that began in these weeks is old, and is not mailed.
_INHERITED = """
    INSERT INTO course_tallies (course, year, inherited_weeks)
    SELECT course, year, max(week) FROM runs
    WHERE state = 'published' AND origin = 'service' GROUP BY course, year
"""
_READERS = """
    SELECT DISTINCT grantee::regrole::text FROM pg_class, aclexplode(relacl)
    WHERE oid = 'dashboard_trust'::regclass AND privilege_type = 'SELECT' AND grantee <> 0
"""


def upgrade() -> None:
    _create(
        "course_tallies",
        {"course": sa.Text(), "year": sa.Text()},
        sa.Column("inherited_weeks", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text()),
        sa.Column("data", sa.LargeBinary()),
    )
    _create(
        "programs",
        {"program": sa.Text()},
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("week", sa.Date()),
        sa.Column("judged_week", sa.Date(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.Column("announced", sa.Boolean(), nullable=False),
    )
    _create(
        "program_trust",
        {"program": sa.Text(), "week": sa.Date(), "view": sa.Text(), "scope": sa.Text()},
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("position", "courses")),
        *(sa.Column(name, sa.Float()) for names in _FLAGS.values() for name in names),
        *(sa.Column(flag, sa.Boolean(), nullable=False) for flag in _FLAGS),
    )
    _create("program_notices", {"program": sa.Text(), "recipient": sa.Text()})
    op.execute(_INHERITED)
    if op.get_bind().dialect.name == "postgresql":
        _create_view()


def _create(name: str, keys: dict[str, Any], *columns: sa.Column[Any]) -> None:
    key_columns = (sa.Column(key, kind, nullable=False) for key, kind in keys.items())
    op.create_table(name, *key_columns, *columns, sa.PrimaryKeyConstraint(*keys, name=f"pk_{name}"))


def _create_view() -> None:
    shown = ", ".join(
        f"CASE WHEN NOT {flag} THEN {name} END AS {name}"
        for flag, names in _FLAGS.items()
        for name in names
    )
    op.execute(
        "CREATE VIEW dashboard_programs WITH (security_barrier) AS "
        f"SELECT program, week, view, scope, courses, {shown}, {', '.join(_FLAGS)} "
        "FROM program_trust"
    )
    for role in op.get_bind().scalars(sa.text(_READERS)).all():  # regrole quotes each name
        op.execute(f"GRANT SELECT ON dashboard_programs TO {role}")
