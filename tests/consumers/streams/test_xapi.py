from datetime import date, timedelta

import msgspec
import pytest

from consumers.common import people
from consumers.streams.messages import BROKEN_COURSE_FILE, NO_SHAPE
from consumers.streams.years import NO_YEAR, UNMAPPED
from tests.support.platforms import COURSE_ID, SITE, activity, agent, scored, statement, voiding
from tests.support.reading import (
    Outcome,
    course_file,
    jsonl,
    marks_seen,
    read,
    received,
    write,
)

ANY = {"courses": {"*": "any"}}
MAPPED = {"courses": {COURSE_ID: "physics"}}
ESSAY = '[[assessments]]\nname = "Essay"\nweight = 1\n'


def sample(shared, name):
    """Each statement, with a time where it has none, as its sender would add one."""
    lines = (shared / "formats" / name).read_bytes().splitlines()
    return [{"timestamp": "2026-09-10T10:00:00Z"} | msgspec.json.decode(line) for line in lines]


@pytest.fixture
def physics(tmp_path):
    return course_file(tmp_path, f'platform_ids = ["{COURSE_ID}"]', ESSAY)


def year_of(physics, *statements):
    return read(physics, jsonl(physics.with_name("statements.jsonl"), statements)).year


def test_the_specification_s_examples(shared):
    found = received(*sample(shared, "xapi-adl-spec/statements.jsonl"), **ANY)
    assert found.marks == [
        ("1625378", "https://example.adlnet.gov/AUidentifier", 65, 100),
        (
            "example.learner@example.org",
            "http://example.adlnet.gov/xapi/example/simpleCBT",
            0.95,
            1,
        ),
    ]
    assert "e05aa883-acaf-40ad-bf54-02c8ce485fb0" in found.of("retraction", "target")
    assert set(found.of("enrolment", "learner")) == {
        "1625378", "xapi@example.org", "test@example.com", "example.learner@example.org",
        "example@example.com", "sample.agent@example.com", "joe@example.com",
    }  # fmt: skip
    assert found.ignored == {
        "a sub-statement is a plan, not something done": 1,
        "a group's statement names no one learner": 1,
    }
    assert not found.refused


def test_a_statement_of_version_0_9(shared):
    found = read(shared / "formats/xapi-adl-spec/version-0.9-statement.jsonl", **ANY)
    assert found.of("enrolment", "learner", "name") == [("joe@example.com", "Joe Schmoe")]


def test_jisc_s_statements(shared):
    found = received(*sample(shared, "xapi-jisc/statements.jsonl"), **ANY)
    assert found.marks == [
        ("stu1", "https://moodle.data.alpha.jisc.ac.uk/mod/assign/view.php?id=33", 75, 100)
    ]
    assert len(found.of("activity", "learner") + found.of("submission", "learner")) == 14
    assert "enrolment/cetis" in found.of("retraction", "target")
    assert not found.refused


def test_jisc_s_course_area_is_found_under_its_escaped_key(shared):
    found = received(*sample(shared, "xapi-jisc/statements.jsonl"), courses={"cetis": "c"})
    assert found.of("mark", "course", "year", "learner") == [("c", "2017", "stu1")]
    assert found.of("assessment", "due") == ["2017-11-24T00:00:00+00:00"]


def test_learning_locker_s_records_go_by_the_raw_score_and_the_statement_s_time(shared):
    found = read(shared / "formats/xapi-jisc/learning-locker-records.jsonl", **ANY)
    assert found.of("mark", "learner", "score", "out_of", "time") == [
        ("jisc1", 20, 100, "2019-01-01T00:00:00Z")
    ]
    assert len(found.of("activity", "learner") + found.of("submission", "learner")) == 5
    assert not found.refused


def test_moodle_s_logstore(shared):
    statements = sample(shared, "xapi-moodle-logstore/statements.jsonl")
    found = received(*statements, courses={"http://www.example.org/course/view.php?id=2": "c"})
    page = "http://www.example.org/mod/{}/view.php?id=1".format
    assert set(found.marks) == {
        ("2", page("assign"), 1, 2),
        ("1", page("lesson"), 75, 100),
        ("1", page("quiz"), 50, 100),
        ("1", page("scorm"), 100, 100),
    }
    assert len(found.marks) == 19  # of 21 scores, two are for single questions
    assert found.of("submission", "assessment") == [page("assign")]
    assert found.ignored[people.NOBODY] == 2
    assert set(found.ignored) == {people.NOBODY, people.STAFF, "it is about no course"}
    assert set(found.refused) <= {UNMAPPED}


