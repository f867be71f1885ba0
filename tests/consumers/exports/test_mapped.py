import pytest

from tests.support.reading import TESTS, course_file, marks_seen, read, write
from trustcast.errors import InputError

ESSAY, FINAL = "Assignment: Essay", "Quiz: Final"


@pytest.fixture(autouse=True)
def after_the_year(monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", "2026-12-01")


def read_table(folder, mapping, text):
    plan = course_file(folder, f'not_learners = ["tess"]\ntables = [{{ {mapping} }}]', TESTS)
    return read(plan, write(folder / "table.csv", text))


def test_marks_one_to_a_row_keep_their_dates_and_their_resits(tmp_path):
    mapping = 'type="mark", learner="Pupil", assessment="Work", score="Got", out_of="Of", time="On"'
    rows = f"On;Pupil;Work;Got;Of\n30.09.2026;ada;{ESSAY};8;10\n15.09.2026;ada;{ESSAY};2,5;10\n"
    year = read_table(tmp_path, mapping, rows).year
    assert [marks_seen(year, week).get(("ada", ESSAY)) for week in (1, 2, 4)] == [None, 0.25, 0.8]


def test_marks_one_to_a_column_are_dated_as_a_gradebook_s_are(tmp_path):
    rows = f"Pupil,{ESSAY},{FINAL}\nada,10,EX\nbob,,5\ntess,20,10\nAverage,15,7.5\n"
    year = read_table(tmp_path, 'type = "mark", learner = "Pupil"', rows).year
    assert (marks_seen(year, 3), marks_seen(year, 4)) == ({}, {("ada", ESSAY): 0.5})
    assert year.final().average.tolist() == [10, 5]


def test_activity_enrols_only_when_told_to_and_can_be_filtered(tmp_path):
    mapping = 'type="activity", learner="Who", time="Day", count="Hits", only={ Role = "student" }'
    rows = "Who,Day,Hits,Role\nada,2026-09-08,3,Student\n"
    rows += "max,2026-09-08,9,Admin\ntess,2026-09-08,9,Student\n"
    assert read_table(tmp_path, mapping, rows).learners == []
    final = read_table(tmp_path, mapping + ", enrols = true", rows).year.final()
    assert (final.learners.tolist(), final.activity.sum()) == (["ada"], 3)


def test_weekly_totals_are_spread_over_their_days(tmp_path):
    mapping = 'type="activity", learner="Who", time="Until", count="Hits", days=7'
    found = read_table(tmp_path, mapping, "Who,Until,Hits\nada,1789344000,14\n")
    assert found.of("activity", "time", "count", "days") == [("2026-09-14T00:00:00Z", 14, 7)]


def test_a_list_of_learners_enrols_them_from_the_start(tmp_path):
    mapping = 'type = "enrolment", learner = "No", name = "Full name"'
    year = read_table(tmp_path, mapping, "No,Full name\n007,Ada\n").year
    assert year.as_of_week(1).learners.tolist() == ["007"]


def test_a_table_that_no_mapping_fits_shows_its_columns(tmp_path):
    with pytest.raises(InputError, match="Its columns seem to be 'Pupul', 'Got'"):
        read_table(tmp_path, 'type = "mark", learner = "Pupil"', "Pupul,Got\nada,1\n")
