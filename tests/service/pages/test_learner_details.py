import re
from datetime import timedelta

import pytest
import sqlalchemy as sa

from service.pages.links import learner_link, year_link
from service.report import year_report
from tests.support.facts_course import NAME, START, TODAY, Course, section, table_rows, text
from tests.support.trustcast_server import Trustcast
from tests.support.waiting import wait_until
from trustcast.step import step
from trustcast.store import tables
from trustcast.store.events import loading
from trustcast.store.runs import results, shown

WEIGHTS = [1, 1, 2, 1, 1, 2, 1, 1, 2, 1]


def dated(day):
    when = START + timedelta(days=day)
    return f"{when.day} {when:%b %Y}"


def give(course, learner, test, score, day, *, submitted=True):
    work = {"learner": learner, "assessment": f"t{test}"}
    if submitted:
        course.add("submission", day - 1, **work)
    if score is not None:
        course.add("mark", day, score=score, out_of=20, **work)


def planned(course, tests=10, *, feeds=True):
    """Ada has marks on the five tests that are past, Bob has done nothing, and Cy awaits marks."""
    for n, weight in enumerate(WEIGHTS[:tests], 1):
        due = str(START + timedelta(days=8 * n))
        course.add("assessment", assessment=f"t{n}", weight=weight, due=due)
    for learner in ("ada", "bob", "cy", *(f"peer{n}" for n in range(10))):
        course.add("enrolment", learner=learner)
    for n, score in enumerate([10, 12, 9, 11, 8], 1):
        give(course, "ada", n, score, 8 * n + 1, submitted=feeds)
        give(course, "cy", n, None, 8 * n, submitted=feeds)
        for peer in range(10):
            give(course, f"peer{peer}", n, 5 + peer + n % 2, 8 * n + 1, submitted=feeds)
    for peer in range(10 * feeds):
        for day in range(0, TODAY, 1 + peer):
            course.add("activity", day + 0.5, learner=f"peer{peer}")
    course.run()
    return course


@pytest.fixture
def course(tmp_path_factory, monkeypatch):
    return Course.copy(tmp_path_factory, monkeypatch, planned)


def marks_needed(page):
    card = page.partition('data-explanation="needed"')[2].partition("</ul>")[0]
    return re.findall(r"<b>([\d.]+)</b>", card)


def test_a_mark_after_the_run_changes_the_mark_needed_and_dates_the_prediction(course):
    page = course.page("ada")
    assert marks_needed(page) == ["13.9", "6.5"] and "Newer marks" not in page
    assert "4.5 points are earned, and 54% of the final grade is still open" in text(page)
    assert f"week 6, from records up to {dated(41)}" in text(page)

    course.set_clock(TODAY + 0.5)
    give(course, "ada", 6, 2, TODAY)
    give(course, "bob", 1, 9, 10)  # dated before the run, but stored after it
    course.store()
    assert "still being read" in course.page("ada")
    course.catch_up()
    for page in (course.page("ada"), course.own_page("ada")):
        assert marks_needed(page) == ["18.7", "8.2"] and "still being read" not in page
        assert "Newer marks are not in this prediction" in page
    flagged = {who for who, row in course.listed().items() if "Newer marks" in row[0]}
    assert flagged == {"ada", "bob"}
    assert {
        who for who, row in course.exported().items() if row["newer_marks"] == "true"
    } == flagged


def test_a_backdated_mark_that_arrives_during_a_run_is_newer_than_its_prediction(
    course, monkeypatch
):
    def step_while_a_mark_arrives(year, *given, **named):
        if year.name == NAME:
            course.set_clock(TODAY + 7.1)
            give(course, "bob", 1, 9, 10)
            course.store()
            course.set_clock(TODAY + 7.2)
        return step(year, *given, **named)

    course.set_clock(TODAY + 7)
    give(course, "cy", 1, 9, 10)  # in time for the run
    monkeypatch.setattr("jobs.weekly.inputs.step", step_while_a_mark_arrives)
    course.run()
    rows = course.exported()
    assert rows["bob"]["week"] == "7"
    assert [who for who, row in rows.items() if row["newer_marks"] == "true"] == ["bob"]
    assert "Newer marks are not in this prediction" in course.page("bob")


