"""Learners who are in the log and in no gradebook."""

import pytest

from consumers.common.options import DEFAULT_OPTIONS
from jobs.imports import files
from tests.consumers.exports.test_enrolments import ADA, VIEW, Course, change, day, gradebook
from tests.support.decoded_store import holding
from tests.support.events import event, stored_year
from tests.support.platforms import TEACHER, logged, moodle_gradebook, moodle_log
from tests.support.reading import jsonl
from trustcast.events.check import check_each
from trustcast.store.events import imports
from trustcast.store.privacy import returning
from trustcast.store.privacy.erasure import erase
from trustcast.store.privacy.export import export

LISTED = {str(n) for n in range(10, 20)}


def click(week, who=ADA):
    return logged(f"{day(week, 1)} 09:00", who)


def role(number, whom):
    return logged(f"{day(0, 2)} 09:00", TEACHER, "role", whom=whom, role=number)


def log(*rows):
    return moodle_log([*reversed(rows), VIEW])


def left_in(week, action="unenrolled"):
    return log(change(0, "enrolled"), click(1), change(week, action))


def active_only(week, numbers=range(10, 20)):
    rows = [(f"Learner L{n}", n, 5) for n in numbers]
    return moodle_gradebook(f"{day(week, 6)}T20:00", rows, ["Assignment: Essay (Real)"])


def learners(course):
    return set(stored_year(course.writer.store).final().learners)


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)


@pytest.mark.parametrize("action", ["unenrolled", "suspended"])
def test_they_keep_their_clicks_and_work_until_they_leave(course, action, caplog):
    work = [
        logged(f"{day(2, 1)} 09:00", ADA, "submitted", "Assignment: Essay"),
        logged(f"{day(2, 3)} 09:00", TEACHER, "graded", "Assignment: Essay", whom=ADA),
    ]
    exports = active_only(5), log(change(0, "enrolled"), click(1), *work, change(3, action))
    course.load(*exports)
    assert course.has("moodle-70", 4) == [True, True, False, False]
    final = stored_year(course.writer.store).final()
    assert (final.activity[-1].sum(), final.handed_in[-1, 0]) == (2, 8.375)
    assert f"the log shows marks for 1 learner who left ({action})" in caplog.text
    assert course.load(*exports).stored == course.load(active_only(6), exports[1]).stored == 0


@pytest.mark.parametrize(
    "rows",
    [
        [role(5, ("Learner L10", 10)), role(4, ADA), click(1), change(3, "unenrolled")],
        [logged(f"{day(1, 1)} 09:00", ADA, "graded", whom=TEACHER), change(3, "unenrolled")],
        [change(-52, "enrolled"), click(-40), change(-3, "unenrolled")],
        [change(0, "enrolled"), click(1), change(3, "suspended")],
        [change(0, "enrolled"), click(1), change(11, "unenrolled")],
    ],
    ids=["tutor", "marker", "last year's", "another group's", "cleared after the year"],
)
def test_others_who_left_are_not_learners(course, rows):
    course.load(gradebook(12), log(*rows))
    assert learners(course) == LISTED


def test_an_edited_enrolment_in_another_group_is_no_suspension(course):
    others = [click(2, (f"Learner L{n}", n)) for n in range(11, 30)]
    course.load(active_only(5), log(change(1, "suspended"), *others, click(3)))
    assert learners(course) == LISTED


def test_a_leaver_is_told_from_a_namesake_who_stayed(course):
    exports = (
        gradebook(5, ada="active"),
        log(click(1), change(3, "unenrolled"), click(4, (ADA[0], 71))),
    )
    assert not course.load(*exports).refused
    course.load(gradebook(6, ada="active"))
    assert course.has("moodle-70", 3) == [True, True, False]
    assert course.has("7", 3) == [True] * 3


def test_a_gradebook_that_lists_them_later_gives_them_their_own_id(course):
    course.load(active_only(5), left_in(3, "suspended"))
    for week in (6, 7):
        course.load(gradebook(week, ada="suspended"), left_in(3, "suspended"))
    imports.undo(course.writer, 2)
    assert learners(course) == {*LISTED, "7"}
    assert stored_year(course.writer.store).final().left[-1] == 16.375
    imports.undo(course.writer, 3)
    assert learners(course) == {*LISTED, "moodle-70"}


def test_the_course_file_can_give_them_their_own_id(course):
    course.load(gradebook(5), left_in(3))
    course.file.write_text('moodle_ids = { 70 = "7" }\n' + course.file.read_text())
    course.load(gradebook(5), left_in(3))
    assert learners(course) == {*LISTED, "7"}
    assert course.has("7", 3) == [True, True, False]


def test_someone_who_was_listed_before_keeps_their_id_and_stays_erased(course):
    course.load(gradebook(2, ada="active"))
    course.load(gradebook(5), left_in(3))
    assert learners(course) == {*LISTED, "7"}
    erase(course.writer, ["7"])
    course.load(gradebook(6), left_in(3))
    assert learners(course) == LISTED


def test_a_log_that_comes_after_its_gradebook_brings_them_too(course):
    course.load(gradebook(5))
    course.load(left_in(3))
    assert course.has("moodle-70", 3) == [True, True, False]


def exported(course, learner):
    with course.writer.store.read() as db:
        return {each.get("learner") for each in export(db, learner)["held"]["events"]} - {None}


def in_another_course(course, *texts):
    own = course.file.read_text()
    course.file.write_text(own.replace('course = "', 'course = "other-'))
    course.load(*texts)
    course.file.write_text(own)


