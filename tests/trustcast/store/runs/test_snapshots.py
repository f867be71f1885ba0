from dataclasses import fields
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pytest
import sqlalchemy as sa

from jobs.weekly import summary
from jobs.weekly.scheduler import run_due
from tests.support.decoded_store import holding
from tests.support.events import batch_of
from tests.support.replaying import simulated
from trustcast.course.options import CourseOptions
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.store import tables
from trustcast.store.events import loading
from trustcast.store.events.writer import EventWriter
from trustcast.store.privacy.erasure import erase
from trustcast.store.runs.snapshots import SavedYear

PAST, LEARNER = YearId("physics", "2025"), "sim-physics-2025-0007"
USUAL = CourseOptions()


@pytest.fixture
def writer(store):
    writer = EventWriter(store)
    writer.append(batch_of(simulated(learners=12)))
    return writer


def settled(store, options=USUAL, meanwhile=lambda: None):
    """The past year's last snapshot, and whether its events had to be read."""
    with store.read() as db:
        year, reads = loading.load(db, PAST, options), []
        saved = SavedYear(store, db, PAST, options, lambda: reads.append(1) or year)
        meanwhile()
        snapshot = saved.lasting(saved.settled_from)
    assert_alike(snapshot, year.final())
    return snapshot, bool(reads)


def assert_alike(one, other):
    for name in {field.name for field in fields(one)} - {"day"}:
        np.testing.assert_equal(getattr(one, name), getattr(other, name), err_msg=name)
    assert repr((one.course, one.scheme)) == repr((other.course, other.scheme))


def of_past(kind):
    return next(e for e in simulated(learners=12) if (e["type"], e["year"]) == (kind, "2025"))


def test_a_past_year_is_read_once_and_then_comes_back_the_same(store, writer):
    assert [settled(store)[1], settled(store)[1]] == [True, False]


@pytest.mark.parametrize("kind", ["mark", "activity"])
@pytest.mark.parametrize("change", ["addition", "retraction", "retraction in every year"])
def test_it_is_read_again_after_any_change(store, writer, kind, change):
    summary.refresh(store, lambda _: USUAL)
    before, _ = settled(store)
    event = of_past(kind)
    where = {"id": "late", "course": PAST.course, "year": PAST.year, "time": "2026-05-01T00:00Z"}
    if change == "addition":
        event = event | ({"id": "late"} if kind == "activity" else where | {"score": 0.25})
    else:
        event = where | {"type": "retraction", "target": event["id"]}
        event |= EVERY_YEAR._asdict() if "every" in change else {}
    assert not writer.append(batch_of([event])).refused
    after, _ = settled(store)
    with pytest.raises(AssertionError):
        assert_alike(before, after)
    assert not settled(store)[1]
    with store.read() as db:
        assert db.scalar(sa.select(sa.func.count()).select_from(tables.snapshots)) == 1


def test_a_visit_to_a_year_that_has_closed_leaves_its_snapshot_standing(store, writer):
    summary.refresh(store, lambda _: USUAL)
    settled(store)
    visit = of_past("activity") | {"id": "looking back", "time": "2026-05-01T00:00Z"}
    assert not writer.append(batch_of([visit])).refused
    assert not settled(store)[1]


def test_it_is_read_again_under_other_settings(store, writer):
    settled(store)
    assert settled(store, CourseOptions(grace_days=3))[1]


def test_an_erased_learner_stays_in_no_snapshot(store, writer):
    run_due(store, lambda _: USUAL, datetime(2026, 5, 20, tzinfo=UTC) + timedelta(weeks=1))
    assert "snapshots" in holding(store, LEARNER)
    erase(writer, [LEARNER])
    assert holding(store, LEARNER) == set()


def test_a_run_that_began_before_an_erasure_saves_no_snapshot(store, writer):
    snapshot, _ = settled(store, meanwhile=partial(erase, writer, [LEARNER]))
    assert LEARNER in snapshot.learners
    assert holding(store, LEARNER) == set()
