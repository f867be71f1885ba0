"""Store what the rule on small numbers decides, and have Grafana's views read that.

Weeks that are already published are decided here, a year at a time, by the rule as it then stood.
The views are replaced in place, so that Grafana's role keeps its rights.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_FLAGS = ("level_withheld", "accuracy_withheld", "guides_withheld")
_BAND_STARTS = (0, 50, 70, 90)
_MESSAGE = "Its figures are withheld, since they would describe too few learners."
_VIEWS = {
    # A week's revised figures are the latest run's. Its guides are the last that judged it.
    "trust": """
        SELECT course, year, view, week, scope, position,
               judged.expected_level, judged.alert_bound,
               CASE WHEN NOT level_withheld THEN level END AS level,
               CASE WHEN NOT level_withheld THEN level_low END AS level_low,
               CASE WHEN NOT level_withheld THEN level_high END AS level_high,
               CASE WHEN NOT accuracy_withheld THEN accuracy END AS accuracy,
               CASE WHEN NOT accuracy_withheld THEN accuracy_low END AS accuracy_low,
               CASE WHEN NOT accuracy_withheld THEN accuracy_high END AS accuracy_high,
               CASE WHEN NOT accuracy_withheld THEN precision END AS precision,
               level_withheld, accuracy_withheld
        FROM trust t LEFT JOIN LATERAL (
            SELECT expected_level, alert_bound FROM trust g
            WHERE (g.course, g.year, g.view, g.week) = (t.course, t.year, t.view, t.week)
              AND g.scope = t.scope AND NOT g.guides_withheld
            ORDER BY as_of_week DESC LIMIT 1
        ) judged ON true
        WHERE view <> 'revised' OR as_of_week = (
            SELECT max(as_of_week) FROM trust latest
            WHERE (latest.course, latest.year, latest.view) = (t.course, t.year, 'revised')
        )
    """,
    "classes": """
        SELECT course, year, week, predicted, learners::bigint, position
        FROM runs, json_each_text(shown_counts -> 'data' -> 'classes')
             WITH ORDINALITY AS counts (predicted, learners, position)
    """,
    "predictions": """
        SELECT course, year, week, trust_from::integer, learners::bigint,
               (shown_counts -> 'data' ->> 'total')::bigint AS total
        FROM runs, json_each_text(shown_counts -> 'data' -> 'bands')
             AS counts (trust_from, learners)
    """,
    "alerts": "SELECT course, year, week, kind, scope, state, message FROM alerts",
}


def upgrade() -> None:
    db = op.get_bind()
    op.add_column("runs", sa.Column("shown_counts", sa.JSON()))
    for flag in _FLAGS:
        op.add_column(
            "trust", sa.Column(flag, sa.Boolean(), nullable=False, server_default=sa.true())
        )
    tables = sa.MetaData()
    tables.reflect(db, only=["runs", "trust", "headcounts", "alerts"])
    for year in db.execute(sa.text("SELECT DISTINCT course, year FROM runs")).all():
        _decide_year(tables.tables, year._asdict())
    if db.dialect.name == "postgresql":
        for name, query in _VIEWS.items():
            op.execute(
                f"CREATE OR REPLACE VIEW dashboard_{name} WITH (security_barrier) AS {query}"
            )


def _decide_year(tables: Mapping[str, sa.Table], year: dict[str, str]) -> None:
    db, trust = op.get_bind(), tables["trust"]
    classes: defaultdict[int, Counter[str]] = defaultdict(Counter)
    bands: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for cell in db.execute(sa.select(tables["headcounts"]).filter_by(**year)):
        classes[cell.week][cell.predicted] += cell.learners
        bands[cell.week][str(max(x for x in _BAND_STARTS if x <= 10 * cell.tenth))] += cell.learners
    views = defaultdict(list)
    for row in db.execute(sa.select(trust).filter_by(**year).order_by(trust.c.position)):
        views[row.view, row.as_of_week, row.week].append(row)

    flags = []
    for (view, _, week), rows in views.items():
        predicted = {row.scope: classes[week][row.scope] for row in rows[2:]}
        flags += _flags(rows, predicted)
        if view == "live":
            counts = _counts(predicted, {str(x): bands[week][str(x)] for x in _BAND_STARTS})
            run = sa.update(tables["runs"]).filter_by(**year, week=week)
            db.execute(run.values(shown_counts={"version": 1, "data": counts}))
    if flags:
        same_row = (key == sa.bindparam(f"key_{key.name}") for key in trust.primary_key)
        db.execute(sa.update(trust).where(*same_row), flags)
    sizes = {(*key, row.scope): row.n for key, rows in views.items() for row in rows}
    _reword_alerts(tables["alerts"], year, sizes)


def _small(learners: float | None) -> bool:
    return round(learners or 0, 6) < 10


def _withheld(sizes: Mapping[str, float]) -> set[str]:
    if _small(sum(sizes.values())):
        return set(sizes)
    hidden = {name for name, size in sizes.items() if size and _small(size)}
    if hidden and _small(sum(sizes[name] for name in hidden)):
        large = [name for name, size in sizes.items() if not _small(size)]
        hidden.add(min(large, key=sizes.__getitem__))
    return hidden


def _counts(classes: dict[str, int], bands: dict[str, int]) -> dict[str, Any]:
    total = sum(classes.values())
    parts = {
        key: sizes | dict.fromkeys(_withheld(sizes))
        for key, sizes in (("classes", classes), ("bands", bands))
    }
    return {"total": None if _small(total) else total, **parts}


def _flags(rows: list[Any], predicted: dict[str, int]) -> list[dict[str, Any]]:
    """`rows` are one view of one week: overall, global, then the classes."""
    members = {row.scope: row.n or 0 for row in rows[2:]}
    hidden = _withheld(members) | _withheld(predicted)
    small = _small(sum(members.values())) or _small(sum(predicted.values()))
    used = [row for row in rows[2:] if predicted[row.scope]]
    suspects = [
        row.scope in hidden
        for row in used
        if row.scope in hidden or round(row.precision or 0, 9) < 1
    ]
    overall = small or suspects == [True]
    decisions = [(overall, overall), (bool(hidden), small)]
    decisions += [(_small(n), name in hidden) for name, n in members.items()]
    found = []
    for row, (level, accuracy) in zip(rows, decisions, strict=True):
        guides = level or (row.view == "revised" and row.alert_bound is None)
        keys = {f"key_{name}": value for name, value in row._mapping.items()}
        found.append(keys | dict(zip(_FLAGS, (level, accuracy, guides), strict=True)))
    return found


def _reword_alerts(alerts: sa.Table, year: dict[str, str], sizes: Mapping[Any, float]) -> None:
    """An alert could end with the level of a class that had become small."""
    db = op.get_bind()
    ended = sa.select(alerts).filter_by(**year, kind="trust_drop", state="resolved")
    for alert in db.execute(ended).all():
        facts = alert.facts["data"]
        week = facts.get("judged_week", alert.week)
        quoted = [
            ("live", week, week),
            ("revised" if week < alert.week else "live", alert.week, week),
        ]
        small = any(_small(sizes.get((*key, alert.scope))) for key in quoted)
        if small and facts.get("reason") in ("recovered", "over_floor"):
            reworded = {
                "message": _MESSAGE,
                "facts": {"version": 1, "data": {"reason": "withheld"}},
            }
            db.execute(sa.update(alerts).filter_by(id=alert.id).values(reworded))
