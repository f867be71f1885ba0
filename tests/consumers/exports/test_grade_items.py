"""Marks that only the log's "User graded" rows date."""

import pytest

from consumers.moodle.log import NO_CLICK
from tests.support.platforms import TEACHER, logged, moodle_gradebook, moodle_log
from tests.support.reading import course_file, read, write

ADA, BOB = ("Ada Byron", 70), ("Bob Ray", 80)
WORK = """assessments = [
    { name = "Quiz: Final", weight = 1, out_of = 20, due = 2026-09-10 },
    { name = "Talk", weight = 1, out_of = 20, due = 2026-09-10 },
]"""


def changed(day, item, by=TEACHER, whom=ADA):
    return logged(f"2026-10-{day:02} 09:00", by, "grade_changed", whom=whom, item=item)


def attempt(day):
    return logged(f"2026-10-{day:02} 09:00", ADA, "attempted", "Quiz: Final", whom=ADA)


def saved(item, kind, name):
    return logged("2026-01-01 09:00", TEACHER, "item_saved", item=item, type=kind, name=name)


def read_log(folder, *rows):
    people = [("Ada Byron", 7, 10, 12), ("Bob Ray", 8, 10, "-")]
    book = moodle_gradebook("2026-11-01", people, ["Quiz: Final (Real)", "Talk (Real)"])
    log = moodle_log([logged("2026-09-13 09:00", BOB), *rows])
    exports = write(folder / "g.csv", book), write(folder / "log.csv", log)
    return read(course_file(folder, "", WORK), *exports)


def dates(folder, *rows):
    marks = read_log(folder, *rows).of("mark", "learner", "assessment", "time")
    return {work: time[5:10] for learner, work, time in marks if learner == "7"}


@pytest.mark.parametrize("known_by", [saved(4, "mod", "Final"), changed(2, 4, ADA)])
def test_an_override_is_not_seen_from_the_first_marking(tmp_path, known_by):
    rows = attempt(2), known_by, changed(20, 4)
    assert dates(tmp_path, *rows)["Quiz: Final"] == "10-20"


def test_a_worse_second_attempt_leaves_the_date_of_the_one_that_counts(tmp_path):
    rows = saved(4, "mod", "Final"), attempt(2), changed(2, 4, ADA), attempt(9)
    assert dates(tmp_path, *rows)["Quiz: Final"] == "10-02"
    assert dates(tmp_path, *rows, changed(9, 4, ("-", -1)))["Quiz: Final"] == "10-09"


def test_a_manual_mark_is_dated_by_its_item_s_last_name(tmp_path):
    rows = (
        saved(5, "manual", "Talk"),
        changed(7, 5),
        changed(7, 5, whom=BOB),
        changed(25, 1, ("-", -1)),
    )
    assert dates(tmp_path, *rows)["Talk"] == "10-07"


def test_an_item_that_the_log_never_names_is_known_by_who_was_marked(tmp_path):
    rows = changed(7, 5), changed(20, 6), changed(20, 6, whom=BOB)
    assert dates(tmp_path, *rows) == {"Talk": "10-07", "Quiz: Final": "10-20"}


def test_a_quiz_s_grade_is_not_a_click_of_its_learner(tmp_path):
    found = read_log(tmp_path, attempt(2), changed(2, 4, ADA))
    assert (found.of("activity", "learner"), found.ignored[NO_CLICK]) == (["7", "8"], 1)
