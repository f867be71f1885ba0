"""What `init` makes of a school's own tables."""

import tomllib
from datetime import date

import pytest

from consumers.course_file import inference
from consumers.course_file.survey import Survey
from consumers.exports.parsed import DateHints
from consumers.files import source_file
from tests.support.reading import read, write
from trustcast.errors import InputError

YEAR = {"course": "c", "year": "2025", "start": date(2025, 9, 8), "weeks": 40}


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", "2025-12-01")

    def init(table):
        survey = Survey(source_file.listed([write(tmp_path / "t.csv", table)]), DateHints(), None)
        draft = inference.infer(survey, YEAR | {"exports": ["t.csv"]}, date(2025, 12, 1))
        return write(tmp_path / "c.toml", draft.text())

    return init


def maxima(path):
    return {each["name"]: each["out_of"] for each in tomllib.loads(path.read_text())["assessments"]}


@pytest.mark.parametrize(
    "heading", ["StudentId", "student-id", "STUDENT ID", "value.user_id", "Student No.", "E-mail"]
)
def test_the_learner_s_column_is_found_however_it_is_spelt(init, heading):
    found = read(init(f"{heading},Name,Quiz,Exam\nk1,Ada,8,66\nk2,Bob,12,76\n"))
    assert (found.learners, len(found.marks), found.refused) == (["k1", "k2"], 4, {})


def test_an_id_is_preferred_to_a_name_and_is_not_an_assessment(init):
    found = read(init("First name,Last name,Student ID,Class,Quiz\nAda,Byron,1041,3,8\n"))
    assert found.marks == [("1041", "Quiz", 8, 10)]


@pytest.mark.parametrize(
    ("heading", "out_of"),
    [
        ("Quiz (out of 15)", 15), ("Quiz out of 15", 15), ("Quiz /15", 15), ("Quiz [15 pts]", 15),
        ("Quiz (max: 15)", 15), ("Quiz sur 15", 15), ("Quiz (%)", 100), ("Quiz 15", 10),
        ("Quiz (30%)", 10), ("Quiz 3/11", 10),
    ],
)  # fmt: skip
def test_a_maximum_in_a_heading_is_used_and_other_numbers_are_not(init, heading, out_of):
    assert maxima(init(f"Student ID,{heading}\nk1,8\n")) == {heading: out_of}


def test_totals_are_not_assessments(init):
    header = "Student ID,Labs,Total CA (out of 30),Quiz total,Final,Overall,Final grade,Sum rule"
    assert list(maxima(init(f"{header}\nk1,8,8,8,8,8,8,8\n"))) == ["Labs", "Final", "Sum rule"]


@pytest.mark.parametrize(
    "table",
    [
        'timestamp,user_id,date,time\n"17/09/25, 13:10:11",101,2025-09-17,13:10:11\n',
        "Time,User,Date\n13:10:11,101,17/09/2025\n",
        "User,Day,Time\n101,2025-09-17 00:00:00,1:10:11 PM\n",
    ],
)
def test_a_time_of_day_goes_with_its_date(init, table):
    assert read(init(table)).of("activity", "learner", "time") == [("101", "2025-09-17T13:10:11")]


def test_marks_one_to_a_row_are_not_read_as_three_assessments(init):
    rows = "11,41,15.0,2025-10-01 10:00:00\n12,41,9.5,2025-10-02 10:00:00\n"
    found = read(init("user_id,assignment_id,score,graded_at\n" + rows))
    assert found.marks == [("11", "41", 15, 20), ("12", "41", 9.5, 20)]


@pytest.mark.parametrize(
    ("table", "question"),
    [
        ("user_id,student_id,Quiz\n1,k1,5\n", "'user_id' or 'student_id'"),
        ("Student,Time\nk1,13:10\n", "'Time' is a time of day"),
        ("Student,Work,Got\nk1,a,5\nk1,b,6\n", "a learner has several rows"),
        ("Student,Quiz,Grade\nk1,5,6\nk2,4,7\n", "does 'Quiz' hold marks"),
        ("Student,Overall\nk1,5\n", "if 'Overall' is the final `average`"),
    ],
)
def test_where_it_cannot_tell_it_asks_and_the_file_cannot_be_imported_yet(init, table, question):
    path = init(table)
    assert any("FILL IN" in line and question in line for line in path.read_text().splitlines())
    with pytest.raises(InputError, match="is left to fill in"):
        read(path)


@pytest.mark.parametrize(
    ("columns", "cells", "marks"),
    [
        ("Final result", "{}", 0),
        ("Name,Date,Outcome", "Ada,2025-11-20,{}", 0),
        ("Final grade,Result", "61,{}", 0),
        ("Quiz,Status", "8,{}", 3),
    ],
)
def test_a_column_of_official_results_is_not_an_assessment(init, columns, cells, marks):
    rows = (f"k{n},{cells.format(word)}" for n, word in enumerate(["Merit", "FAIL", "Withdrawn"]))
    path = init("\n".join([f"Student ID,{columns}", *rows]))
    written = tomllib.loads(path.read_text())
    assert written["tables"][-1] == {
        "type": "outcome", "learner": "Student ID", "result": columns.split(",")[-1],
    }  # fmt: skip
    found = read(path)
    assert (len(found.marks), found.refused) == (marks, {})


@pytest.mark.parametrize(
    "table", ["Student ID,Lab safety\nk1,Pass\n", "Student ID,Test name,Result\nk1,Lab,Pass\n"]
)
def test_work_that_is_marked_pass_or_fail_is_no_official_result(init, table):
    assert [each["type"] for each in tomllib.loads(init(table).read_text())["tables"]] == ["mark"]
