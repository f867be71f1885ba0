"""Record what each run read and which alerts were notified, so that weeks can be run again."""

from bisect import bisect_right
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_TIME = sa.DateTime(timezone=True)
_YEAR = ("course", "year")
_years = sa.table("years", *map(sa.column, (*_YEAR, "details", "version", "starts_at")))
_runs = sa.table(
    "runs",
    *map(sa.column, (*_YEAR, "week", "state", "origin", "due_at", "details", "caught_up")),
    sa.column("finished_at", _TIME),
    sa.column("training", sa.JSON),
)
_BY_SERVICE = (_runs.c.state == "published", _runs.c.origin == "service")


def upgrade() -> None:
    op.add_column("runs", sa.Column("wait_until", _TIME))
    op.add_column("runs", sa.Column("blocked_on", sa.Text()))
    op.add_column("runs", sa.Column("details", sa.JSON()))
    op.add_column("runs", sa.Column("caught_up", sa.Boolean()))
    _create(
        "revisions",
        ["id"],
        _required("cause", sa.Text()),
        _required("first_week", sa.Integer()),
        _required("feeds", sa.JSON()),
        _required("requested_at", _TIME),
        sa.Column("published_at", _TIME),
        *(sa.Column(name, sa.Integer()) for name in ("last_week", "withdrawn_from", "last_frozen")),
    )
    op.create_index("ix_revisions_course_year", "revisions", _YEAR)
    _create(
        "superseded_predictions",
        [*_YEAR, "week", "revision"],
        _required("week", sa.Integer()),
        _required("revision", sa.BigInteger()),
        _required("name", sa.Text()),
        _required("data", sa.LargeBinary()),
    )
    _describe_runs()
    _note_sources()
    _note_alerts()


def _required(name: str, kind: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, autoincrement=False)


def _create(name: str, key: list[str], *items: sa.schema.SchemaItem) -> sa.Table:
    serial = sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False)
    first = [*([serial] if key == ["id"] else []), *(_required(each, sa.Text()) for each in _YEAR)]
    return op.create_table(name, *first, *items, sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"))


def _describe_runs() -> None:
    """A run is taken to have had its year's present calendar, if the year still has one."""
    later = _runs.alias("later")
    own = (_years.c.course == _runs.c.course, _years.c.year == _runs.c.year)
    next_was_due = sa.exists().where(
        later.c.course == _runs.c.course,
        later.c.year == _runs.c.year,
        later.c.week == _runs.c.week + 1,
        later.c.due_at <= _runs.c.finished_at,
    )
    details = sa.select(_years.c.details).where(*own).scalar_subquery()
    op.execute(sa.update(_runs).where(*_BY_SERVICE).values(details=details, caught_up=next_was_due))
    # Weeks of a year whose events were all taken back are withdrawn at the next tick.
    columns = (*_YEAR, "cause", "first_week", "feeds", "requested_at")
    request: tuple[Any, ...] = (
        sa.literal("undo"),
        sa.literal(1),
        sa.literal_column("'[]'"),
        sa.func.now(),
    )
    orphans = sa.select(*_runs.c[_YEAR], *request).where(*_BY_SERVICE, _runs.c.details.is_(None))
    table = sa.table("revisions", *map(sa.column, columns))
    op.execute(sa.insert(table).from_select(columns, orphans.group_by(*_runs.c[_YEAR])))


def _note_sources() -> None:
    """A run read its own year and the earlier ones of its course and of its lenders, each with
    the imports made before it finished.
    """
    sources = _create(
        "run_sources",
        [*_YEAR, "week", "source_course", "source_year"],
        _required("week", sa.Integer()),
        _required("source_course", sa.Text()),
        _required("source_year", sa.Text()),
        _required("version", sa.BigInteger()),
    )
    pair = ["source_course", "source_year"]
    op.create_index("ix_run_sources_source_course_source_year", "run_sources", pair)
    db, imports = op.get_bind(), _imports()
    by_course, starts = defaultdict(list), {}
    for year in db.execute(sa.select(_years).where(_years.c.starts_at.is_not(None))):
        by_course[year.course].append(year)
        starts[year.course, year.year] = year.starts_at

    def version_at(year: sa.Row[Any], time: Any) -> int:
        made = imports[year.course, year.year]
        unseen = made[bisect_right(made, time, key=lambda each: each[0]) :]
        return int(min([year.version, *(version - 1 for _, version in unseen)]))

    listed = sa.select(*_runs.c["course", "year", "week", "finished_at", "training"])
    for run in db.execute(listed.where(*_BY_SERVICE, _runs.c.details.is_not(None))).all():
        rows = [
            {"source_course": course, "source_year": year.year}
            | {"version": version_at(year, run.finished_at)}
            for course in [run.course, *run.training["data"]["borrowed"]]
            for year in by_course[course]
            if year.starts_at < starts[run[:2]] or (course, year.year) == run[:2]
        ]
        db.execute(sa.insert(sources).values(course=run.course, year=run.year, week=run.week), rows)


def _imports() -> defaultdict[tuple[str, str], list[tuple[Any, int]]]:
    """The time and version of each import into each year, in order."""
    offers = sa.table("import_offers", *map(sa.column, (*_YEAR, "version", "import_id")))
    imports = sa.table("imports", sa.column("id"), sa.column("at", _TIME))
    query = sa.select(*offers.c[_YEAR], imports.c.at, offers.c.version).order_by("at", "version")
    found = defaultdict(list)
    for row in op.get_bind().execute(query.join(imports, imports.c.id == offers.c.import_id)):
        found[row.course, row.year].append((row.at, row.version))
    return found


def _note_alerts() -> None:
    keys = (*_YEAR, "kind", "scope")
    notified = _create(
        "notified_alerts",
        ["id"],
        _required("kind", sa.Text()),
        _required("scope", sa.Text()),
        sa.UniqueConstraint(*keys, name="uq_notified_alerts_course_year_kind_scope"),
    )
    alerts = sa.table("alerts", *map(sa.column, (*keys, "id", "state", "told")))
    last = sa.select(sa.func.max(alerts.c.id)).where(sa.text("told")).group_by(*alerts.c[keys])
    served = sa.select(*_runs.c[_YEAR]).where(*_BY_SERVICE)
    firing = sa.select(*alerts.c[keys]).where(alerts.c.id.in_(last), alerts.c.state == "firing")
    op.execute(
        sa.insert(notified).from_select(keys, firing.where(sa.tuple_(*alerts.c[_YEAR]).in_(served)))
    )
    op.execute("ALTER TABLE alerts DROP COLUMN told")
