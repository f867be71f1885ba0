import re
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient

from service import explanations, status
from service.pages.links import year_link
from tests.support.facts_course import NAME, START, TODAY, Course, at, section, table_rows, text
from trustcast.store.events import loading
from trustcast.store.privacy import erasure
from trustcast.store.privacy.export import export

PEERS = [f"peer{n}" for n in range(10)]


def graded(folders, monkeypatch, secret=3):
    """Homework with a dropped mark, and exams. Everyone's mock exam is hidden, as is Ada's h4."""
    course = Course.opened(folders, monkeypatch, pass_mark=9)
    rule = {"aggregation": "mean", "drop_lowest": 1}
    course.add("category", category="home", title="Homework", weight=40, **rule)
    course.add("category", category="exams", title="Exams", weight=60, aggregation="natural")
    for n in range(1, 7):
        due = str(START + timedelta(days=9 * n))
        course.add("assessment", assessment=f"h{n}", category="home", due=due)
    exam = {"category": "exams", "out_of": 20}
    course.add(
        "assessment", assessment="mock", title="Secret mock", hidden=True, due_day=20, **exam
    )
    course.add("assessment", assessment="final", title="Final exam", **exam)
    for number, learner in enumerate(["ada", *PEERS]):
        course.add("enrolment", learner=learner)
        course.add("activity", 3 * number, learner=learner)
        for work, day in [("h1", 9), ("h2", 18), ("h3", 27), ("h4", 36), ("mock", 20)]:
            own = {"learner": learner, "assessment": work}
            hidden = (learner, work) == ("ada", "h4")
            score = secret if hidden or work == "mock" else 10 + (number + day) % 7
            course.add("submission", day - 1, **own)
            course.add("mark", day + 1, score=score, out_of=20, hidden=hidden, **own)
    course.run()
    return course


@pytest.fixture
def course(tmp_path_factory, monkeypatch):
    return graded(tmp_path_factory, monkeypatch)


def everything_ada_sees(course):
    """Her page, less its form's ticket, and each explanation as a study would draw it."""
    page = re.sub(r'<input type="hidden"[^>]*>', "", course.own_page("ada"))
    with course.school.context.store.read() as db:
        case = explanations.load(db, NAME, "ada")
        return [page, *(each.render(case) for each in explanations.offered(case))]


def test_nothing_that_a_learner_sees_depends_on_a_hidden_mark(
    course, tmp_path_factory, monkeypatch
):
    other = graded(tmp_path_factory, monkeypatch, secret=19)
    seen = everything_ada_sees(course)
    assert seen == everything_ada_sees(other) and len(seen) > 5
    assert "heading for about" in seen[0] and "Secret" not in seen[0]
    assert "A typical learner" in "".join(seen)
    marks = [dict(r[::3] for r in table_rows(each.page("ada"), "work")) for each in (course, other)]
    assert [each["Secret mock"] for each in marks] == ["3.0 Hidden", "19.0 Hidden"]
    assert "hidden from the learner are not in this prediction" in course.page("ada")

    course.add("mark", TODAY, learner="ada", assessment="mock", score=12, out_of=20)
    course.catch_up()
    assert everything_ada_sees(course) == seen

    for each in (course, other):
        each.set_clock(120)
        each.run()
    assert everything_ada_sees(course) == everything_ada_sees(other)
    assert "Final grade:" in text(course.page("ada"))
    assert "Your school will tell you your final grade" in course.own_page("ada")


def test_a_mark_that_is_hidden_after_a_run_takes_that_runs_prediction_with_it(course):
    course.add("assessment", TODAY, assessment="h3", category="home", hidden=True)
    course.catch_up()
    page = course.own_page("ada")
    assert "Your prediction is not shown just now" in page and "heading for" not in page
    course.set_clock(50)
    course.run()
    weeks = [row[0].split()[0] for row in table_rows(course.own_page("ada"), "compact")]
    assert weeks == ["7", "4", "3", "2", "1"]


def test_teachers_read_the_scheme_in_words_and_what_cannot_be_followed_is_named(course, capsys):
    words = text(section(course.staff.get(year_link(NAME)).text, "grading"))
    assert "Homework 40%. It is the plain average of its marks. The lowest mark does not" in words
    assert "Secret mock 30% Hidden from learners" in words and "and 9 passes" in words
    assert "cannot be followed" not in course.staff.get(year_link(NAME)).text

    course.add("category", 1, category="exams", title="Exams", weight=60, formula="=max(a, b)")
    course.catch_up()
    named = "“Exams” is calculated by a formula"
    for page in ("", "learners", "learners/ada", "report"):
        assert named in course.staff.get(year_link(NAME, page)).text, page
    status.show(course.school.context)
    assert named in " ".join(capsys.readouterr().out.split())
    api = TestClient(course.school.app, course.school.context.settings.url)
    messages = {each["course"]: each["message"] for each in api.get("/api/courses").json()}
    assert named in messages[NAME.course]
    own = course.own_page("ada")
    assert "may differ from your gradebook" in own and named not in own


def test_a_learners_own_due_date_is_shown_exported_and_erased(course):
    course.add("extension", 40, learner="ada", assessment="h5", due=at(48).isoformat())
    course.add("extension", 40, group="evening", assessment="h6", due=at(60).isoformat())
    course.catch_up()
    work = [dict(r[::3] for r in table_rows(course.page(who), "work")) for who in ("ada", "peer0")]
    assert [each["h5"] for each in work] == ["To come", "Due today"]
    context = course.school.context
    with context.store.read() as db:
        events = export(db, "ada")["held"]["events"]
    assert [each["due"] for each in events if each["type"] == "extension"] == [at(48).isoformat()]
    erasure.erase(context.writer, ["ada"])
    with context.store.read() as db:
        records = loading.records(db, NAME).to_pandas()
    assert records.group[records.type == "extension"].tolist() == ["evening"]
