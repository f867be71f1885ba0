from consumers.common import people
from tests.support.platforms import COURSE_ID, SITE, caliper_event, envelope
from tests.support.reading import course_file, jsonl, read, received

SECTION = "https://example.edu/terms/201601/courses/7/sections/1"
LEARNER = "https://example.edu/users/554433"


def test_the_standard_s_events(shared):
    found = read(shared / "formats/caliper-ims/events.jsonl", courses={SECTION: "cps"})
    assert found.marks == [(LEARNER, f"{SECTION}/assess/1", 10, 15)]  # one question's is no mark
    assert found.of("submission", "learner", "assessment") == [(LEARNER, f"{SECTION}/assess/1")]
    assert found.of("enrolment", "learner") == [LEARNER, "https://example.edu/users/778899"]
    assert len(found.of("activity", "learner")) == 20
    assert found.ignored == {
        people.STAFF: 1,
        "it is about no course": 5,
        "what software does is no learner's activity": 1,
    }
    assert not found.refused


def test_the_standard_s_envelopes(shared):
    found = read(shared / "formats/caliper-ims/envelopes.jsonl", courses={SECTION: "cps"})
    assert found.marks == [(LEARNER, f"{SECTION}/assess/1", 10, 15)]
    assert found.of("enrolment", "learner", "year") == [(LEARNER, "2016"), (LEARNER, "2017")]
    assert found.ignored == {
        "a Caliper entity describes something, and is no event": 8,
        "it is about no course": 1,
    }
    assert not found.refused


def test_open_edx_s_events_which_name_no_group(shared):
    course = "http://localhost:18000/course/course-v1:edX+DemoX+Demo_Course"
    found = read(shared / "formats/openedx/caliper-events.jsonl", courses={course: "demo"})
    ((learner, work, score, out_of),) = found.marks
    assert learner == "http://localhost:18000/user/32e08e30-f8ae-4ce2-94a8-c2bfe38a70cb"
    assert (work[-8:], score, out_of) == ("dde61e66", 0, 1)
    assert set(found.of("enrolment", "learner")) == {learner}
    assert found.ignored == {"it is about no course": 1}
    assert not found.refused


def test_a_person_who_marks_is_staff_and_the_assignee_gets_the_mark():
    attempt = {"id": "urn:try", "assignee": f"{SITE}/users/ada", "assignable": "urn:essay"}
    score = {"scoreGiven": 7, "maxScore": 10}
    graded = caliper_event("tess", "Graded", object=attempt, generated=score)
    found = received(envelope(caliper_event("tess"), graded), courses={COURSE_ID: "physics"})
    assert found.marks == [(f"{SITE}/users/ada", "urn:essay", 7, 10)]
    assert found.of("enrolment", "learner") == [f"{SITE}/users/ada"]


def test_a_section_belongs_to_the_course_that_it_is_part_of():
    section = {"id": "urn:section", "subOrganizationOf": {"id": COURSE_ID}}
    found = received(caliper_event("ada", group=section), courses={COURSE_ID: "physics"})
    assert found.of("activity", "course") == ["physics"]


def test_a_learner_who_is_activated_again_is_enrolled_again(tmp_path):
    course = {"id": COURSE_ID, "type": "CourseOffering"}
    sent = [
        caliper_event("ada", action, f"2026-09-{day}T10:00:00Z", object=course)
        for action, day in (("Activated", 10), ("Deactivated", 17), ("Activated", 24))
    ]
    physics = course_file(tmp_path, f'platform_ids = ["{COURSE_ID}"]')
    year = read(physics, jsonl(tmp_path / "events.jsonl", sent)).year
    assert [year.as_of_week(week).active[0] for week in (1, 2, 3)] == [True, False, True]
