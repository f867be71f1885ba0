"""Files imported week after week, into a real store."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consumers.common.options import DEFAULT_OPTIONS
from jobs.imports import files
from tests.support import stores
from tests.support.events import stored_year
from tests.support.platforms import TEACHER, logged, moodle_gradebook, moodle_log
from tests.support.reading import TESTS, course_file, marks_seen, read, write
from trustcast.errors import InputError
from trustcast.store.events import imports
from trustcast.store.events.writer import EventWriter

ESSAY, FINAL = ("7", "Assignment: Essay"), ("7", "Quiz: Final")
ADA = ("Ada Byron", 70)
OTHERS = [(f"Learner L{n}", n, "-", "-") for n in range(10, 16)]
SUNDAYS = {3: "09-27", 4: "10-04", 5: "10-11", 6: "10-18", 7: "10-25", 8: "11-01", 13: "12-06"}


class School:
    def __init__(self, folder):
        self.folder, self.plan = folder, course_file(folder)
        self.writer = EventWriter(stores.opened(f"sqlite:///{folder}/store.db"))

    def gradebook(self, week, essay="-", final="-", others=OTHERS, **more):
        rows = [("Ada Byron", 7, essay, final), *others]
        text = moodle_gradebook(f"2026-{SUNDAYS[week]}T20:00", rows, **more)
        return write(self.folder / f"week-{week}.csv", text)

    def log(self, *rows):
        return write(self.folder / "log.csv", moodle_log(rows))

    def load(self, *paths):
        return files.run(self.writer, [self.plan, *paths], DEFAULT_OPTIONS)[1]

    @property
    def year(self):
        return stored_year(self.writer.store)

    def essay(self, *weeks):
        year = self.year
        return [marks_seen(year, week).get(ESSAY) for week in weeks]


@pytest.fixture
def school(tmp_path):
    return School(tmp_path)


def test_last_year_s_marks_are_seen_once_they_were_due_and_marked(school):
    school.load(school.gradebook(13, 10, 5))
    assert school.essay(3, 4) == [None, 0.5]
    assert FINAL not in marks_seen(school.year, 10)
    assert school.year.final().average[-1] == 10


def test_late_work_is_not_seen_marked_before_it_was_handed_in(school):
    late = logged("13/10/26, 09:00", ADA, "submitted", "Assignment: Essay")
    school.load(school.gradebook(13, 10), school.log(late))
    assert school.essay(7, 8) == [None, 0.5]


def test_a_log_dates_the_marking_and_the_end_of_a_quiz(school):
    graded = logged("22/09/26, 09:00", TEACHER, "graded", "Assignment: Essay", ADA)
    tries = [logged(f"{day}/10/26, 09:00", ADA, "attempted", "Quiz: Final") for day in (13, 20)]
    school.load(school.gradebook(13, 10, 5), school.log(graded, *tries))
    assert school.essay(2, 3) == [None, 0.5]
    assert [FINAL in marks_seen(school.year, week) for week in (6, 7)] == [False, True]


def test_a_finished_year_with_no_dates_at_all_asks_for_them(school):
    course_file(school.folder, "", TESTS.replace("due", "# due"))
    with pytest.raises(InputError, match="give `due` for 'Assignment: Essay', 'Quiz: Final'"):
        school.load(school.gradebook(13, 10, 5))
    school.load(school.gradebook(6, 10))
    assert school.essay(5, 6) == [None, 0.5]


def test_a_mark_that_last_week_s_export_lacked_is_not_backdated(school):
    for week, essay in ((3, "-"), (6, "-"), (7, 10)):
        school.load(school.gradebook(week, essay))
    assert school.essay(6, 7) == [None, 0.5]


@pytest.mark.parametrize("earlier", [[], [(4, "-")], [(4, 5)]])
def test_monday_morning_s_export_counts_for_the_week_that_has_just_ended(school, earlier):
    for week, essay in earlier:
        school.load(school.gradebook(week, essay))
    monday = moodle_gradebook("2026-10-12T10:00", [("Ada Byron", 7, 10, 5), *OTHERS])
    school.load(write(school.folder / "monday.csv", monday))
    assert school.essay(5) == [0.5]
    assert [FINAL in marks_seen(school.year, week) for week in (4, 5)] == [False, True]


def test_the_same_marks_next_week_are_repeats_and_keep_their_dates(school):
    first = school.load(school.gradebook(3, 10))
    before = school.year.final().marked
    again = school.load(school.gradebook(5, 10))
    assert (again.stored, again.repeated) == (0, first.stored)
    assert school.year.final().marked == pytest.approx(before, nan_ok=True)


@settings(max_examples=8)
@given(st.lists(st.sampled_from(["-", 5, 10]), min_size=4, max_size=4), st.booleans())
def test_each_week_sees_what_its_export_said_whatever_changed(tmp_path_factory, cells, again):
    school, books = School(tmp_path_factory.mktemp("school")), []
    for week, cell in enumerate(cells, 4):
        books.append(school.gradebook(week, cell))
        school.load(*(books if again else books[-1:]))
    said = [None if cell == "-" else cell / 20 for cell in cells]
    assert school.essay(4, 5, 6, 7) == said
    assert school.load(*books).stored == 0
    at_once = read(school.plan, *books[::-1]).year
    assert [marks_seen(at_once, week).get(ESSAY) for week in (4, 5, 6, 7)] == said


def test_a_mark_that_changes_back_wins_again(school):
    for week, essay in ((4, 5), (5, 10), (6, 5)):
        school.load(school.gradebook(week, essay))
    assert school.essay(4, 5, 6) == [0.25, 0.5, 0.25]


def test_an_older_export_imported_late_does_not_win(school):
    school.load(school.gradebook(7, 10))
    school.load(school.gradebook(5, 5))
    assert school.essay(7) == [0.5]


def test_an_export_mended_by_hand_wins_over_itself(school):
    for essay in (5, 10, 5):
        school.load(school.gradebook(13, essay))
        assert school.essay(4) == [essay / 20]


def test_a_gradebook_that_does_not_say_when_it_was_taken_is_of_the_day_of_import(
    school, monkeypatch
):
    for day, essay in (("09-20", ""), ("10-14", 5), ("10-21", 5), ("10-28", 10)):
        monkeypatch.setenv("TRUSTCAST_NOW", f"2026-{day}")
        rows = f"First name,Last name,ID number,Assignment: Essay\nAda,Byron,7,{essay}\n"
        school.load(write(school.folder / "grades.csv", rows))
    assert school.essay(5, 6, 7, 8) == [None, 0.25, 0.25, 0.5]


def test_undoing_an_import_keeps_what_a_later_one_held_too(school):
    school.load(school.gradebook(4, 10))
    school.load(school.gradebook(5, 10))
    imports.undo(school.writer, 1)
    assert school.essay(5) == [0.5]


def test_an_edit_to_the_course_file_corrects_the_whole_year(school):
    book = school.gradebook(13, 10, 10)
    for weight, average in ((1, 15), (3, 12.5), (1, 15)):
        course_file(school.folder, "", TESTS.replace("weight = 1", f"weight = {weight}", 1))
        school.load(book)
        assert school.year.final().average[-1] == average
    course_file(school.folder, "", TESTS.split("\n\n")[0].replace("out_of = 20", "out_of = 40"))
    school.load(book)
    assert (school.year.final().assessments.tolist(), school.essay(4)) == ([ESSAY[1]], [0.25])


def test_a_learner_who_is_no_longer_listed_has_withdrawn_until_listed_again(school):
    for week, others in ((3, OTHERS), (4, OTHERS[1:]), (5, OTHERS[1:]), (6, OTHERS)):
        school.load(school.gradebook(week, others=others))
    assert [school.year.as_of_week(week).active.sum() for week in (3, 4, 5, 6)] == [7, 6, 6, 7]


def test_one_group_s_export_withdraws_nobody(school):
    school.load(school.gradebook(3))
    result = school.load(school.gradebook(4, others=OTHERS[:2]))
    assert school.year.as_of_week(5).active.sum() == 7
    assert "one group's export" in min(+result.ignored)


def test_a_latecomer_is_not_predicted_before_they_came(school):
    school.load(school.gradebook(3, others=[]))
    school.load(school.gradebook(6))
    assert [len(school.year.as_of_week(week).learners) for week in (1, 5, 6)] == [1, 1, 7]


def test_someone_later_found_to_be_staff_was_never_a_learner(school):
    school.load(school.gradebook(3))
    course_file(school.folder, 'not_learners = ["Ada Byron"]')
    school.load(school.gradebook(4))
    assert "7" not in school.year.as_of_week(1).learners


def test_a_log_can_come_alone_once_a_gradebook_is_stored(school):
    school.load(school.gradebook(3))
    school.load(school.log(logged("22/09/26, 09:00", ADA)))
    assert school.year.final().activity.sum() == 1


def test_a_file_that_cannot_be_read_stores_nothing_of_any_file(school):
    torn = write(school.folder / "torn.csv", school.gradebook(4).read_text() + "Bob,Ray\n")
    with pytest.raises(InputError, match=r"torn\.csv, row 9"):
        school.load(school.log(logged("22/09/26, 09:00", ADA)), torn)
    with pytest.raises(InputError, match="no `course` event"):
        stored_year(school.writer.store)


LATE = ("", TESTS.replace("2026-09-20", "2026-10-20"))
EARLY = ("marking_days = 0", TESTS.replace("2026-09-20", "2026-09-10"))


def seen(school):
    year = school.year
    return [marks_seen(year, week) for week in range(1, 11)], str(year.final().marked.tolist())


@pytest.mark.parametrize(
    ("slip", "cells"),
    [
        (LATE, {13: 10}),
        (("marking_days = 40", TESTS), {7: 10, 8: 10}),
        (EARLY, {3: 10, 5: 10}),
        (LATE, {5: 5, 6: "-", 7: 10, 8: 15}),
    ],
)
def test_estimated_dates_follow_a_corrected_course_file(tmp_path, slip, cells):
    clean, slipped = School(tmp_path / "clean"), School(tmp_path / "slipped")
    course_file(slipped.folder, *slip)
    for school in (clean, slipped):
        for week, cell in cells.items():
            school.load(book := school.gradebook(week, cell))
    wrong = seen(slipped)
    assert wrong != seen(clean)
    course_file(slipped.folder)
    slipped.load()
    slipped.load(book)
    assert seen(slipped) == seen(clean)
    imports.undo(slipped.writer)
    assert seen(slipped) == wrong
    slipped.load(book)
    assert slipped.load(book).stored == 0


@pytest.mark.parametrize(
    ("row", "week"),
    [
        (logged("22/09/26, 09:00", TEACHER, "graded", "Assignment: Essay", ADA), 3),
        (logged("29/09/26, 09:00", ADA, "submitted", "Assignment: Essay"), 6),
    ],
)
def test_what_a_log_showed_holds_when_the_gradebook_comes_again_without_it(tmp_path, row, week):
    school = School(tmp_path)
    course_file(tmp_path, *LATE)
    school.load(school.gradebook(13, 10), school.log(row))
    course_file(tmp_path)
    school.load(school.gradebook(13, 10))
    assert school.essay(week - 1, week) == [None, 0.5]
