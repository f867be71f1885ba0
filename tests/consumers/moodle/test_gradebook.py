import pytest

from consumers.common import people
from consumers.exports.marks import NO_MARK
from tests.support.platforms import as_csv, moodle_gradebook
from tests.support.reading import course_file, read, write
from trustcast.errors import InputError

TAKEN = "2026-12-01"
SAMPLE_PLAN = """
course = "c"
year = "2020"
start = 2020-09-07
weeks = 15
assessments = [
  { name = "Note de médian", weight = 1, out_of = 20 },
  { name = "Quiz semaine 14", weight = 1, out_of = 20 },
  { name = "Assignment: Rendu du chapitre 1 : Modélisation", weight = 1 },
]
"""
SAMPLE_IDS = ["54184", "24861", "92457", "32568", "54715", "63574", "21589", "11548"]


def read_book(folder, text, more=""):
    return read(course_file(folder, more), write(folder / "grades.csv", text))


def test_the_english_sample(shared, tmp_path):
    book = shared / "formats/moodle-grades-guv/gradebook-en.xlsx"
    found = read(write(tmp_path / "c.toml", SAMPLE_PLAN), book)
    assert found.learners == sorted(SAMPLE_IDS)
    assert set(found.marks) == {
        *((who, "Note de médian", at, 20) for at, who in enumerate(SAMPLE_IDS)),
        *((who, "Quiz semaine 14", 11 + at, 20) for at, who in enumerate(SAMPLE_IDS)),
    }
    assert set(found.of("mark", "time")) == {"2020-10-02T19:11:50Z"}  # when it was downloaded
    assert not found.refused + found.ignored


def test_the_french_sample_has_learners_and_no_marks(shared, tmp_path):
    book = shared / "formats/moodle-grades-guv/gradebook-fr.xlsx"
    found = read(write(tmp_path / "c.toml", SAMPLE_PLAN), book)
    assert found.learners == sorted(SAMPLE_IDS)
    assert ("Marc El Ploufbar", "marc.el-ploufbar@example.edu") in found.of(
        "enrolment", "name", "email"
    )
    assert found.marks == []


@pytest.mark.parametrize(
    "header",
    [
        "First name;Surname;ID number;Assignment: Essay;Course total",
        "Prénom;Nom;Numéro d’identification;Devoir\xa0: Essay (Brut);Total du cours (Brut)",
        "Nombre;Apellido(s);Número de ID;Tarea: Essay (Real);Total del curso (Real)",
        "Nome;Sobrenome;Número de identificação;Tarefa: Essay (Real);Total do curso (Real)",
        "Vorname;Nachname;ID-Nummer;Aufgabe: Essay (Punkte);Kurs gesamt (Punkte)",
    ],
)
def test_headers_in_five_languages(tmp_path, header):
    plan = course_file(
        tmp_path, "", '[[assessments]]\nname="Essay"\nweight=1\nout_of=20\ndue=2026-09-20'
    )
    found = read(plan, write(tmp_path / "g.csv", f"{header}\nAda;Byron;7;12,5;12,5\n"))
    assert (found.marks, found.ignored) == ([("7", "Essay", 12.5, 20)], {})


@pytest.mark.parametrize("stamp", ["1,796,083,200", "1.796.083.200,00", "1\xa0796\xa0083\xa0200"])
def test_the_time_of_the_download_may_have_its_thousands_set_apart(tmp_path, stamp):
    book = moodle_gradebook(TAKEN, [("Ada Byron", 7, 10, 3)])
    formatted = book.replace("1796083200", f'"{stamp}"')
    assert formatted != book
    assert read_book(tmp_path, formatted).of("mark", "id") == read_book(tmp_path, book).of(
        "mark", "id"
    )


def test_an_item_shown_in_several_ways_is_one_mark(tmp_path):
    shown = [f"Assignment: Essay ({way})" for way in ("Real", "Percentage", "Letter", "Feedback")]
    rows = [
        ("Ada Byron", 7, "15.00", "75.00 %", "C", "Good"),
        ("Bob Ray", 8, "Fair", "50.00 %", "F", ""),
    ]
    found = read_book(tmp_path, moodle_gradebook(TAKEN, rows, shown))
    assert found.marks == [("7", "Assignment: Essay", 15, 20), ("8", "Assignment: Essay", 50, 100)]


def test_a_word_is_a_mark_only_if_the_course_file_says_what_it_is_worth(tmp_path):
    book = moodle_gradebook(TAKEN, [("Ada Byron", 7, "Good", "7/10")])
    found = read_book(tmp_path, book)
    assert [(r.place[-36:], r.reason) for r in found.refusals] == [
        ("grades.csv, row 2, Assignment: Essay", NO_MARK)
    ]
    assert read_book(tmp_path, book, "letters = { good = 80 }").year.final().average == [15]


def test_two_items_of_one_name_stay_apart(tmp_path):
    book = moodle_gradebook(
        "2026-10-01", [("Ada Byron", 7, 10, 3)], ["Assignment: Essay (Real)"] * 2
    )
    found = read_book(tmp_path, book)
    assert found.marks == [("7", "Assignment: Essay", 10, 20)]
    assert found.ignored == {"'Assignment: Essay #2' is not among the course file's assessments": 1}


