import csv
import html
import re
from datetime import timedelta

import pytest
import sqlalchemy as sa

from jobs.replay import saving
from jobs.replay.run import replay
from jobs.simulator.years import school as simulate
from jobs.weekly import summary
from jobs.weekly.redo import request_redo
from jobs.weekly.scheduler import run_due
from service.pages.links import learner_link, year_link
from service.presentation import wording
from tests.support import events, page_school, study_school
from tests.support.facts_course import section, text
from tests.support.present import NOW
from tests.support.study_school import WEEK
from trustcast.events.batch import YearId
from trustcast.state.in_memory import InMemoryYears
from trustcast.store import tables
from trustcast.store.runs import results


@pytest.fixture
def school(tmp_path_factory):
    return page_school.opened(tmp_path_factory)


@pytest.fixture
def empty(tmp_path):
    return page_school.staffed(study_school.opened(f"sqlite:///{tmp_path}/s.db"), events.NAME)


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def add_course(school, name, learners, weeks_ago=2):
    """A small course with no past of its own."""
    start = NOW - timedelta(weeks=weeks_ago, days=2)
    new = [events.event("course", start=str(start.date()), weeks=12)]
    new += [events.event("assessment", assessment="t", weight=1, due_day=30)]
    new += [events.event("enrolment", learner=f"{name}/{n} %41") for n in range(learners)]
    heading = {"course": name, "year": "2026/27", "time": start.isoformat()}
    school.context.writer.append(events.batch_of([each | heading for each in new]))
    run_due(school.context.store, school.context.settings.options, NOW)
    return YearId(name, "2026/27")


def fire(school, name, kind, state="firing"):
    alert = {"week": 2, "kind": kind, "scope": "marks", "state": state, "facts": {}}
    with school.context.store.write() as db:
        db.execute(sa.insert(tables.alerts).values(name._asdict() | alert | {"message": "Look."}))


def test_the_course_page_words_the_stored_figures_and_keeps_recall_apart_from_precision(school):
    with school.context.store.read() as db:
        trust = results.trust(db, school.name, "live", "revised")
    client = school.visit("manager")
    for week, view in ((WEEK, "Live estimate"), (3, "revised with later marks")):
        rows = trust[(trust.week == week) & (trust.as_of_week == WEEK)].set_index("scope")
        page, best = words(client.get(school.link(week=week))), rows.loc["success"]
        assert view in page
        assert f"{wording.percent(rows.accuracy.overall)} of all predictions" in page
        shares = f"{wording.percent(best.accuracy)} {wording.percent(best.precision)}"
        assert re.search(rf"Found Flags right .* Success \d+ {shares}", page)


def test_a_course_with_an_alert_comes_first_and_a_gap_makes_every_page_doubtful(school):
    other = add_course(school, "Art & design", 12)
    learner = school.learners("group-2")[0]
    manager, teacher, own = *map(school.visit, ("manager", "teacher")), school.consenting(learner)

    def doubts():
        return [
            "Doubtful" in manager.get("/").text,
            "are doubtful" in manager.get(school.link()).text,
            "are doubtful" in teacher.get(school.link("learners")).text,
            "are doubtful" in teacher.get(learner_link(school.name, learner.learner)).text,
            next(csv.DictReader(teacher.get(school.link("learners.csv")).iter_lines()))["doubtful"]
            == "true",
            "do not rely on it" in own.get(school.link("me")).text,
        ]

    def first():
        return re.search(r'<th scope="row"><a href="([^"]+)"', manager.get("/").text)[1]

    fire(school, school.name, "data_gap")
    assert all(doubts()) and first() == school.link()
    fire(school, school.name, "data_gap", "resolved")
    fire(school, other, "trust_drop")
    assert not any(doubts()) and first() == year_link(other)
    assert "Resolved" in manager.get(school.link()).text


def test_a_tiny_new_course_shows_borrowed_history_and_no_figure(school):
    name, client = add_course(school, "100% a/b?#", 3), school.visit("manager")
    page = client.get(year_link(name))
    assert "rest on the past of" in page.text and "Too few learners to judge" in page.text
    weights = text(section(page.text, "grading"))
    assert not re.search(r"\d%", words(page).replace(weights, "").replace(name.course, ""))
    assert 'class="chart"' not in page.text
    row = re.search(rf'<a href="{year_link(name)}">.*?</tr>', client.get("/").text, re.S)[0]
    assert "Little history" in row and "Withheld" in row and " in 10" not in row
    assert "little history" not in client.get(school.link()).text


def test_with_no_history_the_pages_say_that_predictions_rest_on_the_starter(empty):
    client = empty.visit("administrator")
    assert "There is no course yet" in client.get("/").text
    name = add_course(empty, "physics", 12)
    assert "Little history" in client.get("/").text
    for page in ("", "learners"):
        assert "rest on the starter model" in words(client.get(year_link(name, page)))
    assert len(client.get(year_link(name, "learners.csv")).text.splitlines()) == 13
    assert "No prediction yet" not in client.get(learner_link(name, "physics/0 %41")).text
    assert "rest on the starter model" in words(client.get(year_link(name, "report")))