def test_nothing_absent_is_praised_and_work_that_waits_is_said_to(course):
    bob, cy = (text(section(course.page(who, "sentences"), "why")) for who in ("bob", "cy"))
    assert "What helps" not in bob and "on time" not in bob
    assert not re.search(r"room to gain in (work handed in|marks)", cy)
    bob, cy = (text(section(course.page(who), "facts")) for who in ("bob", "cy"))
    assert "Never visited Work Nothing handed in, 5 overdue Marks No marks yet" in bob
    assert "5 handed in, 5 waiting for marks Marks Waiting for marks" in cy


def test_a_course_with_only_a_gradebook_says_nothing_of_activity_or_timing(
    tmp_path_factory, monkeypatch
):
    course = planned(Course.opened(tmp_path_factory, monkeypatch), feeds=False)
    for key in ("bars", "force", "sentences", "importance", "peers"):
        assert not re.search(r"(?i)timing|\blate\b|busier|active on", text(course.page("ada", key)))
    assert "Last visit No activity data" in text(course.page("ada"))
    assert table_rows(course.page("bob"), "work")[0][-1] == "No mark yet"
    assert (course.exported()["bob"]["overdue"], course.exported()["bob"]["last_visit"]) == ("", "")


def test_the_table_and_the_card_share_one_scheme_with_unannounced_work(
    tmp_path_factory, monkeypatch
):
    course = Course.opened(tmp_path_factory, monkeypatch, total_weight=13)
    page = planned(course, tests=6).page("ada")
    assert table_rows(page, "work")[-1] == ["Not yet announced", "", "38%", ""]
    assert marks_needed(page) == ["13.9", "6.5"]


def test_once_all_is_marked_the_grade_is_final_and_is_not_rounded_over_a_bound(course):
    for n in range(6, 11):
        give(course, "ada", n, 6.4, TODAY)  # which comes to 7.98
    course.catch_up()
    for page in map(text, (course.page("ada"), course.own_page("ada"))):
        assert "7.9 out of 20 ▲ High risk" in page
        assert not re.search("(?i)heading for|can change it|still open|likely.* between", page)
    assert course.listed()["ada"][1] == "7.9 Final grade"


def test_a_later_start_is_shown_and_earlier_work_is_not_overdue(course):
    course.add("enrolment", TODAY, learner="dee", start=str(START + timedelta(days=50)))
    course.add("enrolment", TODAY, learner="eve")
    course.catch_up()
    page = course.page("dee")
    assert f"Starts {dated(50)}" in text(page) and "Overdue" not in page
    assert [row[-1] for row in table_rows(page, "work")][5:7] == [
        "Due before they joined",
        "To come",
    ]
    listed = course.listed()
    assert listed["dee"][0] == f"No prediction: starts on {dated(50)}"
    assert listed["eve"][0] == "No prediction: from the next run"


def test_due_today_follows_the_clock_with_no_job_in_between(course):
    for day, state in ((47.9, "To come"), (48.3, "Due today"), (49.01, "Overdue")):
        course.set_clock(day)
        assert table_rows(course.page("ada"), "work")[5][-1] == state


def test_a_note_is_dated_in_the_courses_zone(course):
    course.set_clock(TODAY + 1.02)
    course.staff.send_form(learner_link(NAME, "ada") + "/notes", kind="contacted")
    assert dated(TODAY + 1) in section(course.page("ada"), "notes")
    assert course.listed()["ada"][-1] == f"Contacted {dated(TODAY + 1)}"
    assert course.exported()["ada"]["note_date"] == str(START + timedelta(days=TODAY + 1))


def test_a_past_year_shows_final_grades(course):
    for test in range(1, 11):  # work on which nobody was marked would be left out
        give(course, "bob", test, 0, 84)
    course.set_clock(120)
    course.run()
    listed = course.listed()
    assert listed["ada"][1] == "4.5 Final grade"
    assert next(iter(listed.values()))[1] == listed["bob"][1] == "0.0 Final grade"
    assert all(row[1].endswith("Final grade") for row in listed.values())
    assert "Final grade: 4.5 out of 20" in text(page := course.page("ada"))
    assert "Heading for" not in page and course.exported()["ada"]["final_grade"] == "4.538"