@pytest.mark.parametrize(
    ("how", "erased"),
    [("log", "7"), ("gradebook", "moodle-70"), ("course file", "7"), ("other course", "7")],
)
def test_either_of_their_two_ids_exports_and_erases_both(course, how, erased):
    course.load(active_only(5), left_in(3, "suspended"))
    if how == "course file":
        course.file.write_text('moodle_ids = { 70 = "7" }\n' + course.file.read_text())
        course.load(active_only(6), left_in(3, "suspended"))
    elif how == "other course":
        in_another_course(course, gradebook(6, ada="active"), log(click(1)))
    else:
        course.load(gradebook(6, ada="suspended"), *[left_in(3, "suspended")] * (how == "log"))
    assert exported(course, erased) == {"7", "moodle-70"}
    erase(course.writer, [erased])
    course.load(gradebook(7, ada="suspended"), left_in(3, "suspended"))
    course.load(active_only(8), left_in(3, "suspended"))
    assert learners(course) == LISTED
    assert holding(course.writer.store, "Byron", "byron", "moodle-70") == set()


@pytest.mark.parametrize("later", ["gradebook", "log", "course file", "other course"])
def test_one_erased_before_their_own_id_was_known_does_not_return_under_it(course, later):
    course.load(active_only(5), left_in(3, "suspended"))
    erase(course.writer, ["moodle-70"])
    if later == "course file":
        course.file.write_text('moodle_ids = { 70 = "7" }\n' + course.file.read_text())
        course.load(active_only(6), left_in(3, "suspended"))
    elif later == "other course":
        in_another_course(course, gradebook(6, ada="active"), log(click(1)))
    else:
        for week in (6, 7):
            logs = [left_in(3, "suspended")] * (later == "log")
            course.load(gradebook(week, ada="suspended"), *logs)
    assert learners(course) == LISTED
    assert holding(course.writer.store, "Byron", "byron", "moodle-70") == set()


def test_one_erased_before_any_log_showed_them_does_not_return_under_an_alias(course):
    course.load(gradebook(5, ada="suspended"))
    erase(course.writer, ["7"])
    for week in (6, 7):
        assert course.load(active_only(week), left_in(3, "suspended")).refused
    assert learners(course) == LISTED
    assert holding(course.writer.store, "Byron", "byron", "moodle-70") == set()


def test_a_namesake_who_left_is_followed_if_a_log_had_shown_the_one_who_was_erased(course):
    course.load(gradebook(2, ada="active"), log(click(1)))
    erase(course.writer, ["7"])
    twin = (ADA[0], 71)
    joins, leaves = (
        logged(f"{day(week, 2)} 09:00", TEACHER, action, whom=twin)
        for week, action in ((3, "enrolled"), (5, "unenrolled"))
    )
    course.load(gradebook(6), log(click(1), joins, click(4, twin), leaves))
    assert learners(course) == {*LISTED, "moodle-71"}


def stream(course, *events):
    return course.writer.append(check_each(events))


@pytest.mark.parametrize(
    "enrolment",
    [{"learner": "7"}, {"learner": "70", "course": "art"}],
    ids=["in their year", "by their user id"],
)
@pytest.mark.parametrize("way", ["stream", "file"])
def test_one_erased_under_an_alias_does_not_return_in_plain_events(course, enrolment, way):
    course.load(gradebook(5), left_in(3))
    erase(course.writer, ["moodle-70"])
    first = [event("enrolment", name="ADA  Byron", **enrolment), event("activity", 1, **enrolment)]
    if way == "stream":
        result = stream(course, *first)
    else:
        result = files.run(
            course.writer, [jsonl(course.folder / "e.jsonl", first)], DEFAULT_OPTIONS
        )[1]
    assert result.refused == {returning.REFUSED: 2}
    later = [event("activity", 2, kind="hers", **enrolment | more) for more in ({}, {"count": "x"})]
    assert stream(course, *later, event("activity", 2, learner="10")).stored == 1
    assert holding(course.writer.store, "Byron", "byron", "hers") == set()


def test_a_namesake_who_was_enrolled_before_the_erasure_is_still_followed(course):
    course.load(gradebook(5), left_in(3))
    stream(course, event("enrolment", learner="8", name=ADA[0]))
    erase(course.writer, ["moodle-70"])
    assert stream(course, event("enrolment", 9, learner="8", name=ADA[0], group="b")).stored == 1


def test_a_log_tells_a_new_namesake_from_one_who_was_erased(course):
    course.load(gradebook(5), left_in(3))
    erase(course.writer, ["moodle-70"])
    assert course.load(gradebook(6, ada="active")).refused.keys() == {returning.REFUSED}
    course.file.write_text('moodle_ids = { 70 = "", 71 = "7" }\n' + course.file.read_text())
    course.load(gradebook(6, ada="active"), log(click(1), click(6, (ADA[0], 71))))
    course.load(gradebook(7, ada="active"))
    assert learners(course) == {*LISTED, "7"}


def test_a_namesake_or_another_sites_user_is_not_taken_for_them(course):
    course.load(gradebook(5), left_in(3))
    namesake = log(change(0, "enrolled"), click(1), change(3, "unenrolled"), click(6, (ADA[0], 71)))
    course.load(gradebook(6, ada="active"), namesake)
    course.load(gradebook(7, ada="active"))
    in_another_course(course, gradebook(6), log(click(1, ("Learner L11", 70))))
    for learner in ("7", "11", "moodle-70"):
        assert exported(course, learner) == {learner}


def test_an_undone_import_leaves_no_account_behind(course):
    course.load(gradebook(5), left_in(3))
    imports.undo(course.writer)
    assert holding(course.writer.store, "byron", "moodle-70") == set()
