import csv

import pytest

from tests.support import page_school, visiting
from tests.support.study_school import WEEK
from trustcast.store.runs import results


@pytest.fixture
def school(tmp_path_factory):
    return page_school.opened(tmp_path_factory)


def test_a_learner_sees_their_own_grade_only_while_they_consent(school):
    learner, classmate = school.learners("group-2")[:2]
    with school.context.store.read() as db:
        grade = results.sheet(db, school.name, WEEK).set_index("learner").grade[learner.learner]
    client, address = school.visit(learner), school.link("me", id=classmate.learner)
    assert client.get("/").headers["location"] == school.link("me")
    assert "out of 20" not in client.get(address).text

    client.send_form(school.link("me/consent"), answer="yes")
    page = client.get(address).text
    assert f"heading for about {grade:.1f} out of 20" in page
    assert "How this course is graded" in page and "How past years ended" in page
    assert "out of 20" not in school.visit(classmate).get(address).text

    client.send_form(school.link("me/consent"), answer="no")
    assert "out of 20" not in client.get(address).text


def test_the_page_is_off_unless_the_course_switches_it_on(tmp_path_factory):
    school = page_school.opened(tmp_path_factory, defaults={})
    learner = school.learners()[0]
    assert school.visit(learner).get(school.link("me")).headers["location"].startswith("/sign-in")
    visiting.add_user(school.context, learner.email, "teacher")
    assert school.visit(learner).get(school.link("me")).status_code == 403


def test_a_learner_who_has_withdrawn_is_shown_no_prediction(school):
    learner = school.learners()[0]
    client = school.consenting(learner)
    school.add_event("withdrawal", learner)
    page = client.get(school.link("me")).text
    assert "You have left this course" in page and "heading for" not in page


def test_only_a_fairly_sure_prediction_reassures_a_learner(school):
    with school.context.store.read() as db:
        predicted = results.sheet(db, school.name, WEEK).sort_values("trust")
    staying = {row.learner: row for row in school.learners()}
    succeeding = predicted[(predicted.predicted == "success") & predicted.learner.isin(staying)]
    exported = school.visit("head").get(school.link("learners.csv")).content.decode("utf-8-sig")
    newer = [
        row["learner"]
        for row in csv.DictReader(exported.splitlines())
        if row["newer_marks"] == "true"
    ]
    changed = succeeding.learner.isin(newer)
    unsure = predicted[
        (predicted.trust < 0.6) & predicted.learner.isin(staying) & ~predicted.learner.isin(newer)
    ]
    spanning = succeeding[~changed & (succeeding.trust >= 0.6) & (succeeding.grade_low < 8)]
    page = school.consenting(staying[spanning.learner.iloc[0]]).get(school.link("me")).text
    assert "It could still go" in page
    chosen = {
        "It could still go": unsure.learner.iloc[0],
        "You are on track": succeeding[~changed].learner.iloc[-1],
        "Your marks have changed": succeeding[changed].learner.iloc[-1],
    }
    for heading, learner in chosen.items():
        page = school.consenting(staying[learner]).get(school.link("me")).text
        assert [each for each in chosen if each in page] == [heading]
