import pytest

from consumers.common import people
from consumers.files import sources
from tests.support.reading import course_file, read, write
from trustcast.errors import InputError
from trustcast.state.in_memory import InMemoryYears

HEADER = "Student,ID,SIS User ID,SIS Login ID,Section,Essay (11),Final (12),Current Score (2026)\n"
MAXIMA = "    Points Possible,,,,,20.00,10.00,(read only)\n"


@pytest.fixture(autouse=True)
def after_the_year(monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", "2026-12-01")


def read_book(folder, text, more=""):
    listed = [
        f'[[assessments]]\nname="{n}"\nweight=1\ndue=2026-09-20\n' for n in ("Essay", "Final")
    ]
    return read(course_file(folder, more, "".join(listed)), write(folder / "grades.csv", text))


@pytest.mark.parametrize("number", [1, 2])
def test_the_samples(shared, tmp_path, number):
    book = shared / f"formats/canvas-gradelib/gradebook-{number}.csv"
    ids = {"150834": 10, "157892": 24, "186585": 30}
    listed = [f'[[assessments]]\nname="x{n}"\nid="{n}"\nweight=1\ndue=2026-09-20\n' for n in ids]
    found = read(course_file(tmp_path, "", "".join(listed)), book)
    rows = [line.split(",") for line in book.read_text().splitlines()[3:]]
    assert found.learners == ["10001", "20002", "30003", "92124"]
    assert set(found.marks) == {
        (row[1], work, float(cell), ids[work])
        for row in rows
        for work, cell in zip(ids, row[5:8], strict=True)
    }
    assert not found.refused + found.ignored


@pytest.mark.parametrize("cell", ["EX", "N/A"])
def test_excused_or_unassigned_work_leaves_the_average_and_missing_work_is_0(tmp_path, cell):
    rows = f'"Byron, Ada",1,,ada,A,15,{cell},75\n"Ray, Bob",2,,bob,A,15,,75\n'
    rows += '"Lee, Cy",3,,cy,A,0,0,0\n'  # work on which nobody is marked would be left out
    assert read_book(tmp_path, HEADER + MAXIMA + rows).year.final().average.tolist() == [15, 7.5, 0]


def test_an_assignment_that_is_n_a_for_everyone_is_not_marked_yet(tmp_path):
    rows = "Ada,1,,ada,A,15,N/A,75\nBob,2,,bob,A,10,N/A,50\n"
    found = read_book(tmp_path, HEADER + ",,,,,,Manual Posting,\n" + MAXIMA + rows)
    assert found.marks == [("1", "Essay", 15, 20), ("2", "Essay", 10, 20)]


def test_the_test_student_is_no_learner_in_any_language(tmp_path):
    rows = f'"Byron, Ada",1,,ada,A,1,1,\n"Student, Test",2,,x,A,1,1,\nProbe,3,,{"a0" * 20},A,1,1,\n'
    found = read_book(tmp_path, HEADER + MAXIMA + rows)
    assert (found.learners, found.ignored) == (["1"], {people.NOBODY: 2})


def test_split_names_semicolons_and_decimal_commas(tmp_path):
    book = (
        "LastName;FirstName;ID;SIS User ID;Section;Essay (11)\n"
        "    Points Possible;;;;;20,00\nByron;Ada;1;S1;Evening;12,50\n"
    )
    found = read_book(tmp_path, book, 'learner_id = "id_number"')
    assert found.marks == [("S1", "Essay", 12.5, 20)]
    assert found.of("enrolment", "name", "group") == [("Ada Byron", "Evening")]


def test_without_its_maxima_it_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no row 'Points Possible'"):
        read_book(tmp_path, HEADER + "Ada,1,,ada,A,1,1,\n")


def test_every_mark_of_a_large_course_is_read_once(tmp_path):
    header = "Student,ID,Section," + ",".join(f"Quiz {n} ({n})" for n in range(70))
    rows = "".join(f"L{n},{n},A{',5' * 70}\n" for n in range(4000))
    book = write(tmp_path / "g.csv", f"{header}\nPoints Possible,,{',10' * 70}\n{rows}")
    listed = [f'[[assessments]]\nname="Quiz {n}"\nweight=1\ndue=2026-09-20\n' for n in range(70)]
    (year,) = InMemoryYears(
        sources.read([course_file(tmp_path, "", "".join(listed)), book])
    ).values()
    assert year.final().mark.shape == (4000, 70)
    assert (year.final().mark == 0.5).all()
