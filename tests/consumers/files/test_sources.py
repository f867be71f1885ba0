import shutil

import msgspec
import pandas as pd
import pytest

from consumers.streams import decoding
from consumers.tables.table import RAGGED
from tests.support.events import click, mark, plan
from tests.support.platforms import moodle_gradebook
from tests.support.reading import course_file, jsonl, read, write
from trustcast.errors import InputError

EVENTS = [*plan(), mark(21, 12.5), click(1, count=3)]
HEADER = "type,course,year,time,learner\n"
CLICK = "activity,physics,2026,2026-09-08T09:00Z,ada\n"
BOOK = moodle_gradebook("2026-12-01", [("Ada Byron", 7, 10, 5)])
WRITERS = {
    "e.csv": lambda frame, path: frame.to_csv(path, index=False),
    "e.txt": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="utf-16"),
    "e.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "e.parquet": lambda frame, path: frame.to_parquet(path),
    "e.json": lambda frame, path: frame.to_json(path, orient="records", indent=2),
    "array.jsonl": lambda frame, path: frame.to_json(path, orient="records"),
    "lines.json": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


def summary(found):
    final = found.year.final()
    return (
        sorted(e["id"] for e in found.events),
        final.average.tolist(),
        final.due.tolist(),
        final.activity.sum(),
    )


@pytest.mark.parametrize("name", WRITERS)
def test_the_same_events_in_any_kind_of_file(tmp_path, name):
    WRITERS[name](pd.DataFrame(EVENTS), tmp_path / name)
    assert summary(read(tmp_path / name)) == summary(read(jsonl(tmp_path / "e.jsonl", EVENTS)))


def test_rows_with_no_id_count_once_across_files_and_all_within_one(tmp_path):
    jsonl(tmp_path / "plan.jsonl", plan())
    for name in ("week-1", "copy"):
        write(tmp_path / f"{name}.csv", HEADER + CLICK * 2)
    assert read(tmp_path).year.final().activity.sum() == 2


def test_a_bad_row_or_line_is_refused_by_its_number_and_spoils_no_other(tmp_path):
    table = write(tmp_path / "e.csv", f"Title\n{HEADER}\nactivity,physics\n{CLICK}{CLICK[:-4]}\n")
    lines = write(tmp_path / "e.jsonl", b"{oops\r\n\r\n" + msgspec.json.encode(click(1)) + b"\r\n7")
    found = read(table, lines)
    assert {(r.place.rpartition("/")[2], r.reason) for r in found.refusals} == {
        ("e.csv, row 4", RAGGED),
        ("e.csv, row 6", "`learner` is missing"),
        ("e.jsonl, line 1", decoding.NOT_JSON),
        ("e.jsonl, line 4", decoding.NOT_OBJECT),
    }
    assert len(found.events) == 2


def test_a_folder_s_other_files_are_passed_over_but_a_stray_table_is_an_error(tmp_path):
    jsonl(tmp_path / "events/e.jsonl", EVENTS)
    for name in ("notes.txt", "photo.png", ".hidden.csv", "~$lock.xlsx"):
        write(tmp_path / name, "hello")
    assert read(tmp_path).ignored == {
        f"the file {tmp_path / name} holds no events": 1 for name in ("notes.txt", "photo.png")
    }
    write(tmp_path / "stray.csv", "tpye,course,year,time\n")
    with pytest.raises(InputError, match=r"stray\.csv is not .* seem to be 'tpye'"):
        read(tmp_path)


def test_a_sheet_that_is_not_read_is_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "e.xlsx") as book:
        pd.DataFrame(EVENTS).to_excel(book, sheet_name="Autumn")
        pd.DataFrame(EVENTS).rename(columns={"type": "tpye"}).to_excel(book, sheet_name="Spring")
    assert read(tmp_path).ignored == {f"{tmp_path}/e.xlsx, sheet Spring holds no known table": 1}


def test_an_empty_folder_is_an_error(tmp_path):
    with pytest.raises(InputError, match="nothing to read"):
        read(tmp_path)


def test_an_export_needs_a_course_file(tmp_path):
    with pytest.raises(InputError, match=r"is a Moodle gradebook, .* `trustcast init`"):
        read(write(tmp_path / "grades.csv", BOOK))


def test_an_export_goes_with_the_course_file_that_lists_it_or_lies_beside_it(tmp_path):
    this = course_file(tmp_path / "this")
    other = write(tmp_path / "art/art.toml", this.read_text().replace("physics", "art"))
    loose = write(tmp_path / "grades.csv", BOOK)
    with pytest.raises(InputError, match="may belong to"):
        read(this, other, loose)
    course_file(this.parent, 'exports = ["../*.csv"]')
    write(other.with_name("grades.csv"), BOOK.replace(",7,", ",9,"))
    zipped = shutil.make_archive(tmp_path / "art", "zip", other.parent)
    found = read(this, tmp_path / zipped)
    assert found.of("enrolment", "course", "learner") == [("art", "9"), ("physics", "7")]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("weeks = 10", "", "`weeks` is left to fill in"),
        ("weeks = 10", "weeks = 10\nweks = 9", "`weks` is not a known key"),
        ("weeks = 10", 'weeks = 10\ntimezone = "Paris"', "`timezone` is not a zone name"),
        ("weeks = 10", 'weeks = 10\nexports = ["gone.csv"]', r"gone\.csv, which is not there"),
        ("weight = 1", "", "`weight` of 'Assignment: Essay' is left to fill in"),
        ("2026-09-20", "2025-09-20", "'Assignment: Essay' is due on 2025-09-20, far outside"),
        ("Quiz: Final", "assignment: essay", "is listed twice"),
        ("weeks = 10", "weeks = ", r"is not TOML: .*line 5"),
    ],
)
def test_a_fault_in_a_course_file_is_named(tmp_path, old, new, fault):
    path = course_file(tmp_path)
    with pytest.raises(InputError, match=fault):
        read(write(path, path.read_text().replace(old, new, 1)))
