from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pyarrow as pa
import pytest
import sqlalchemy as sa

from tests.support import stores
from tests.support.comparing import assert_same_snapshot
from tests.support.events import (
    at,
    batch_of,
    click,
    clicks_in,
    event,
    mark,
    plan,
    prediction,
    stored_year,
    year_of,
)
from tests.support.running import queues
from trustcast.errors import InputError
from trustcast.events import export
from trustcast.events.batch import YearId
from trustcast.events.check import check_each
from trustcast.events.repeats import OTHER_CONTENT
from trustcast.store import tables
from trustcast.store.events import blocks, imports, offsets
from trustcast.store.events.writer import EventWriter
from trustcast.store.privacy import tombstones

COURSES = {"physics": "UTC", "2026": "Asia/Tokyo", 'é"\\': "America/Lima"}  # with their zones


def test_the_store_gives_back_the_state_that_the_events_give(store):
    wrong = mark(9, 3)
    events = [*plan(timezone="Asia/Tokyo"), click(1, kind="quiz"), click(7, days=7, count=5), wrong]
    events += [mark(8, 12), event("retraction", 16, target=wrong["id"])]
    for each in reversed(events):  # the course comes last, and its events wait for it
        EventWriter(store).append(batch_of([each]))
    for week in (1, 2, 3):
        assert_same_snapshot(stored_year(store).as_of_week(week), year_of(events).as_of_week(week))


def test_the_first_event_with_an_id_wins_whichever_writer_had_it(store):
    one, other, first = EventWriter(store), EventWriter(store), click(1)
    one.append(batch_of(plan()))
    other.append(batch_of([first]))
    result = one.append(batch_of([first | {"count": 50}, click(1)]))
    assert (result.stored, result.refused, clicks_in(store)) == (1, {OTHER_CONTENT: 1}, 2)
    assert one.append(batch_of([first])).repeated == 1


def test_writers_at_once_count_each_event_once(store):
    EventWriter(store).append(batch_of(plan()))
    batches = [batch_of([click(1, id=f"c{n + i}") for i in range(30)]) for n in range(0, 200, 10)]
    with ThreadPoolExecutor(3) as pool:
        list(
            pool.map(
                lambda writer: list(map(writer.append, batches)),
                [EventWriter(store) for _ in range(3)],
            )
        )
    assert clicks_in(store) == 220


def test_a_batch_whose_offset_has_moved_is_rolled_back_and_can_come_again(store):
    writer, batch = EventWriter(store), batch_of([*plan(), click(1)])
    with store.write() as db:
        offsets.note(db, "events", {0: (5, 9)})
    with pytest.raises(offsets.MovedError), writer.transaction() as transaction:
        transaction.append(batch)
        offsets.move(transaction.db, "events", 0, 3, 9, end=9)
    assert queues(store).events["stored"] == 0
    assert writer.append(batch).stored == 6


def test_a_refused_event_is_kept_with_its_place_and_reason(store):
    EventWriter(store).append(check_each([click(1), mark(1, "twelve")]))
    with store.read() as db:
        row = db.execute(sa.select(tables.quarantine)).one()
    assert (row.place, row.reason) == ("event 1", "`score` is not a number")
    assert b"twelve" in row.payload


def test_an_import_that_fails_or_is_a_dry_run_stores_nothing(store):
    def breaking():
        yield batch_of(plan())
        raise InputError("the file is cut short")

    writer = EventWriter(store)
    with pytest.raises(InputError):
        imports.run(writer, breaking(), "cut.csv")
    number, result = imports.run(writer, [batch_of(plan())], "plan.csv", dry_run=True)
    assert (number, result.stored, queues(store).events["stored"]) == (None, 5, 0)


def test_undoing_an_import_keeps_what_a_later_one_held_too(store):
    writer, both = EventWriter(store), click(2, count=10)
    writer.append(batch_of(plan()))
    first, _ = imports.run(writer, [batch_of([click(1), both])], "week-1.csv")
    second, _ = imports.run(writer, [batch_of([both, click(3, count=100)])], "week-2.csv")
    assert (imports.undo(writer, first), clicks_in(store)) == ((first, 1), 110)
    assert (imports.undo(writer), clicks_in(store)) == ((second, 2), 0)
    assert EventWriter(store).append(batch_of([both])).stored == 1
    with pytest.raises(InputError, match="no such import"):
        imports.undo(writer)


def test_undoing_an_import_keeps_what_a_stream_brought_too(store):
    writer, wrong = EventWriter(store), click(2, count=10)
    imports.run(writer, [batch_of([click(1), wrong])], "wrong.csv")
    writer.append(batch_of([*plan(), wrong | {"count": 3}]))
    assert clicks_in(store) == 11
    imports.undo(writer)
    assert clicks_in(store) == 3


