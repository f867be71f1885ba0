"""Simulated Canvas Live Events, in the forms that Canvas documents."""

import tomllib

import numpy as np
import pytest
from typer.testing import CliRunner

import service.cli.course_file  # noqa: F401
from consumers.common import people
from service.cli.app import app
from tests.support.platforms import caliper_event, envelope
from tests.support.reading import course_file, jsonl, marks_seen, read

urn = "urn:instructure:canvas:{}:{}".format
COURSE = {"id": urn("course", 77), "type": "CourseOffering"}
SECTION = {"id": urn("course", "77:section:5"), "type": "CourseSection"}
ADA, BOB, TESS = (urn("user", number) for number in (1, 2, 9))
ESSAY = urn("assignment", 31)


def live_event(actor, role, action, day, target, **more):
    membership = {"id": urn("course", f"77:{role}:0"), "organization": COURSE}
    membership |= {"roles": [role]} if role else {}
    fields = {"actor": {"id": actor, "type": "Person"}, "object": target, "group": COURSE}
    fields |= {"membership": membership} | more
    return envelope(caliper_event("", action, f"2026-{day}T10:00:00.000Z") | fields)


def enrolment(user, state, day, number=1, kind="StudentEnrollment", **more):
    stated = {"course_id": COURSE["id"], "type": kind, "user_id": user, "workflow_state": state}
    target = {"id": urn("enrollment", number), "extensions": {"com.instructure.canvas": stated}}
    return live_event(TESS, "Instructor", "Modified", day, target, **more)


def viewed(user, role="Learner"):
    return live_event(user, role, "NavigatedTo", "09-09", {"id": urn("wikiPage", 5)})


def attempt(learner, work):
    return {"id": urn("submission", 1), "type": "Attempt", "assignee": learner, "assignable": work}


def graded(day, marker=(TESS, "Instructor"), **score):
    generated = {"id": urn("submission", 1), "type": "Score", "maxScore": 10} | score
    return live_event(*marker, "Graded", day, attempt(ADA, ESSAY), generated=generated)


@pytest.fixture
def found(tmp_path):
    physics = course_file(tmp_path, f'platform_ids = ["{COURSE["id"]}"]', "")
    return lambda *sent: read(physics, jsonl(tmp_path / "events.jsonl", sent))


@pytest.mark.parametrize("group", [COURSE, SECTION, None, {"id": urn("account", 1)}])
def test_an_enrolment_is_of_the_user_in_its_extension(found, group):
    sent = [(ADA, "active", "09-08", 1), (BOB, "invited", "09-08", 2), (BOB, "deleted", "09-20", 2)]
    outcome = found(*(enrolment(*each, group=group) for each in sent))
    final = outcome.year.final()
    assert (final.learners.tolist(), final.joined.astype(int).tolist()) == ([ADA, BOB], [1, 1])
    assert (outcome.year.as_of_week(2).active.tolist(), int(final.left[1])) == ([True, False], 13)
    assert not outcome.refused + outcome.ignored


@pytest.mark.parametrize(
    ("changes", "active"),
    [
        ([("inactive", "09-15", 1), ("active", "09-22", 1)], [False, True]),
        ([("deleted", "09-15", 1), ("active", "09-22", 2)], [False, True]),
        ([("active", "09-15", 2), ("deleted", "09-16", 1)], [True, True]),
        ([("active", "09-15", 2), ("deleted", "09-16", 1), ("deleted", "09-22", 2)], [True, False]),
        ([("completed", "09-15", 1)], [False, False]),
    ],
)
def test_a_learner_is_enrolled_while_any_of_their_enrolments_stands(found, changes, active):
    year = found(enrolment(ADA, "active", "09-08"), *(enrolment(ADA, *c) for c in changes)).year
    assert [year.as_of_week(week).active[0] for week in (2, 3)] == active


def test_an_enrolment_concluded_with_the_course_is_no_withdrawal(found):
    outcome = found(enrolment(ADA, "active", "09-08"), enrolment(ADA, "completed", "11-13"))
    assert not outcome.of("withdrawal", "learner")
    assert outcome.ignored == {"an enrolment that ends with its course is no withdrawal": 1}


@pytest.mark.parametrize("kind", ["TaEnrollment", "ObserverEnrollment", "StudentViewEnrollment"])
def test_an_enrolment_in_another_role_makes_no_learner(found, kind):
    outcome = found(viewed(ADA), viewed(BOB), enrolment(BOB, "active", "09-08", kind=kind))
    assert (outcome.learners, outcome.ignored) == ([ADA], {people.STAFF: 1})


def test_someone_with_no_role_in_the_course_is_not_enrolled_by_looking_at_it(found):
    assert found(viewed(BOB, None), viewed(ADA, None), viewed(ADA)).learners == [ADA]


def test_a_quiz_is_one_assessment_though_it_is_handed_in_under_another_id(tmp_path):
    handed_in = live_event(ADA, "Learner", "Submitted", "09-18", attempt(ADA, urn("quiz", 12)))
    events = jsonl(tmp_path / "quiz.jsonl", [viewed(ADA), handed_in, graded("09-18", scoreGiven=7)])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        CliRunner().invoke(app, ["init", str(events), "--course", "c"], catch_exceptions=False)
    (draft,) = tmp_path.glob("*.toml")
    listed = tomllib.loads(draft.read_text())["assessments"]
    assert [each.get("id", each["name"]) for each in listed] == [ESSAY]


@pytest.mark.parametrize("blank", [{}, {"scoreGiven": None}])
def test_a_cleared_grade_is_taken_back_until_the_next_one(found, blank):
    sent = graded("09-10", scoreGiven=2), graded("09-17", **blank), graded("09-24", scoreGiven=6)
    year = found(*sent[::-1]).year
    assert [list(marks_seen(year, week).values()) for week in (1, 2, 3)] == [[0.2], [], [0.6]]
    cleared = year.as_of_week(2)
    assert np.isnan([cleared.marked, cleared.handed_in]).all()


def test_work_handed_in_or_marked_through_another_learner_leaves_both_learners(found):
    for_group = live_event(BOB, "Learner", "Submitted", "09-18", attempt(ADA, ESSAY))
    outcome = found(viewed(BOB), for_group, graded("09-18", (BOB, "Learner"), scoreGiven=7))
    assert (outcome.learners, outcome.of("submission", "learner")) == ([ADA, BOB], [ADA])


def test_a_teacher_may_hand_in_for_a_learner_and_is_no_learner_by_a_preview(found):
    sent = [
        live_event(TESS, "Instructor", "Submitted", "09-18", attempt(who, ESSAY))
        for who in (ADA, TESS)
    ]
    assert (found(*sent).learners, found(*sent).of("submission", "learner")) == ([ADA], [ADA])
