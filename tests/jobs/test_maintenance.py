import pytest
import sqlalchemy as sa

from jobs import maintenance
from jobs.weekly import summary
from tests.support.comparing import assert_same_snapshot
from tests.support.events import at, batch_of, click, clicks_in, event, mark, plan, stored_year
from tests.support.running import queues
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.events.check import check_each
from trustcast.store import tables
from trustcast.store.events import compaction, imports, quarantine
from trustcast.store.events.writer import SEALED, EventWriter


def tidy(store, day):
    summary.refresh(store, lambda _: CourseOptions())
    maintenance.maintain(store, at(day), keep_ids_days=730, keep_quarantine_days=90)


def click_keys(store):
    with store.read() as db:
        return list(db.scalars(sa.select(tables.blocks.c.key_bytes).filter_by(part="clicks")))


def test_a_stream_s_small_blocks_are_merged_and_repeats_are_still_known(store):
    writer, behind = EventWriter(store), EventWriter(store)
    behind.append(batch_of(plan()))
    clicks = [click(day) for day in range(compaction.SMALL_BLOCKS)]
    for each in clicks:
        writer.append(batch_of([each]))
    before = stored_year(store).final()
    tidy(store, 40)
    assert len(click_keys(store)) == 1
    assert_same_snapshot(stored_year(store).final(), before)
    assert behind.append(batch_of(clicks)).stored == 0


def test_a_year_closed_long_ago_drops_its_click_ids_keeps_its_state_and_refuses_events(
    store, monkeypatch
):
    monkeypatch.setenv("TRUSTCAST_NOW", at(10).isoformat())
    writer, gone = EventWriter(store), click(3)
    clicks = [click(day / 5, who) for day in range(-9, 60) for who in ("ada", "bob")]
    back = event("retraction", 3, target=gone["id"])
    writer.append(batch_of([*plan(timezone="America/Lima"), mark(5, 12), *clicks, gone, back]))
    before = stored_year(store)
    tidy(store, 700)
    assert all(click_keys(store))
    tidy(store, 900)
    assert click_keys(store) == [b""]
    for week in (1, 2, 10):
        assert_same_snapshot(stored_year(store).as_of_week(week), before.as_of_week(week))
    assert writer.append(batch_of(clicks[:2])).refused == {SEALED: 2}


def test_the_quarantine_is_bounded_in_size_and_in_age(store, monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", at(0).isoformat())
    EventWriter(store).append(check_each([event("party")] * 5))
    tidy(store, 89)
    assert queues(store).quarantined == 5
    with store.write() as db:
        quarantine.expire(db, at(-1), max_events=3)
    assert queues(store).quarantined == 3
    tidy(store, 91)
    assert queues(store).quarantined == 0


def test_a_stream_s_repeats_of_an_import_are_merged_and_still_count_once(store):
    writer, clicks = EventWriter(store), [click(day) for day in range(compaction.SMALL_BLOCKS + 1)]
    writer.append(batch_of(plan()))
    imports.run(writer, [batch_of(clicks)], "clicks.csv")
    for each in clicks:
        writer.append(batch_of([each]))
    tidy(store, 40)
    assert (len(click_keys(store)), clicks_in(store)) == (2, len(clicks))
    imports.undo(writer)
    assert clicks_in(store) == len(clicks)


def test_an_import_into_a_year_that_is_now_sealed_is_not_said_to_be_undone(store, monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", at(10).isoformat())
    writer = EventWriter(store)
    writer.append(batch_of(plan()))
    imports.run(writer, [batch_of([click(1)])], "clicks.csv")
    tidy(store, 900)
    with pytest.raises(InputError, match="physics 2026 closed long ago"):
        imports.undo(writer)
    assert clicks_in(store) == 1


def test_a_trickle_takes_the_room_of_its_events_and_old_blocks_are_left_alone(store, monkeypatch):
    monkeypatch.setattr(compaction, "_TINY_ROWS", 4)
    writer, clicks = EventWriter(store), [click(n / 100) for n in range(2100)]
    writer.append(batch_of([*plan(), *clicks[:2000]]))
    (whole,) = click_keys(store)
    for number, each in enumerate(clicks[2000:], 1):
        writer.append(batch_of([each]))
        if not number % 10:
            tidy(store, 40)
            assert len(click_keys(store)) <= 3
    assert click_keys(store)[0] == whole
    assert clicks_in(store) == len(clicks)