def test_open_edx_s_three_levels_of_scores_are_not_mixed(shared):
    found = read(shared / "formats/openedx/xapi-statements.jsonl", **ANY)
    ((learner, work, score, out_of),) = found.marks
    assert (learner, score, out_of) == ("32e08e30-f8ae-4ce2-94a8-c2bfe38a70cb", 3, 3)
    assert "type@sequential" in work
    assert found.ignored == {"a course's total is not a mark": 2}
    assert not found.refused
    assert len(found.of("withdrawal", "learner")) == 1


def test_a_sample_with_no_times_is_refused_for_that(shared):
    found = read(shared / "formats/xapi-moodle-logstore/statements.jsonl", **ANY)
    assert found.refused == {"it has no time": 188}


@pytest.mark.parametrize("order", [1, -1])
def test_a_voided_statement_never_counts_whichever_comes_first(physics, order):
    first, mistake = scored("ada", 8), scored("ada", 20, "2026-09-26T10:00:00Z")
    late = voiding(mistake) | {"timestamp": "2026-11-01T10:00:00Z"}
    year = year_of(physics, first, *[mistake, late][::order])
    assert marks_seen(year, 3) == marks_seen(year, 10) == {("ada", "Essay"): 0.4}


def test_a_record_that_its_store_marks_as_voided_does_not_count(physics):
    mistake = scored("ada", 20)
    year = year_of(physics, statement("ada"), mistake, {"statement": mistake, "voided": True})
    assert marks_seen(year, 10) == {}


def test_a_statement_sent_again_with_a_new_time_counts_once(physics):
    click = statement("ada")
    again = click | {"id": click["id"].upper(), "timestamp": "2026-09-12T10:00:00Z"}
    assert year_of(physics, click, again).final().activity.sum() == 1


def test_two_clicks_that_differ_only_in_their_ids_both_count(physics):
    assert year_of(physics, statement("ada"), statement("ada")).final().activity.sum() == 2


def test_twins_with_no_id_both_count_but_not_their_message_sent_again(physics):
    twin = statement("ada") | {"id": None}
    stream = received([twin, twin], [twin, twin], course_files=[str(physics)])
    assert Outcome(read(physics).batches + stream.batches).year.final().activity.sum() == 2


@pytest.mark.parametrize("order", [1, -1])
def test_a_teacher_is_no_learner_whether_seen_to_teach_before_or_after(physics, order):
    messages = [statement("tess"), scored("ada", 8, context={"instructor": agent("tess")})]
    batches = [received(each, course_files=[str(physics)]).batches[0] for each in messages[::order]]
    year = Outcome(read(physics).batches + batches).year
    assert year.as_of_week(3).learners.tolist() == ["ada"]


def test_a_learner_who_enrols_themself_is_no_teacher(physics):
    own = statement("ada", "enrolled", context={"instructor": agent("ada")})
    assert year_of(physics, own).final().learners.tolist() == ["ada"]


def test_the_course_file_keeps_out_staff_and_may_ask_for_stated_enrolments(tmp_path):
    settings = f'platform_ids = ["{COURSE_ID}"]\nenrol = "stated"\nnot_learners = ["tess"]'
    joins = [statement(who, "enrolled") for who in ("ada", "tess")]
    year = year_of(course_file(tmp_path, settings), *joins, statement("visitor"))
    assert year.final().learners.tolist() == ["ada"]


def test_a_learner_is_enrolled_from_their_first_statement_in_a_file_that_runs_backwards(physics):
    year = year_of(physics, statement("ada", time="2026-10-20T10:00Z"), statement("ada"))
    assert year.as_of_week(1).learners.tolist() == ["ada"]


