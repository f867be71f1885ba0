"""Rows in the formats that came before migration 0003, read through today's code."""

import pyarrow as pa
import pytest
import sqlalchemy as sa
from alembic import command, config

from tests.support.alerting import NOW
from trustcast.events.batch import YearId
from trustcast.results.alerts import Drop, Gap, WorkTotals
from trustcast.store.database import MIGRATIONS, Store
from trustcast.store.events import blocks
from trustcast.store.runs import notified, results

OPEN, CLOSED = YearId("art", "2026"), YearId("art", "2025")
BOOK = [
    [[[[1.0, 2], [3, 4]]], [[5.0, 6]], [[7.0, 8]]],
    [[[[0.0, 0], [0, 1]]], [[0.0, 2]], [[0.0, 3]]],
]
READING = {"symptom": "low_marks", "observed": 0.1, "expected": 0.6, "stake": 0.2, "noise": 0.01}
GAP = {"check": "shifted_marks", "since": 0.0, "found": 7.0, "week": 1}
NOTES = {
    "book": BOOK,
    "tallied": [1],
    "evidence": [1.0, 2, 3, 4, 5],
    "quality": {"confusion": [[1, 0], [0, 1]], "accuracy": 1.0, "grade_error": 2.0, "learners": 2},
    "alerts": {
        "classes": ["pass", "fail"], "read_from": {}, "sound_from": 1, "under_floor": [],
        "gaps": {"marks": GAP | {"reading": READING | {"assessments": ["Essay"]}}},
        "drop": {"week": 1, "classes": ["fail"], "explained": True}, "work": [4, 3, 1.5],
    },
}  # fmt: skip
TRAINING = {"model": "projection", "version": "a", "rows": 9, "learners": 3}
FACTS = {"reason": "low_marks", "since_week": 1}


def arrow(**columns):
    table, sink = (
        pa.table({name: [value] for name, value in columns.items()}),
        pa.BufferOutputStream(),
    )
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def old_rows(name):
    year = dict.fromkeys(
        ["events", "version", "rewritten", "records_version", "summary_version"], 1
    )
    yield "years", year | {"first_stored": NOW, "sealed": False}
    block = {"version": 1, "part": "records", "spare": False, "size": 1, "key_bytes": b"12345678"}
    yield "blocks", block | {"data": arrow(type="mark", learner="ann", score=12.0)}
    run = {"origin": "service", "due_at": NOW}
    training = TRAINING | {"borrowed": [], "recalibration": {}}
    yield "runs", run | {"week": 1, "state": "published", "notes": NOTES, "training": training}
    yield "runs", run | {"week": 2, "state": "waiting"}
    figures = dict.fromkeys(["p_pass", "p_fail", "grade", "grade_low", "grade_high", "trust"], 0.5)
    predictions = arrow(learner="ann", predicted="pass", could_be="pass", **figures)
    yield "sheets", {"week": 1, "name": "predictions", "data": predictions}
    outcomes = arrow(learner="ann", average=12.0, actual="pass")
    if name == CLOSED:
        yield "sheets", {"week": 0, "name": "outcomes", "data": outcomes}
    alert = {"week": 1, "kind": "data_gap", "scope": "marks", "state": "firing", "told": True}
    yield "alerts", alert | {"message": "Low.", "facts": FACTS}


@pytest.fixture
def migrated(database_url):
    engine = sa.create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as db:
        settings = config.Config(attributes={"connection": db})
        settings.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(settings, "0002")
        old = sa.MetaData()
        old.reflect(db)
        for name in (OPEN, CLOSED):
            for table, row in old_rows(name):
                db.execute(sa.insert(old.tables[table]).values(name._asdict() | row))
        closed = {
            "realised_version": 1,
            "realised_notes": {"book": BOOK, "of": ["pass", "fail", 1]},
        }
        db.execute(sa.update(old.tables["years"]).filter_by(year=CLOSED.year).values(closed))
    engine.dispose()
    store = Store(database_url)
    with store.read() as db:
        yield db
    store.engine.dispose()


def test_events_runs_and_closed_years_read_as_they_were_written(migrated):
    [mark] = blocks.records(migrated, OPEN).to_pylist()
    assert (mark["learner"], mark["score"], mark["out_of"]) == ("ann", 12, None)

    [week] = results.weeks(migrated, OPEN)
    assert week.predictions.learner.tolist() == ["ann"]
    assert (week.training.rows, week.state.evidence.variance) == (9, 3)
    assert week.state.tallies.tally.given.tolist() == [[5, 6]]
    assert week.state.tallies.variance.squared.tolist() == [[0, 3]]
    alerts = week.state.alerts
    gap = Gap("shifted_marks", 0, 7, 1, 0.2, "low_marks", 0.1, 0.6, ("Essay",))
    assert (alerts.gaps, alerts.drop) == ({"marks": gap}, Drop(1, ["fail"], explained=True))
    assert alerts.work == WorkTotals(submissions=4, marks=3, points=1.5)
    assert [alert.facts for alert in week.firing] == [FACTS]
    assert week.firing == week.alerts

    realised = results.realised(migrated, CLOSED)
    assert (realised.state.classes, realised.state.weeks) == (("pass", "fail"), [1])
    assert realised.outcomes.actual.tolist() == ["pass"]


def test_the_alerts_of_a_year_that_had_closed_end_with_no_mail(migrated):
    assert [alert.state for alert in results.alerts(migrated, OPEN)] == ["firing"]
    assert [alert.state for alert in results.alerts(migrated, CLOSED)] == ["firing", "resolved"]
    assert [len(notified.identities(migrated, name)) for name in (OPEN, CLOSED)] == [1, 0]
