"""Give every stored table and JSON document a format and a version, and rename their columns.

Rows are converted one at a time, so memory does not grow with the store.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Row = sa.Row[*tuple[Any, ...]]
_PAGE = 1000  # primary keys listed at once
_CLICKS = ("time", "local", "received", "learner", "kind", "count")
_RECORDS = (
    "time", "local", "received", "id", "type", "learner", "assessment", "kind", "title", "group",
    "name", "email", "target", "start", "due", "detail", "score", "out_of", "average", "weight",
    "due_day", "count", "days", "excused", "cancelled", "arrived",
)  # fmt: skip
_EVIDENCE = ("due", "extra_handed_in", "variance", "marked", "extra_points")
_ALERT = ("week", "kind", "scope", "state", "message", "facts")
_YEAR_ENDED = "The year has closed, so this alert has ended. It was never resolved."


def upgrade() -> None:
    op.rename_table("sheets", "run_artifacts")
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE run_artifacts RENAME CONSTRAINT pk_sheets TO pk_run_artifacts")
    op.execute("ALTER TABLE blocks RENAME COLUMN spare TO duplicates")
    op.execute("ALTER TABLE runs RENAME COLUMN notes TO run_state")
    op.execute("ALTER TABLE years RENAME COLUMN realised_notes TO realised_state")
    op.add_column("runs", sa.Column("firing", sa.JSON()))
    _convert("blocks", _block)
    _convert("run_artifacts", lambda row: {"data": _with_header(row.data, row.name)})
    _convert("runs", _run)
    _convert("years", _year)
    _convert("alerts", lambda row: {"facts": _document(row.facts)})
    _end_alerts_of_closed_years()


def _table(name: str) -> sa.Table:
    metadata = op.get_context().opts.setdefault("tables_0003", sa.MetaData())
    return sa.Table(name, metadata, autoload_with=op.get_bind())


def _convert(name: str, changes: Callable[[Row], dict[str, Any]]) -> None:
    db, table = op.get_bind(), _table(name)
    for key in _keys(table):
        this = sa.tuple_(*table.primary_key) == tuple(key)
        if values := changes(db.execute(sa.select(table).where(this)).one()):
            db.execute(sa.update(table).where(this).values(values))


def _keys(table: sa.Table) -> Iterator[Row]:
    query = first = sa.select(*table.primary_key).order_by(*table.primary_key).limit(_PAGE)
    while page := op.get_bind().execute(query).all():
        yield from page
        query = first.where(sa.tuple_(*table.primary_key) > tuple(page[-1]))


def _block(row: Row) -> dict[str, Any]:
    columns = _CLICKS if row.part == "clicks" else _RECORDS
    return {"data": _with_header(row.data, row.part, columns)}


def _with_header(data: bytes, name: str, columns: tuple[str, ...] = ()) -> bytes:
    table = pa.ipc.open_file(data).read_all()
    all_null = [column for column in columns if column not in table.column_names]
    header = {"format": name, "version": 1, "all_null": all_null}
    table = table.replace_schema_metadata({"trustcast": json.dumps(header)})
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _document(data: Any) -> dict[str, Any]:
    return {"version": 1, "data": data}


def _run(row: Row) -> dict[str, Any]:
    if not (notes := row.run_state):
        return {}
    state = {
        "tallies": _tallies(notes["book"]),
        "tallied": notes["tallied"],
        "evidence": dict(zip(_EVIDENCE, notes["evidence"], strict=True)),
        "quality": notes["quality"],
        "alerts": _alert_state(notes["alerts"]),
    }
    firing = [{name: alert._mapping[name] for name in _ALERT} for alert in _firing(row, row.week)]
    return {
        "run_state": _document(state),
        "training": _document(row.training),
        "firing": _document(firing),
    }


def _firing(year: Row, week: int) -> list[Row]:
    alerts = _table("alerts")
    changes = sa.select(alerts).filter_by(course=year.course, year=year.year)
    rows = op.get_bind().execute(changes.where(alerts.c.week <= week).order_by("id"))
    last = {(row.kind, row.scope): row for row in rows}
    return [row for row in last.values() if row.state == "firing"]


def _tallies(book: list[Any]) -> dict[str, Any]:
    tally, variance = (dict(zip(("confusion", "given", "squared"), x, strict=True)) for x in book)
    return {"tally": tally, "variance": variance}


def _alert_state(old: dict[str, Any]) -> dict[str, Any]:
    """A check was stored under its function's name, which is now its id."""
    measured = ("stake", "symptom", "observed", "expected", "assessments")
    gaps = {
        feed: {name: gap[name] for name in ("check", "since", "found", "week")}
        | {name: gap["reading"][name] for name in measured}
        for feed, gap in old["gaps"].items()
    }
    work = dict(zip(("submissions", "marks", "points"), old["work"], strict=True))
    return old | {"gaps": gaps, "work": work}


def _year(row: Row) -> dict[str, Any]:
    if not (notes := row.realised_state):
        return {}
    state = {
        "classes": [each for each in notes["of"] if isinstance(each, str)],
        "weeks": [each for each in notes["of"] if isinstance(each, int)],
        "tallies": _tallies(notes["book"]),
    }
    return {"realised_state": _document(state)}


def _end_alerts_of_closed_years() -> None:
    db, years, runs = op.get_bind(), _table("years"), _table("runs")
    same = sa.and_(years.c.course == runs.c.course, years.c.year == runs.c.year)
    closed = (years.c.realised_version.is_not(None), runs.c.state == "published")
    keys = runs.c["course", "year"]
    last_weeks = sa.select(*keys, sa.func.max(runs.c.week).label("week")).join(years, same)
    for year in db.execute(last_weeks.where(*closed).group_by(*keys)).all():
        for alert in _firing(year, year.week):
            ended = {"kind": alert.kind, "scope": alert.scope, "state": "resolved", "told": True}
            ended |= {"message": _YEAR_ENDED, "facts": _document({"reason": "year_ended"})}
            db.execute(sa.insert(_table("alerts")).values(year._asdict() | ended))