def test_an_erased_id_that_is_a_number_keeps_nobody_else_out_of_the_quarantine(store):
    with store.write() as db:
        tombstones.remember(db, "20")
    EventWriter(store).append(check_each([mark(1, "twelve", "ada"), mark(1, "twelve", "20")]))
    with store.read() as db:
        assert b"ada" in db.scalars(sa.select(tables.quarantine.c.payload)).one()


def mixed_events(rng, size):
    """Simulated: few ids over several years, so that there are repeats and conflicts."""
    makers = (
        lambda **more: click(rng.randrange(9), count=rng.choice([1, 1, 2]), **more),
        lambda **more: mark(rng.randrange(9), 12, rng.choice(["ada", "gone"]), **more),
        lambda **more: prediction(3, **more),
        lambda **more: click(0, time=f"2026-09-0{rng.randrange(1, 9)}T03:00", **more),
        lambda **more: event("outcome", 70, learner="ada", average=rng.choice([9, 900]), **more),
    )
    numbers = [rng.randrange(60) for _ in range(size)]
    return [makers[n % 5](id=f"n{n}", course=rng.choice(list(COURSES))) for n in numbers]


def year_rows(store):
    columns = ("course", "events", "changed_from", "version", "records_version", "clicks_version")
    with store.read() as db:
        rows = sorted(db.execute(sa.select(*tables.years.c[columns])))
        parts = [(YearId(row.course, "2026"), part) for row in rows for part in blocks.STORED]
        held = [[r for t in blocks.tables(db, *each) for r in t.to_pylist()] for each in parts]
    return rows, [[row | {"arrived": None} for row in part] for part in held]


def test_a_batch_for_many_years_is_stored_as_one_for_each_would_be(store, tmp_path):
    rng, apart = Random(3), stores.opened(f"sqlite:///{tmp_path}/apart.db")
    for each in (store, apart):
        for course, zone in COURSES.items():
            EventWriter(each).append(
                batch_of([plan(timezone=zone)[0] | {"course": course, "id": "c"}])
            )
        with each.write() as db:
            tombstones.remember(db, "gone")
            for course, zone in COURSES.items():
                known = {"details": {"timezone": zone}, "changed_from": None}
                db.execute(sa.update(tables.years).filter_by(course=course).values(known))
    writers = [EventWriter(store), EventWriter(store)]
    for turn in range(5):
        events = mixed_events(rng, 40)
        together = writers[turn % 2].append(batch_of(events))
        each = [
            EventWriter(apart).append(batch_of([e for e in events if e["course"] == course]))
            for course in COURSES
        ]
        assert Counter(together.totals) == sum((Counter(r.totals) for r in each), Counter())
        assert year_rows(store) == year_rows(apart)
    assert together.stored and together.repeated and OTHER_CONTENT in together.refused


def test_a_time_with_no_offset_changes_its_year_from_that_time_in_its_zone(store):
    writer = EventWriter(store)
    writer.append(batch_of([click(9), click(9, course="art")]))
    with store.write() as db:
        in_tokyo = {"details": {"timezone": "Asia/Tokyo"}}
        db.execute(sa.update(tables.years).filter_by(course="art").values(in_tokyo))
    writer.append(
        batch_of([click(0, time="2026-09-08T09:00", course=c) for c in ("art", "physics")])
    )
    writer.append(batch_of([click(5), click(5, course="art")]))
    assert [row.changed_from for row in year_rows(store)[0]] == [at(1), at(1.375)]


def test_a_write_takes_the_same_statements_for_many_years_as_for_two(store):
    def statements(years):
        batch = batch_of([click(1, course=f"{years}-{n}") for n in range(years)])
        EventWriter(store).append(batch)
        sent.clear()
        again = batch_of([*export.events(batch), *(mark(1, 3, course=c) for c, _ in batch.years)])
        assert EventWriter(store).append(again).totals["repeated"] == years
        return len(sent)

    sent = []
    sa.event.listen(store.engine, "before_cursor_execute", lambda *_: sent.append(1))
    assert statements(2) == statements(50)


def test_blocks_of_any_length_give_back_what_was_written(store, monkeypatch):
    monkeypatch.setattr(blocks, "ROWS", 200)
    sizes = {"a": 1, "b": 200, "c": 129, "d": 401, "e": 128}
    batch = batch_of(
        [
            made
            for course, size in sizes.items()
            for n in range(size)
            for made in (click(n / 7, f"ü{n}", course=course), mark(1, n / 50, course=course))
        ]
    )
    EventWriter(store).append(batch)
    with store.read() as db:
        for name, own in batch.years.items():
            clicks = pa.concat_tables(blocks.tables(db, name, "clicks"))
            assert clicks.to_pylist() == own.clicks.to_pylist()
            assert blocks.records(db, name).drop_columns("arrived") == own.records