def test_a_suspended_learner_is_withdrawn_until_they_resume(physics):
    away = statement("ada", "suspended", "2026-09-15T10:00Z")
    year = year_of(
        physics, statement("ada"), away, statement("ada", "resumed", "2026-10-01T10:00Z")
    )
    assert [bool(year.as_of_week(week).active[0]) for week in (1, 2, 4)] == [True, False, True]


def test_only_listed_work_counts_where_the_course_file_lists_any(physics):
    year = year_of(physics, scored("ada", 10), scored("ada", 20, work=2, title="Practice"))
    assert year.final().average.tolist() == [10]


def test_all_marked_work_counts_equally_where_none_is_listed(tmp_path):
    physics = course_file(tmp_path, f'platform_ids = ["{COURSE_ID}"]', "")
    year = year_of(physics, scored("ada", 10), scored("ada", 100, work=2, title="Exam", most=100))
    assert year.final().average.tolist() == [15]


def test_a_score_with_no_maximum_takes_the_course_file_s_or_is_refused(physics):
    bare = scored("ada", 8) | {"result": {"score": {"raw": 8}}}
    assert "no maximum" in min(received(bare, course_files=[str(physics)]).refused)
    with_maximum = write(
        physics.with_name("with_maximum.toml"), physics.read_text() + "out_of = 16"
    )
    assert received(bare, course_files=[str(with_maximum)]).marks == [("ada", "Essay", 8, 16)]


def test_the_year_follows_from_the_date(physics):
    write(physics.with_name("next.toml"), physics.read_text().replace("2026", "2027"))
    days = ("2026-08-20", "2026-12-01", "2027-09-30", "2028-09-30")
    sent = [statement("ada", time=f"{day}T10:00Z") for day in days]
    found = received(*sent, course_files=[str(physics.with_name("*.toml"))])
    assert found.of("activity", "year") == ["2026", "2026", "2027"]
    assert found.refused == {NO_YEAR: 1}
    by_setting = received(*sent, year_starts="09-01", **MAPPED)
    assert by_setting.of("activity", "year") == ["2025", "2026", "2027", "2028"]


def test_another_course_s_statement_is_kept_for_later_unless_the_settings_say_not():
    other = statement("ada", course=f"{SITE}/course/view.php?id=9")
    assert received(other, **MAPPED).refused == {UNMAPPED: 1}
    assert received(other, other_courses="ignore").ignored == {"its course is not followed": 1}


def test_an_activity_can_stand_for_a_course_where_none_is_named():
    trained = statement("ada", thing=activity("urn:lesson", "lesson")) | {"context": {}}
    assert received(trained, courses={"urn:lesson": "c"}).of("activity", "course") == ["c"]


def test_statements_wait_in_the_quarantine_while_a_course_file_is_broken(tmp_path):
    broken = write(tmp_path / "physics.toml", "course = ")
    assert received(statement("ada"), course_files=[str(broken)]).refused == {BROKEN_COURSE_FILE: 1}


def test_a_record_store_s_answer_is_read_as_a_file(physics):
    answer = {"statements": [statement("ada"), statement("bob")], "more": ""}
    path = write(physics.with_name("answer.json"), msgspec.json.format(msgspec.json.encode(answer)))
    assert read(physics, path).learners == ["ada", "bob"]


def test_a_misshapen_statement_spoils_no_other():
    found = received([statement("ada") | {"actor": 7}, statement("bob")], **MAPPED)
    assert found.refused == {NO_SHAPE: 1}
    assert found.of("activity", "learner") == ["bob"]


def active_in(year, *weeks):
    return [year.as_of_week(week).active.tolist() for week in weeks]


def changes(*verbs):
    """One for ada in each week, from the first."""
    days = (date(2026, 9, 8) + timedelta(weeks=n) for n in range(len(verbs)))
    return [statement("ada", verb, f"{day}T10:00Z") for verb, day in zip(verbs, days, strict=True)]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("verbs", "active"),
    [
        ("enrolled leave enrolled leave", [True, False, True, False]),
        ("registered unregistered registered viewed", [True, False, True, True]),
        ("enrolled suspended resumed suspended", [True, False, True, False]),
        ("enrolled resumed suspended viewed", [True, True, False, False]),
        ("enrolled suspended leave enrolled", [True, False, False, True]),
    ],
)
def test_the_latest_change_of_enrolment_holds(physics, verbs, active, order):
    sent = changes(*verbs.split())[::order]
    one_by_one = [received(each, course_files=[str(physics)]).batches[0] for each in sent]
    for year in (year_of(physics, *sent), Outcome(read(physics).batches + one_by_one).year):
        assert active_in(year, 1, 2, 3, 4) == [[each] for each in active]