@pytest.mark.parametrize("day", [TODAY + 0.5, 120])
def test_the_report_from_stored_facts_equals_the_one_from_events(course, day):
    for n in range(40):
        learner, attributes = f"more{n}", {"grant": n % 2 == 0} | ({"band": n % 3} if n > 3 else {})
        course.add("enrolment", learner=learner, group=f"g{n % 2}", attributes=attributes)
        course.add("activity", 7 * (n % 12) + 7, learner=learner, days=7, count=n % 3)
        for test in range(1, 11 if n % 2 else 2):
            give(course, learner, test, 13, 8 * test)
    course.set_clock(day)
    course.run() if day > 50 else course.catch_up()
    context = course.school.context
    with context.store.read() as db:
        year, weeks = loading.load(db, NAME, context.settings.defaults), results.weeks(db, NAME)
        realised, predicted = results.realised(db, NAME), shown.predicted(db, NAME)
    served = course.staff.get(year_link(NAME, "report")).text
    same = re.sub(r'<a class="back".*?</a>', "", served) == year_report(
        year, weeks, realised, predicted=predicted
    )
    assert same and ("grant" in served.lower()) == (day > 50)


def test_pages_read_no_events_and_one_learners_page_reads_no_table_of_everyone(course):
    keys = ("bars", "importance", "peers")
    before = [text(course.page("ada", key)) for key in keys], course.exported()
    report = course.staff.get(year_link(NAME, "report"))
    with course.school.context.store.write() as db:
        db.execute(sa.update(tables.blocks).values(data=b"unreadable"))
    assert course.exported() == before[1]
    assert course.staff.get(year_link(NAME, "report")).text == report.text
    with course.school.context.store.write() as db:
        db.execute(sa.update(tables.run_artifacts).values(data=b"unreadable"))
    assert [text(course.page("ada", key)) for key in keys] == before[0]


def test_a_store_whose_facts_are_not_filled_yet_shows_predictions_until_a_scheduler_fills_them(
    course,
):
    before = text(course.page("ada"))
    with course.school.context.store.write() as db:
        for table in (tables.year_facts, tables.learner_facts):
            db.execute(sa.delete(table))
    page = course.page("ada")
    assert "Heading for about" in page and "still being read" in page and "As of today" not in page
    assert course.staff.get(year_link(NAME, "report")).status_code == 503
    variables = {
        "TRUSTCAST_DATABASE_URL": course.school.context.store.url,
        "TRUSTCAST_NOW": course.now.isoformat(),
    }
    with Trustcast(["schedule"], variables):
        wait_until(lambda: text(course.page("ada")) == before, what="the facts")


def change_gap(course, week, state, **facts):
    alert = {"kind": "data_gap", "scope": "marks", "message": "Look.", "facts": facts}
    row = NAME._asdict() | alert | {"week": week, "state": state}
    with course.school.context.store.write() as db:
        db.execute(sa.insert(tables.alerts).values(row))


def test_weeks_predicted_from_doubtful_data_stay_marked_once_the_alert_resolves(course):
    with course.school.context.store.write() as db:
        db.execute(sa.delete(tables.alerts))
    assert "oubtful" not in course.page("ada")
    change_gap(course, 4, "firing", since_week=3)
    change_gap(course, 6, "resolved")
    for page in map(text, (course.page("ada"), course.own_page("ada"))):
        assert "Doubtful Weeks 3 to 5" in page
        assert re.findall(r"(\d) \S \w+(?: risk)? Doubtful", page) == ["5", "4", "3"]
    assert "Last week was doubtful" in course.listed()["ada"][3]
    row = course.exported()["ada"]
    assert (row["doubtful"], row["change_doubtful"]) == ("false", "true")


def test_a_year_that_closes_with_a_gap_unresolved_says_so_on_every_page(course):
    course.set_clock(120)
    course.run()
    addresses = [year_link(NAME), year_link(NAME, "learners"), learner_link(NAME, "ada")]
    with course.school.context.store.write() as db:
        db.execute(sa.delete(tables.alerts))
    assert not any("never resolved" in course.staff.get(each).text for each in addresses)
    change_gap(course, 11, "firing")
    change_gap(course, 12, "resolved", reason="year_ended")
    assert all("never resolved" in course.staff.get(each).text for each in addresses)
    assert "Checked against final grades" not in course.staff.get(addresses[0]).text
    assert course.exported()["ada"]["doubtful"] == "true"
