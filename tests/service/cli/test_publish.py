import pytest
from typer.testing import CliRunner

import service.cli.publish  # noqa: F401
from consumers.kafka import topic
from service.cli.app import app
from service.processes import consuming
from service.settings import load
from tests.consumers.exports.test_enrolments import gradebook as with_suspended
from tests.consumers.exports.test_leavers import LISTED, active_only, left_in
from tests.support.decoded_store import holding
from tests.support.events import NAME, click, plan, sent, stored_year
from tests.support.platforms import moodle_gradebook
from tests.support.reading import course_file, jsonl, marks_seen, write
from tests.support.running import catch_up, context_of, on_topic
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.store.events import loading
from trustcast.store.privacy.erasure import erase

ESSAY = "Assignment: Essay"


@pytest.fixture(autouse=True)
def settings(kafka, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRUSTCAST_NOW", "2026-10-20")
    for name, value in on_topic(kafka).items():
        monkeypatch.setenv(f"TRUSTCAST_KAFKA__{name.upper()}", value)
    return load()


def publish(*arguments):
    return CliRunner().invoke(app, ["publish", *map(str, arguments)], catch_exceptions=False).output


def gradebook(folder, taken, ada, bob):
    rows = [("Ada A", "ada", ada, "-"), ("Bob B", "bob", bob, "-")]
    return course_file(folder), write(folder / "grades.csv", moodle_gradebook(taken, rows))


def messages_on_topic(settings):
    return topic.watermarks(settings.kafka)[0][1]


def test_events_and_a_course_file_are_published_with_no_store(tmp_path):
    assert "Published 6 events" in publish(jsonl(tmp_path / "e.jsonl", [*plan(), click(1)]))
    assert "Published 3 events" in publish(course_file(tmp_path))
    assert not (tmp_path / "trustcast.db").exists()


def test_a_refused_row_stops_everything(tmp_path, settings):
    with pytest.raises(InputError, match=r"line 2.*Nothing was published"):
        publish(jsonl(tmp_path / "e.jsonl", [click(1), click(1, time="soon")]))
    assert messages_on_topic(settings) == 0


def test_a_weekly_gradebook_is_compared_with_the_stored_marks(tmp_path, settings):
    context = context_of("sqlite:///trustcast.db", kafka=settings.kafka)
    with consuming(context):
        publish(*gradebook(tmp_path, "2026-09-28", 10, 8))
        publish(*gradebook(tmp_path, "2026-10-12", 10, "-"))
        catch_up(context)
    year = stored_year(context.store)
    assert marks_seen(year, 4) == {("ada", ESSAY): 0.5, ("bob", ESSAY): 0.4}
    assert marks_seen(year, 6) == {("ada", ESSAY): 0.5}


def test_a_gradebook_is_refused_with_no_store_or_one_that_is_behind(tmp_path, settings):
    files = gradebook(tmp_path, "2026-09-28", 10, 8)
    with pytest.raises(InputError, match="no store"):
        publish(*files)
    context_of("sqlite:///trustcast.db")
    publish(*files)
    sent = messages_on_topic(settings)
    with pytest.raises(InputError, match="has not yet read"):
        publish(*files, "--wait", 0)
    assert messages_on_topic(settings) == sent


def test_a_table_of_predictions_goes_through_the_topic(tmp_path, settings):
    table = (
        "course,year,model,week,learner,p_success,p_high_risk\nphysics,2026,theirs,2,ada,0.7,0.3\n"
    )
    publish(jsonl(tmp_path / "e.jsonl", plan()), write(tmp_path / "p.csv", table))
    context = context_of(f"sqlite:///{tmp_path}/store.db", kafka=settings.kafka)
    with consuming(context):
        catch_up(context)
    with context.store.read() as db:
        assert sent(loading.load(db, NAME, CourseOptions()), 2) == {"ada": 0.7}


@pytest.mark.parametrize("erased", ["before", "after"])
def test_a_published_leaver_is_erased_under_both_of_their_ids(tmp_path, settings, erased):
    def publish_exports(*texts):
        paths = [write(tmp_path / f"{n}.csv", text) for n, text in enumerate(texts)]
        publish(course_file(tmp_path), *paths, "--per-message", 1)
        catch_up(context)

    context = context_of("sqlite:///trustcast.db", kafka=settings.kafka)
    with consuming(context):
        publish_exports(active_only(5), left_in(3, "suspended"))
        if erased == "before":
            erase(context.writer, ["moodle-70"])
        publish_exports(with_suspended(6, ada="suspended"), left_in(3, "suspended"))
    if erased == "after":
        erase(context.writer, ["7"])
    assert set(stored_year(context.store).final().learners) == LISTED
    assert holding(context.store, "Byron", "byron", "moodle-70") == set()
