import pickle

from tests.support.events import (
    NAME,
    at,
    batch_of,
    event,
    plan,
    prediction,
    sent,
    stored_year,
    year_of,
)
from trustcast import limits
from trustcast.course.options import CourseOptions
from trustcast.state.admission import TOO_MANY_MODELS
from trustcast.state.in_memory import InMemoryYears
from trustcast.state.unused import unused
from trustcast.store.events import blocks, compaction, imports, loading
from trustcast.store.events.writer import EventWriter
from trustcast.store.privacy.erasure import erase
from trustcast.store.privacy.export import export


def read(store, week):
    with store.read() as db:
        return sent(loading.load(db, NAME, CourseOptions()), week)


def test_the_latest_prediction_in_a_week_counts_for_it_and_for_no_other():
    events = [prediction(6.9, success=0.2), prediction(1), prediction(7, "bob", 0.5)]
    year = year_of([*plan(), *events])
    assert [sent(year, week) for week in (1, 2, 3)] == [{"ada": 0.2}, {"bob": 0.5}, {}]


def test_a_stated_week_holds_whatever_the_time():
    year = year_of([*plan(), prediction(7.1, week=1), prediction(0, "bob", week=2, time=None)])
    assert [sent(year, week) for week in (1, 2)] == [{"ada": 0.7}, {"bob": 0.7}]


def test_a_week_sees_neither_what_was_retracted_nor_what_was_received_after_its_run():
    wrong, late = prediction(3, success=0.1), prediction(3, "bob", received=at(9).isoformat())
    year = year_of(
        [*plan(), prediction(2), wrong, late, event("retraction", 4, target=wrong["id"])]
    )
    assert sent(year, 1) == {"ada": 0.7}


def test_predictions_about_strangers_are_said():
    year = year_of([*plan(), prediction(1, "eve")])
    assert unused(year) == ["1 prediction has no enrolment"]


def test_a_year_takes_only_so_many_models(store):
    events = [prediction(1, model=f"m{number}") for number in range(limits.MODELS + 1)]
    writer = EventWriter(store)
    writer.append(batch_of([*plan(), *events[:3]]))
    assert writer.append(batch_of(events[3:])).refused == {TOO_MANY_MODELS: 1}
    assert writer.append(batch_of([prediction(8, model="m0")])).stored == 1
    (refusal,) = InMemoryYears([batch_of(events)]).left_out.refused
    assert refusal.reason == TOO_MANY_MODELS


def test_predictions_are_not_read_with_the_other_records(store):
    writer = EventWriter(store)
    writer.append(batch_of([*plan(), prediction(1)]))
    with store.write() as db:
        db.exec_driver_sql("UPDATE blocks SET data = key_bytes WHERE models IS NOT NULL")
    assert stored_year(store).final().learners.tolist() == ["ada", "bob"]


def test_a_year_takes_its_predictions_to_another_process(store):
    EventWriter(store).append(batch_of([*plan(), prediction(1)]))
    with store.read() as db:
        packed = pickle.dumps(loading.load(db, NAME, CourseOptions()))
    assert sent(pickle.loads(packed), 1) == {"ada": 0.7}


def test_an_import_corrects_a_prediction_until_it_is_undone(store):
    writer, first = EventWriter(store), prediction(1, id="p1")
    for events in (plan(), [first], [first], [prediction(2, "bob")]):
        writer.append(batch_of(events))
    with store.write() as db:
        compaction.merge(db, NAME, "prediction_events")
    mended = [prediction(1, success=0.1, id="p1"), prediction(1, model="other")]
    assert imports.run(writer, [batch_of(mended)], "mended.jsonl")[1].corrected == 1
    assert read(store, 1) == {"ada": 0.1, "bob": 0.7}
    imports.undo(writer)
    assert read(store, 1) == {"ada": 0.7, "bob": 0.7}
    with store.read() as db:
        assert blocks.models(db, NAME) == {"theirs"}


def test_export_and_erasure_cover_a_learners_predictions(store):
    writer, untimed = EventWriter(store), prediction(0, week=1, time=None)
    writer.append(batch_of([*plan(), untimed, prediction(1, "bob")]))
    with store.read() as db:
        (held,) = (e for e in export(db, "ada")["held"]["events"] if e["type"] == "prediction")
    assert (held["model"], held["probabilities"]) == ("theirs", untimed["probabilities"])
    erase(writer, ["ada"])
    assert writer.append(batch_of([prediction(2)])).stored == 0
    with store.read() as db:
        stored = blocks.tables(db, NAME, "prediction_events")
        assert [table["learner"].to_pylist() for table in stored] == [["bob"]]
