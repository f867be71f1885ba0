from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from tests.support.comparing import assert_same_snapshot
from tests.support.events import batch_of, click, clicks_in, event, mark, plan, stored_year, year_of
from tests.support.running import queues
from trustcast.errors import InputError
from trustcast.events.check import check_each
from trustcast.events.repeats import OTHER_CONTENT
from trustcast.store import tables
from trustcast.store.events import imports, offsets
from trustcast.store.events.writer import EventWriter
from trustcast.store.privacy import tombstones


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