def test_a_learner_who_comes_back_under_a_new_name_is_enrolled(physics):
    sent = changes("enrolled", "leave", "enrolled")
    sent[0]["actor"]["name"], sent[2]["actor"]["name"] = "Ada Byron", "Ada Lovelace"
    assert active_in(year_of(physics, *sent), 3) == [[True]]


@pytest.mark.parametrize(("voided", "active"), [(1, [True, True]), (2, [False, False])])
def test_a_change_of_enrolment_can_be_voided(physics, voided, active):
    sent = changes("enrolled", "suspended", "resumed")
    year = year_of(physics, *sent, voiding(sent[voided]))
    assert active_in(year, 2, 3) == [[each] for each in active]


@pytest.mark.parametrize("order", [1, -1])
def test_a_teacher_s_own_enrolment_makes_no_learner(physics, order):
    sent = [statement("tess", "enrolled"), statement("tess", "resumed")]
    sent.append(scored("ada", 8, context={"instructor": agent("tess")}))
    batches = [received(each, course_files=[str(physics)]).batches[0] for each in sent[::order]]
    assert Outcome(read(physics).batches + batches).learners == ["ada"]


def from_moodle(event, raw, time="2026-09-25T10:00:00Z", dot="."):
    key = "http://lrs.learninglocker.net/define/extensions/info".replace(".", dot)
    return scored("ada", raw, time, context={"extensions": {key: {"event_name": event}}})


@pytest.mark.parametrize("dot", [".", "&46;"])
@pytest.mark.parametrize("event", ["attempt_submitted", "attempt_abandoned"])
def test_moodle_s_zero_for_a_quiz_is_handed_in_and_not_marked(event, dot):
    found = received(from_moodle(rf"\mod_quiz\event\{event}", 0, dot=dot), **MAPPED)
    assert (found.marks, found.of("submission", "learner")) == ([], ["ada"])


def test_moodle_s_other_scores_are_marks_even_at_zero():
    quiz, essay = r"\mod_quiz\event\attempt_submitted", r"\mod_assign\event\submission_graded"
    found = received(from_moodle(quiz, 7), from_moodle(essay, 0), **MAPPED)
    assert found.of("mark", "score") == [0, 7]


def test_a_grade_that_moodle_has_cleared_is_taken_back(physics):
    graded = r"\mod_assign\event\submission_graded"
    year = year_of(physics, from_moodle(graded, 8), from_moodle(graded, -1, "2026-10-01T10:00Z"))
    assert (marks_seen(year, 3), marks_seen(year, 4)) == ({("ada", "Essay"): 0.4}, {})


H5P = f"{SITE}/h5p/3"
H5P_KEY = "http://h5p.org/x-api/h5p-{}".format


@pytest.mark.parametrize(
    ("identity", "kind", "definition", "is_mark"),
    [
        (H5P, "cmi.interaction", {"interactionType": "compound"}, True),
        (H5P, "cmi.interaction", {"extensions": {H5P_KEY("local-content-id"): 3}}, True),
        (f"{H5P}?subContentId=a", "resource", {}, False),
        (f"{H5P}?subContentId=a", "cmi.interaction", {"interactionType": "compound"}, False),
        (f"{H5P}#a", "resource", {"extensions": {H5P_KEY("subContentId"): "a"}}, False),
        (f"{SITE}/question/1", "resource", {"interactionType": "choice"}, False),
    ],
)
def test_a_whole_h5p_exercise_is_a_mark_and_a_part_is_a_click(identity, kind, definition, is_mark):
    exercise = activity(identity, kind)
    exercise["definition"] |= definition
    found = received(scored("ada", 4, most=5) | {"object": exercise}, **MAPPED)
    assert found.marks == ([("ada", H5P, 4, 5)] if is_mark else [])
    assert found.of("activity", "learner") == ([] if is_mark else ["ada"])
