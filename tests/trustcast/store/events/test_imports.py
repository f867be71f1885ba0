"""Imports, corrections and undoing, against a plain model of the same rules."""

import functools
import random
import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from tests.support.events import (
    NAME,
    at,
    batch_of,
    click,
    clicks_in,
    event,
    mark,
    plan,
    stored_year,
)
from tests.support.running import context_of, queues
from trustcast import limits
from trustcast.events import ids, repeats
from trustcast.events.batch import YearId
from trustcast.events.check import check_each
from trustcast.state import admission
from trustcast.state.in_memory import InMemoryYears
from trustcast.store import tables
from trustcast.store.events import blocks, compaction, imports, quarantine, year_versions
from trustcast.store.events.id_cache import IdCache
from trustcast.store.events.spool import Spool
from trustcast.store.events.writer import ERASED, EventWriter
from trustcast.store.privacy.erasure import erase

ART = YearId("art", "2026")


def imported(writer, events):
    return imports.run(writer, [batch_of(events)], "events.csv")[1]


def score(store):
    return 20 * stored_year(store).final().mark[0, 0]


def test_a_mark_imported_again_with_another_score_is_corrected_until_that_is_undone(store):
    writer, wrong = EventWriter(store), mark(9, 3)
    imported(writer, [*plan(), wrong])
    right = imported(writer, [wrong | {"score": 15}])
    assert (right.corrected, right.repeated, score(store)) == (1, 0, 15)
    again = imported(writer, [wrong])
    ((reason, count),) = again.ignored.items()
    assert (reason.startswith(repeats.SUPERSEDED), count, score(store)) == (True, 1, 15)
    assert imports.undo(writer, 2) == (2, 1)
    assert score(store) == 3


@pytest.mark.parametrize(
    ("scores", "named"), [([15, 3], [2]), ([9, 15, 3, 3, 15, 9, 4], [7, 4, 3])]
)
def test_an_earlier_version_names_the_undos_that_bring_it_back(store, scores, named):
    writer, first = EventWriter(store), mark(9, 0)
    for each in scores:
        imported(writer, [*plan(), first | {"score": each}])
    (reason,) = imported(writer, [first | {"score": 15}]).ignored
    assert re.findall(r"`trustcast import --undo (\d+)`", reason) == list(map(str, named))
    for number in named:
        assert score(store) != 15
        imports.undo(writer, number)
    assert score(store) == 15


def test_a_known_id_with_other_content_is_quarantined_unless_a_file_corrects_it(store):
    writer, first = EventWriter(store), mark(9, 3)
    imported(writer, [*plan(), first])
    assert writer.append(batch_of([first | {"score": 9}])).refused == {repeats.OTHER_CONTENT: 1}
    others = [first | {"learner": "bob"}, click(2, id=first["id"])]
    assert imported(writer, others).refused == {repeats.OTHER_SUBJECT: 2}
    later = first | {"time": at(12).isoformat(), "excused": False}
    assert (imported(writer, [later]).repeated, writer.append(batch_of([later])).repeated) == (1, 1)
    with store.read() as db:
        places = [each.place for each in quarantine.latest(db, quarantine.Choice(), 9)]
    assert places.count(f"physics 2026, id {first['id']}") == 2
    assert (len(places), score(store), clicks_in(store)) == (3, 3, 0)


def test_files_read_with_no_store_are_corrected_and_refused_as_an_import_would_be():
    wrong = mark(9, 3)
    files = [[*plan(), wrong], [wrong | {"score": 15}, wrong, wrong | {"learner": "bob"}]]
    years = InMemoryYears(map(batch_of, files))
    assert years[NAME].final().mark[:, 0].tolist()[0] == 0.75
    assert years.left_out.ignored == {repeats.SUPERSEDED: 1}
    assert [each.reason for each in years.left_out.refused] == [repeats.OTHER_SUBJECT]


def _verdicts(offers):
    """The rules, one event at a time: what counts for each id, and the last offer's counts."""
    versions, counts = {}, Counter()
    for is_import, events in offers:
        counts = Counter()
        for each in sorted(events, key=lambda each: each["type"] == "activity"):
            known = versions.setdefault(each["id"], [])
            values = [_value(version) for version in known]
            if not known:
                verdict = "stored"
            elif (each["type"], each["learner"]) != (known[0]["type"], known[0]["learner"]):
                verdict = "refused"
            elif _value(each) in values:
                verdict = "ignored" if is_import and _value(each) != values[-1] else "repeated"
            else:
                verdict = "corrected" if is_import else "refused"
            known += [each] if verdict in ("stored", "corrected") else []
            counts[verdict] += 1
    counting = (known[-1] for known in versions.values())
    return sorted(
        (_key(e["id"]), e["learner"], _value(e), e["time"][:10]) for e in counting
    ), counts