def test_test_users_and_those_listed_are_not_learners(tmp_path):
    rows = [("Ada Byron", 7, 10, 3), ("Test Student", 8, 20, 10), ("Tess Tutor", 9, 20, 10)]
    found = read_book(tmp_path, moodle_gradebook(TAKEN, rows), 'not_learners = ["tess tutor"]')
    assert found.learners == ["7"]
    assert {who for who, *_ in found.marks} == {"7"}
    assert found.ignored == {people.NOBODY: 1, people.EXCLUDED: 1}


def test_namesakes_whom_nothing_tells_apart_are_not_merged(tmp_path):
    book = as_csv(
        [["First name", "Last name", "Quiz: Final"], ["Ada", "Byron", 1], ["Ada", "Byron", 9]]
    )
    with pytest.raises(InputError, match="rows 2 and 3: both are 'Ada Byron'"):
        read_book(tmp_path, book)


def test_a_maximum_is_never_guessed_on_import(tmp_path):
    plan = course_file(tmp_path, "", '[[assessments]]\nname = "Essay"\nweight = 1')
    book = write(tmp_path / "g.csv", moodle_gradebook(TAKEN, [("Ada Byron", 7, 10, 3)]))
    with pytest.raises(InputError, match="what 'Essay' is out of"):
        read(plan, book)


def test_a_quiz_s_results_are_not_taken_for_a_gradebook(tmp_path):
    with pytest.raises(InputError, match="is a quiz's results"):
        read_book(tmp_path, "Surname;First name;State;Started on;Grade/10.00\nB;A;Finished;x;7\n")


def test_work_that_was_renamed_does_not_silently_count_as_0(tmp_path):
    book = moodle_gradebook(TAKEN, [("Ada Byron", 7, 10, 3)]).replace("Final", "Last")
    with pytest.raises(InputError, match="marks for 'Quiz: Last', and no column for 'Quiz: Final'"):
        read_book(tmp_path, book)


def test_a_name_that_fits_two_items_is_an_error(tmp_path):
    plan = course_file(tmp_path, "", '[[assessments]]\nname = "Essay"\nweight = 1\nout_of = 20')
    book = moodle_gradebook(TAKEN, [("Ada Byron", 7, 10, 3)]).replace("Final", "Essay")
    with pytest.raises(InputError, match="two assessments that the course file could mean"):
        read(plan, write(tmp_path / "g.csv", book))


def marked_work(folder, *headings, assessments=""):
    shown = [f"{heading} ({way})" for heading in headings for way in ("Real", "Percentage")]
    book = moodle_gradebook("2026-10-01", [("Ada Byron", 7, *[5, "50 %"] * len(headings))], shown)
    found = read(course_file(folder, "", assessments), write(folder / "g.csv", book))
    return found.of("mark", "assessment"), found.ignored


def test_manual_items_are_assessments_whatever_their_names_begin_with(tmp_path):
    names = ["Country report", "Departmental exam", "Phonetics test", "Total recall"]
    assert marked_work(tmp_path, *names) == (names, {})


def test_a_category_s_total_is_no_assessment_unless_the_course_file_lists_it(tmp_path):
    names = ["Assignment: Grand total", "Labs total", "Unit 1: Forces total"]
    assert marked_work(tmp_path, *names) == (names[:1], {f"{n!r} is a total": 1 for n in names[1:]})
    listed = 'assessments = [{ name = "Labs total", weight = 1 }]'
    assert marked_work(tmp_path, *names, assessments=listed)[0] == ["Labs total"]


def test_a_negative_grade_counts_as_0_or_as_its_percentage(tmp_path):
    rows = [("Ada Byron", 7, "'-1.00", "'-"), ("Bob Ray", 8, "4.00", "'-")]
    found = read_book(tmp_path, moodle_gradebook(TAKEN, rows))
    assert (found.of("mark", "score", "out_of"), found.refused) == ([(0, 20), (4, 20)], {})
    shown = ["Assignment: Essay (Real)", "Assignment: Essay (Percentage)"]
    book = moodle_gradebook(TAKEN, [("Ada Byron", 7, "'-1.00", "16.00 %")], shown)
    assert read_book(tmp_path, book).of("mark", "score", "out_of") == [(16, 100)]


def test_a_learner_may_have_one_name_only(tmp_path):
    book = "First name,Last name,ID number,Quiz: Final\nSuharto,,7,5\nAverage,,,5\n"
    assert read_book(tmp_path, book).of("enrolment", "learner", "name") == [("7", "Suharto")]


def test_moodle_s_own_folder_of_exports_gives_its_learners_and_no_teacher(shared, tmp_path):
    folder = shared / "moodle/exports/QUIZ"
    plan = write(tmp_path / "c.toml", 'course="c"\nyear="2024"\nstart=2024-09-02\nweeks=30')
    exports = [*folder.glob("*.csv"), folder / "real-percentage"]
    roster = read(plan, *exports).year.roster()
    assert len(roster) == 25
    assert "Evening" in set(roster.group)
