import pytest

from consumers.exports.mapped import FILTERED
from consumers.exports.marks import EMPTY_ROW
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


def read_tables(folder, entries, assessments=TESTS, **files):
    listed = ", ".join(f"{{ {entry} }}" for entry in entries)
    plan = course_file(folder, f"tables = [{listed}]", assessments)
    return read(plan, *(write(folder / f"{name}.csv", text) for name, text in files.items()))


def test_every_entry_that_fits_a_file_reads_it(tmp_path):
    entries = [
        'type="mark", learner="user"',
        'type="outcome", learner="user", average="Result"',
        'type="withdrawal", learner="user", time="Left"',
    ]
    rows = f"user,{ESSAY},{FINAL},Result,Left\nu1,8,6,7.2,\nu2,3,4,3.1,2026-11-01\n"
    found = read_tables(tmp_path, entries, results=rows)
    assert (found.learners, len(found.marks)) == (["u1", "u2"], 4)
    assert found.of("outcome", "learner", "average") == [("u1", 7.2), ("u2", 3.1)]
    assert found.of("withdrawal", "learner") == ["u2"]
    assert (found.ignored, found.refused) == ({"the row has no 'Left'": 1}, {})


def test_a_table_of_results_may_give_some_learners_no_average(tmp_path):
    entries = [
        'type="outcome", learner="user", average="Average", result="Decision"',
        'type="withdrawal", learner="user", time="Left"',
    ]
    rows = "user,Average,Decision,Left\nu1,14,Passed,\nu2,,Withdrawn,2026-11-01\nu3,,,\n"
    found = read_tables(tmp_path, entries, results=rows)
    assert found.of("outcome", "learner", "result") == [("u1", "pass"), ("u2", "withdrawn")]
    assert found.refused == {}


def test_entries_may_share_a_file_s_rows_between_them(tmp_path):
    entries = [
        'type="activity", learner="Who", time="Day", only={ What = "view" }',
        'type="withdrawal", learner="Who", time="Day", only={ What = "left" }',
    ]
    rows = "Who,Day,What\nada,2026-09-08,view\nbob,2026-09-08,left\nada,2026-09-08,login\n"
    found = read_tables(tmp_path, entries, log=rows)
    assert (found.of("activity", "learner"), found.of("withdrawal", "learner")) == (
        ["ada"],
        ["bob"],
    )
    assert found.ignored == {FILTERED: 1}


def test_an_entry_does_not_read_a_file_that_is_plainly_another_entry_s(tmp_path):
    entries = [
        'type="mark", learner="Who"',
        'type="activity", learner="Who", time="Day"',
        'type="mark", learner="Who", time="Day", assessment="Work", score="Got"',
    ]
    found = read_tables(
        tmp_path,
        entries,
        wide=f"Who,{ESSAY}\nada,5\n",
        long=f"Who,Day,Work,Got\nada,2026-11-09,{FINAL},7\n",
        log="Who,Day,Page\ntess,2026-09-08,home\n",
    )
    assert (found.learners, found.of("activity", "learner")) == (["ada"], ["tess"])
    assert (found.of("mark", "score"), found.ignored) == ([5, 7], {})


def test_entries_that_nothing_tells_apart_need_to_name_their_files(tmp_path):
    entries = [f'type="{kind}", learner="Who", time="Day"' for kind in ("activity", "withdrawal")]
    files = {"activity": "Who,Day\nada,2026-09-08\n", "withdrawal": "Who,Day\nbob,2026-09-08\n"}
    with pytest.raises(InputError, match=r'fits two .* file = "activity\.csv"'):
        read_tables(tmp_path, entries, **files)
    named = [f'{entry}, file="{name}*"' for entry, name in zip(entries, files, strict=True)]
    found = read_tables(tmp_path, named, **files)
    assert (found.of("activity", "learner"), found.of("withdrawal", "learner")) == (
        ["ada"],
        ["bob"],
    )


@pytest.mark.parametrize("null", ["\\N", "NULL"])
@pytest.mark.parametrize("separator", ["\t", ", "])
def test_a_database_s_null_is_an_empty_cell(tmp_path, null, separator):
    mapping = 'type="mark", learner="user id", assessment="work", score="score", time="at"'
    rows = [
        ["value.user_id", "value.work", "value.score", "value.at", '"value.excused"'],
        ["11", ESSAY, "15.0", "2026-10-01T10:00:00Z", "false"],
        ["12", ESSAY, null, null, null],
        ["13", ESSAY, null, "2026-10-01T10:00:00Z", "t"],
    ]
    text = "\n".join(map(separator.join, rows))
    found = read_table(tmp_path, mapping + ', excused="excused"', text)
    assert found.of("mark", "learner", "score", "excused") == [
        ("11", 15, False),
        ("13", None, True),
    ]
    assert (found.learners, found.ignored) == (["11", "12", "13"], {EMPTY_ROW: 1})


def test_rows_of_statistics_and_repeated_headers_are_not_learners(tmp_path):
    header = f"Pupil,{ESSAY}\n"
    rows = f"{header}Out of,20\nmax,10\n{header}bob,12\nClass average,11\nMedian:,11\n"
    found = read_table(tmp_path, 'type = "mark", learner = "Pupil"', rows)
    assert (found.learners, found.refused) == (["bob", "max"], {})


@pytest.mark.parametrize("count", ["1,200", "1.200", "1 200"])
def test_thousands_in_ids_and_counts_are_undone(tmp_path, count):
    rows = f"Who;Day;Hits\n1,042;2026-09-08;{count}\n977;2026-09-08;3\n"
    found = read_table(tmp_path, 'type="activity", learner="Who", time="Day", count="Hits"', rows)
    assert found.of("activity", "learner", "count") == [("1042", 1200), ("977", 3)]


def test_two_entries_for_one_kind_of_event_do_not_count_a_row_twice(tmp_path):
    entries = [f'type="activity", learner="Who", time="{time}"' for time in ("Stamp", "Day")]
    rows = "Who,Stamp,Day,Views,Posts\nada,2026-09-08T10:00,2026-09-08,5,2\n"
    assert len(read_tables(tmp_path, entries, log=rows).of("activity", "time")) == 1
    entries = [f'{entries[0]}, count="{count}"' for count in ("Views", "Posts")]
    assert read_tables(tmp_path, entries, log=rows).of("activity", "count") == [2, 5]