def _value(event):
    return event.get("score", event.get("count"))


@functools.cache
def _key(identity):
    return ids.keys(check_each([mark(1, 1, id=identity)]).years[NAME].records["id"].chunk(0))[
        0
    ].as_py()


def _counting(store):
    with store.read() as db:
        rows = [r for p in blocks.STORED for t in blocks.tables(db, NAME, p) for r in t.to_pylist()]
        assert db.scalar(sa.select(tables.years.c.events)) == len(rows)
    return sorted((r["key"], r["learner"], _value(r), f"{r['time']:%F}") for r in rows)


def _some_events(rng):
    def one():
        number = rng.randrange(7)
        learner = "bob" if rng.random() < 0.1 else "ada"
        day, value = rng.choice([1, 1, 1, 2]), rng.choice([5, 5, 6, 7])
        if (number < 4) != (rng.random() < 0.05):
            return mark(day, value, learner, id=f"e{number}")
        return click(day, learner, count=value, id=f"e{number}")

    return [one() for _ in range(rng.randint(1, 6))]


@pytest.mark.parametrize("seed", range(6))
def test_any_history_of_imports_streams_and_undos_equals_the_standing_offers_alone(store, seed):
    rng, writers, offers = random.Random(seed), [EventWriter(store), EventWriter(store)], {}
    for step in range(40):
        writer, action, events = rng.choice(writers), rng.random(), _some_events(rng)
        standing = [number for number in offers if number > 0]
        if action < 0.35 and standing:
            offers.pop(imports.undo(writer, rng.choice(standing))[0])
        elif action < 0.4 and offers:
            with store.write() as db:
                compaction.merge(db, NAME, rng.choice(["clicks", "records"]))
        else:
            if action < 0.55 and standing:  # the same file again
                events = offers[rng.choice(standing)]
            if action < 0.95 - 0.1 * (seed % 3):
                number, result = imports.run(writer, [batch_of(events)], "events.csv")
            else:
                number, result = -step, writer.append(batch_of(events))
            offers[number] = events
            assert +Counter(result.totals) == _verdicts((n > 0, e) for n, e in offers.items())[1]
        assert _counting(store) == _verdicts((n > 0, e) for n, e in offers.items())[0]


def test_a_year_to_date_file_imported_each_week_stores_each_event_once_and_undoes_exactly(store):
    writer, so_far = EventWriter(store), plan()
    for week in range(12):
        so_far += [click(7 * week + n / 10, count=1) for n in range(50)] + [mark(7 * week, week)]
        imported(writer, so_far)
    with store.read() as db:
        assert db.scalar(sa.select(sa.func.sum(tables.blocks.c.size))) == len(so_far)
        assert max(map(len, db.scalars(sa.select(tables.import_offers.c.repeats)))) < 30
    for number in (1, 2, 5, 11):
        assert imports.undo(writer, number) == (number, 0)
    assert (imports.undo(writer), score(store)) == ((12, 102), 9)


def test_an_erasure_keeps_a_later_undo_exact(store):
    writer, both = EventWriter(store), [click(1, "bob"), click(2, count=10), click(3, "bob")]
    writer.append(batch_of(plan()))
    imported(writer, [click(0, "bob"), both[0], click(1), *both[1:]])
    imported(writer, both)
    erase(writer, ["bob"])
    assert (imports.undo(writer, 1), clicks_in(store)) == ((1, 1), 10)


def test_two_writers_with_merges_between_them_hold_each_id_once(store):
    writers = [EventWriter(store), EventWriter(store)]
    for turn in range(20):
        writers[turn % 2].append(batch_of([click(1) for _ in range(10)]))
        with store.write() as db:
            compaction.merge(db, NAME, "clicks")
    assert [len(writer.cache) for writer in writers] == [190, 200]


@pytest.mark.parametrize("cache", [IdCache(idle_seconds=0), IdCache(max_keys=3)])
def test_the_ids_of_a_year_no_longer_written_to_are_let_go_and_read_again(store, cache):
    writer, clicks = EventWriter(store, cache), [click(1) for _ in range(5)]
    writer.append(batch_of(clicks))
    writer.append(batch_of([click(1, course="art")]))
    assert len(cache) <= 1
    assert writer.append(batch_of(clicks)).repeated == 5


