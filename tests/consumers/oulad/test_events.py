import zipfile

import pytest

from tests.support.oulad import SIMULATED, YEAR, folder_of
from tests.support.reading import read
from trustcast.errors import InputError


def test_its_tables_become_events(tmp_path):
    found = read(folder_of(tmp_path))
    assert found.of("course", "start", "weeks") == [("2013-10-01", 10)]
    assert found.of("mark", "assessment", "time") == [
        ("1", "2013-10-24T00:00:00Z"),  # a tutor takes 14 days
        ("2", "2013-10-20T00:00:00Z"),
    ]
    assert found.of("withdrawal", "learner") == ["8"]
    final = found.year.final()
    assert (final.average.tolist(), final.activity.sum()) == ([14, 0], 8)
    assert found.ignored == {"exam results are not coursework": 1}


def test_the_final_result_is_known_only_when_the_presentation_ends(tmp_path):
    about = f"{YEAR},id_student,final_result\nAAA,2013J,7,Fail\nAAA,2013J,8,Distinction\n"
    found = read(folder_of(tmp_path, studentInfo=about))
    assert found.of("outcome", "learner", "result") == [("7", "fail"), ("8", "pass")]
    assert found.year.final().not_pass.tolist() == [True, False]
    assert not found.year.as_of_week(10).by_result


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",\n", ",?\n").replace(",,", ",?,"),
        lambda text: text.replace(",", ";").replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: text.replace(YEAR, YEAR.upper()).encode("utf-16"),
    ],
)
def test_other_copies_give_the_same_events(tmp_path, change):
    assert read(folder_of(tmp_path / "a", change)).events == read(folder_of(tmp_path / "b")).events


def test_a_zip_may_hold_it_in_a_folder_beside_other_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        for name, text in SIMULATED.items():
            archive.writestr(f"anonymisedData/{name}.csv", text)
            archive.writestr(f"__MACOSX/anonymisedData/._{name}.csv", "\0")
        archive.writestr("OULAD.names", "About the data")
    assert read(tmp_path / "data.zip").events == read(folder_of(tmp_path / "plain")).events


@pytest.mark.parametrize(
    ("table", "row", "fault"),
    [
        (
            "studentVle",
            "AAA,2013J,7,soon,4",
            r"studentVle\.csv, row 4: date 'soon' is not a number",
        ),
        ("studentVle", "AAA,2013J,7", r"studentVle\.csv, row 4: the row has more or fewer cells"),
        ("courses", "AAA,autumn,70", r"courses\.csv, row 3: code_presentation 'autumn' is not"),
        ("studentAssessment", "9,7,1,50", "row 6: id_assessment '9' is not in the table"),
    ],
)
def test_a_fault_names_its_file_row_and_cause(tmp_path, table, row, fault):
    with pytest.raises(InputError, match=fault):
        read(folder_of(tmp_path, **{table: f"{SIMULATED[table]}{row}\n"}))


def test_a_missing_table_is_named(tmp_path):
    (folder_of(tmp_path) / "studentVle.csv").unlink()
    with pytest.raises(InputError, match=r"lacks studentVle\.csv"):
        read(tmp_path)
