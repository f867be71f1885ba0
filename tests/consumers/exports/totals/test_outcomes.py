"""A gradebook's course totals, as exports are imported."""

import numpy as np
import pytest

from tests.consumers.exports.test_enrolments import Course, day
from tests.support.events import stored_year
from tests.support.platforms import TEACHER, as_csv, logged, moodle_log
from tests.support.reading import course_file, read, write
from trustcast.store.events import imports

# The course file weighs the two alike, and Moodle weighs them 3 to 1.
MARKS = [(20, 0), (10, 10), (4, 6), (16, 2), (12, 9), (8, 1), (18, 5), (6, 8)]
HEADINGS = ["Assignment: Essay (Real)", "Quiz: Final (Real)"]


def total(essay, final, exclude_empty=False):
    if final == "-":
        return essay * (5 if exclude_empty else 3.75)
    return 3.75 * essay + 2.5 * final


def gradebook(week, marks=MARKS, totals=None, heading="Course total (Percentage)"):
    totals = totals or [total(*each) for each in marks]
    stamp = np.datetime64(f"{day(week, 3)}T12:00", "s").astype(int)
    rows = [["First name", "Last name", "ID number", *HEADINGS, heading, "Last downloaded"]]
    for n, (own, made) in enumerate(zip(marks, totals, strict=True)):
        rows.append(
            ["Learner", f"L{n}", n, *own, f"{made} %" if "Perc" in heading else made, stamp]
        )
    return as_csv(rows)


def outcomes(course, week=np.inf):
    return [None if x != x else x for x in stored_year(course.writer.store).as_of(7 * week).outcome]


def read_outcomes(folder, *texts, more=""):
    exports = [write(folder / f"{n}.csv", text) for n, text in enumerate(texts)]
    return dict(read(course_file(folder, more), *exports).of("outcome", "learner", "average"))


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)


def test_a_running_year_s_total_checks_the_course_file_and_is_no_outcome(course, caplog):
    course.load(gradebook(10))
    assert outcomes(course) == [None] * 8
    assert "course total of 8 of 8 learners (rows " in caplog.text
    assert "by up to 25.0 points in 100" in caplog.text


def test_a_closed_year_s_total_is_its_outcome_and_is_not_seen_before_the_end(course):
    course.load(gradebook(16))
    assert outcomes(course, 10) == [None] * 8
    assert outcomes(course, 11) == [total(*each) / 5 for each in MARKS]
    assert course.load(gradebook(17)).stored == 0


def test_a_course_file_that_agrees_is_not_remarked_on(tmp_path, caplog):
    marks = [*MARKS, (10, "-")]
    totals = [2.5 * essay + 5 * final for essay, final in MARKS]
    read_outcomes(tmp_path, gradebook(5, marks, [*totals, 25]))
    read_outcomes(tmp_path, gradebook(5, marks, [*totals, 50]))
    assert not caplog.text


@pytest.mark.parametrize("heading", ["Course total (Percentage)", "Course total (Real)"])
@pytest.mark.parametrize(("exclude_empty", "expected"), [(False, 7.5), (True, None)])
def test_a_total_that_leaves_missing_work_out_is_no_outcome(
    tmp_path, caplog, heading, exclude_empty, expected
):
    marks = [*MARKS, (10, "-")]
    found = read_outcomes(
        tmp_path, gradebook(16, marks, [total(*m, exclude_empty) for m in marks], heading)
    )
    assert (found["0"], found.get("8")) == (15, expected)
    assert ("for 1 of 9 learners" in caplog.text) == exclude_empty


def test_a_total_that_a_teacher_overrode_wins_from_then_on(course):
    log = [
        logged("2026-09-13 09:00", ("Learner L8", 8)),
        logged("2026-01-01 09:00", TEACHER, "item_saved", item=1, type="course", name=""),
        logged(f"{day(13, 1)} 09:00", TEACHER, "grade_changed", whom=("Learner L8", 8), item=1),
    ]
    totals = [*(total(*each) for each in MARKS), 80]
    course.load(gradebook(16, [*MARKS, (10, "-")], totals), moodle_log(log))
    assert [outcomes(course, week)[8] for week in (12, 13)] == [None, 16]


def test_a_total_waits_for_work_that_is_still_to_be_marked(tmp_path):
    unmarked = [(essay, "-") for essay, _ in MARKS]
    assert read_outcomes(tmp_path, gradebook(11, unmarked)) == {}
    log = moodle_log([logged("2026-11-13 09:00", ("Learner L8", 8), "submitted", "Quiz: Final")])
    for week, count in ((11, 8), (16, 9)):
        assert len(read_outcomes(tmp_path, gradebook(week, [*MARKS, (10, "-")]), log)) == count


def test_a_corrected_total_wins_until_its_import_is_undone(course):
    course.load(gradebook(15))
    course.load(gradebook(18, [(20, 10), *MARKS[1:]]))
    assert [outcomes(course, week)[0] for week in (14, 18)] == [15, 20]
    imports.undo(course.writer, 2)
    assert outcomes(course)[0] == 15


def test_a_mark_that_changes_in_an_export_with_no_totals_takes_back_the_outcome(course):
    course.load(gradebook(15))
    course.load(gradebook(18, [(20, 10), *MARKS[1:]], heading="Essay (Feedback)"))
    assert outcomes(course)[:2] == [None, 12.5]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("weeks = 10", "weeks = 30", None),
        ("weeks = 10", "weeks = 10\nuse_totals = false", None),
        ("weeks = 10", "weeks = 10\nscale = 100", 75),
    ],
)
def test_a_corrected_course_file_takes_back_the_outcomes(course, old, new, expected):
    course.load(gradebook(16))
    before = course.file.read_text()
    course.file.write_text(before.replace(old, new))
    course.load()
    assert outcomes(course) == [None] * 8
    course.load(gradebook(16))
    imports.undo(course.writer, 2)
    assert outcomes(course)[0] == expected
    course.file.write_text(before)
    course.load(gradebook(16))
    assert outcomes(course)[0] == 15


def test_a_school_s_own_outcome_is_not_overruled(course):
    course.load("type,course,year,time,learner,average\noutcome,physics,2026,2026-11-01,0,3\n")
    course.load(gradebook(16))
    assert outcomes(course)[:2] == [3, 12.5]


def test_a_total_that_lacks_some_of_the_course_s_work_is_no_outcome(tmp_path, caplog):
    more = '[[assessments]]\nname = "Oral exam"\nweight = 1'
    assert read_outcomes(tmp_path, gradebook(16), more=more) == {}
    assert "the course file lists work that the gradebook lacks" in caplog.text


@pytest.mark.parametrize(
    "heading",
    [
        "Total du cours (Pourcentage)",
        "Total del curso (Porcentaje)",
        "Total do curso (Porcentagem)",
        "Kurs gesamt (Prozentsatz)",
        "Summe für den Kurs (Punkte)",
        "Module total (Real)",
    ],
)
def test_the_total_is_known_by_its_other_names(tmp_path, heading):
    book = gradebook(16, heading="Course total (Real)").replace("Course total (Real)", heading)
    assert read_outcomes(tmp_path, book)["0"] == 15