def test_outcomes_on_another_scale_are_refused_together_and_a_single_slip_alone(store):
    def outcomes(*averages):
        return [event("outcome", 70, learner=f"u{n}", average=x) for n, x in enumerate(averages)]

    writer = EventWriter(store)
    percentages = imported(writer, [*outcomes(72, 25, 55, 90), *plan()])
    assert percentages.refused == {admission.OFF_SCALE: 3, admission.WRONG_SCALE: 1}
    slip = writer.append(batch_of(outcomes(14, 125, 21, 9)))
    assert (slip.stored, slip.refused) == (3, {admission.OFF_SCALE: 1})
    assert queues(store).quarantined == 5
    rescaled = imported(writer, [*outcomes(72, 25, 55), *plan(scale=100)])
    assert not rescaled.refused


def test_an_assessment_past_the_limit_is_quarantined_and_a_known_one_can_still_change(store):
    writer, count = EventWriter(store), limits.ASSESSMENTS - 2
    many = [event("assessment", assessment=f"a{n}", weight=1) for n in range(count)]
    assert not imported(writer, [*plan(), *many]).refused
    more = [event("assessment", 1, assessment=name, weight=9) for name in ("extra", "t1")]
    assert writer.append(batch_of(more)).refused == {admission.TOO_MANY["assessment"]: 1}
    assert stored_year(store).final().weight.sum() == limits.ASSESSMENTS + 8


def test_what_does_not_fit_in_memory_comes_back_from_the_spool_unchanged():
    events = [*plan(), click(1), click(2, "bob", course="art"), mark(1, "twelve")]
    batches = [check_each(events), check_each([click(3, "cy")])]
    in_memory, on_disk = (list(Spool(batches, room).batches()) for room in (2**30, 0))
    for one, other in zip(in_memory, on_disk, strict=True):
        assert one.refused == other.refused
        for name, tables_ in one.years.items():
            assert [t.to_pylist() for t in tables_] == [t.to_pylist() for t in other.years[name]]
    assert sum(batch.size for batch in on_disk) == 8


def test_nothing_waits_while_an_import_is_being_read(store):
    writer, reading, go_on = EventWriter(store), threading.Event(), threading.Event()

    def slow_file():
        yield batch_of([*plan(), click(1), click(1, "bob")])
        reading.set()
        assert go_on.wait(60)

    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(imports.run, writer, slow_file(), "slow.csv")
        assert reading.wait(60)
        assert writer.append(batch_of([click(2, "bob")])).stored == 1
        erase(writer, ["bob"])
        go_on.set()
    assert (importing.result()[1].refused, clicks_in(store)) == ({ERASED: 2}, 1)


def test_on_postgresql_a_write_to_one_year_holds_up_no_stream_import_or_erasure_of_another(
    postgres,
):
    writer = context_of(postgres.database()).writer
    writer.append(batch_of([*plan(), click(1, "cy", course="art")]))
    with ThreadPoolExecutor(2) as pool:
        with writer.store.write() as db:
            year_versions.lock(db, [ART])
            waiting = pool.submit(writer.append, batch_of([click(1, "bob", course="art")]))

            def elsewhere():
                writer.append(batch_of([click(1)]))
                imported(writer, [click(2)])
                imports.undo(writer)
                return erase(writer, ["bob"])

            assert pool.submit(elsewhere).result(60) == {"events": 1}
            assert not waiting.done()
        assert waiting.result(60).refused == {ERASED: 1}
    writer.store.engine.dispose()


def test_on_postgresql_a_write_that_an_erasure_overtakes_is_done_again_without_the_learner(
    postgres,
):
    writer, attempts = context_of(postgres.database()).writer, []

    def write(transaction):
        transaction.append(batch_of([*plan(), click(1, "bob")]))
        if not attempts:
            erase(EventWriter(writer.store), ["bob"], unseen=True)
        attempts.append(transaction.result.stored)

    writer.retrying(write)
    assert (attempts, stored_year(writer.store).learners.tolist()) == ([6, 4], ["ada"])
    writer.store.engine.dispose()


def test_an_import_compared_with_records_that_have_since_changed_is_not_stored(store):
    writer, compared = EventWriter(store), imports.ComparedRecords(store)
    compared(NAME)
    writer.append(batch_of([click(1)]))
    imports.run(writer, [batch_of(plan())], "course.toml", compared=compared)
    with pytest.raises(imports.StaleReadError, match="physics 2026 changed"):
        imports.run(writer, [batch_of([click(2)])], "grades.csv", compared=compared)
    assert clicks_in(store) == 1