def test_a_run_that_waits_for_a_feed_says_for_what(school):
    start, name = NOW - timedelta(weeks=3, days=2), school.name._replace(year="evening")
    heading = name._asdict() | {"time": start.isoformat()}
    new = [events.event("course", start=str(start.date()), weeks=12), *events.plan()[1:]]
    school.context.writer.append(events.batch_of([each | heading for each in new]))
    run_due(school.context.store, school.context.settings.options, NOW)
    client = school.visit("manager")
    assert "Waiting for data" in client.get("/").text
    assert re.search("waits for .*activity", words(client.get(year_link(name))))


def test_the_page_and_the_report_say_when_frozen_weeks_were_run_again(school, monkeypatch):
    store, options = school.context.store, school.context.settings.options
    monkeypatch.setenv("TRUSTCAST_NOW", (NOW + timedelta(weeks=1)).isoformat())
    run_due(store, options, NOW + timedelta(weeks=1))
    client, notice = school.visit("manager"), f"from week {WEEK} were worked out again"
    assert notice not in words(client.get(school.link()))
    request_redo(store, *school.name, WEEK)
    run_due(store, options, NOW + timedelta(weeks=1))
    for page in ("", "report"):
        assert notice in words(client.get(school.link(page)))


def test_a_year_with_no_calendar_or_yet_to_start_says_so(empty):
    empty.context.writer.append(events.batch_of([events.click(1)]))
    summary.refresh(empty.context.store, empty.context.settings.options)
    client, later = empty.visit("administrator"), add_course(empty, "later", 1, weeks_ago=-3)
    assert "no `course` event" in words(client.get(empty.link("learners"), follow_redirects=True))
    assert "The year starts on" in words(client.get(year_link(later)))
    assert "No calendar" in client.get("/").text
    assert client.get("/courses/no/such").status_code == 404


def test_predictions_that_are_out_of_date_are_marked(school, monkeypatch):
    assert "is late" not in school.visit("teacher").get(school.link("learners")).text
    monkeypatch.setenv("TRUSTCAST_NOW", (NOW + timedelta(days=9)).isoformat())
    page = words(school.visit("teacher").get(school.link("learners")))
    assert f"run is late What you see is from week {WEEK}" in page


def test_a_closed_year_is_shown_as_it_turned_out(empty, monkeypatch):
    for batch in simulate(courses=1, learners=60, weeks=4, past_years=1, fault=None, week=1):
        empty.context.writer.append(batch)
    monkeypatch.setenv("TRUSTCAST_NOW", (later := NOW + timedelta(weeks=12)).isoformat())
    (outcome,) = run_due(empty.context.store, empty.context.settings.options, later)
    client = empty.visit("manager")
    page = words(client.get(year_link(outcome.name)))
    # Its events stop after week 1.
    assert "Checked against doubtful final grades" in page and "Do not rely on the figures" in page
    assert "No course is running" in client.get("/").text
    assert client.get(year_link(outcome.name, "report")).status_code == 200


@pytest.mark.parametrize("events_stored", [True, False])
def test_a_saved_replay_is_shown_and_labelled_as_one(empty, events_stored):
    batches = list(simulate(courses=1, learners=60, weeks=4, past_years=1, fault=None, week=20))
    years = InMemoryYears(batches)
    for batch in batches if events_stored else []:
        empty.context.writer.append(batch)
    summary.refresh(empty.context.store, empty.context.settings.options)
    saving.save(empty.context.store, replay(years, name := max(years)))
    empty.catch_up()
    client = empty.visit("administrator")
    assert year_link(name) in client.get("/").text
    page = words(client.get(year_link(name)))
    assert "This year was replayed" in page and "Checked against final grades" in page
    assert ("Year report" in page) == events_stored
    listed = client.get(year_link(name, "learners"))
    assert "like a typical learner" not in words(listed)
    for address in re.findall(r'href="([^"#]*/learners/[^"#]+)"', listed.text)[:1]:
        assert "Final grade:" in words(client.get(address))


def test_a_first_run_is_late_only_once_its_year_has_been_stored_for_two_hours(empty, monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", NOW.isoformat())
    for batch in simulate(courses=1, learners=12, weeks=8, past_years=0, fault=None, now=NOW):
        empty.context.writer.append(batch)
    empty.catch_up()
    home = empty.visit("manager").get("/").text
    assert "First run under way" in home and "late" not in words(empty.visit("manager").get("/"))
    monkeypatch.setenv("TRUSTCAST_NOW", (NOW + timedelta(hours=3)).isoformat())
    assert "Run is late" in empty.visit("manager").get("/").text


def test_a_trust_drop_is_on_each_prediction_in_the_list_on_its_page_and_in_the_csv(school):
    fire(school, school.name, "trust_drop")
    teacher, learner = school.visit("teacher"), school.learners("group-2")[0].learner
    row = next(csv.DictReader(teacher.get(school.link("learners.csv")).iter_lines()))
    assert (row["doubt"], row["trust_drop"], row["doubtful"]) == ("trust_drop", "marks", "false")
    listed = teacher.get(school.link("learners")).text
    assert listed.count(">Trust dropped<") == listed.count('data-label="Prediction"') > 0
    notes = teacher.get(learner_link(school.name, learner)).text.partition('id="notes"')[2]
    assert "Trust dropped" in notes.partition("<form")[0]
    assert "Not to be relied on" in school.visit("manager").get("/").text
