"""Input past a limit is refused by a process that may not take more than 1 GiB."""

import os
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.support.reading import binary_excel, course_file, old_excel, open_document, read
from trustcast import limits

CAPPED = """
import resource, sys
from pathlib import Path
from consumers.files import sources
from trustcast.errors import InputError

resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        print(path.name, *{r.reason for batch in sources.read([path]) for r in batch.refused})
    except InputError as error:
        print(path.name, repr(str(error)))
"""
HEADER = b"type,course,year,time\n"


def sparse(start, size):
    def make(path):
        with path.open("wb") as file:
            file.write(start)
            file.truncate(size)

    return make


def declaring(member, size):
    def make(path):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(member, HEADER)
            archive.filelist[0].file_size = size

    return make


def far_corner(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "type", 1
    book.save(path)


def repeated_text(path):
    long = pa.DictionaryArray.from_arrays(pa.repeat(0, 100_000), ["x" * 100_000])
    table = pa.table(dict.fromkeys(("type", "course", "year", "time"), long))
    parquet.write_table(table, path, store_schema=False, dictionary_pagesize_limit=2**24)


def shared_string(path):
    row = '<row r="{}">' + '<c t="s"><v>0</v></c>' * 10 + "</row>"
    parts = {
        "xl/workbook.xml": "<workbook/>",
        "xl/sharedStrings.xml": f"<sst><si><t>{'x' * 32_000}</t></si></sst>",
        "xl/worksheets/sheet1.xml": "".join(map(row.format, range(1, 9000))),
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def repeated_in_many_rows(path):
    long = pa.DictionaryArray.from_arrays(pa.repeat(0, 2_000_000), ["x" * 500])
    table = pa.table(dict.fromkeys(("learner", "Essay"), long))
    parquet.write_table(table, path.parent.parent / "many.parquet", store_schema=False)
    mapping = 'exports = ["../many.parquet"]\ntables = [{ type = "mark", learner = "learner" }]'
    course_file(path.parent, mapping, name=path.name)


def nested(name, column):
    def make(path):
        table = pa.table(
            {each: ["x"] for each in ("type", "course", "year", "time")} | {name: column()}
        )
        parquet.write_table(table, path, store_schema=False, dictionary_pagesize_limit=2**24)

    return make


def long_texts():
    texts = pa.DictionaryArray.from_arrays(pa.repeat(0, 100_000), ["x" * 100_000])
    return pa.StructArray.from_arrays([pa.ListArray.from_arrays([0, len(texts)], texts)], ["a"])


def long_list():
    return pa.ListArray.from_arrays([0, 2**23], pa.repeat(True, 2**23))


SHARED = ["x" * 8000], [(row, column, 0) for row in range(700) for column in range(100)]
PAST_A_LIMIT = {
    "shared.xls": (lambda path: old_excel(path, *SHARED), "more than 512 MiB of text"),
    "shared.xlsb": (lambda path: binary_excel(path, *SHARED), "more than 512 MiB of text"),
    "corner.xls": (
        lambda path: old_excel(path, ["x"], [(0, 0, 0), (65535, 65535, 0)]),
        "it is damaged",
    ),
    "corner.xlsb": (
        lambda path: binary_excel(path, ["x"], [(0, 0, 0), (10**6, 16000, 0)]),
        "spans more than",
    ),
    "nested.parquet": (nested("attributes", long_texts), "texts are far too long"),
    "list.parquet": (nested("breaks", long_list), "lists are far too long"),
    "shared.xlsx": (shared_string, "more than 512 MiB of text"),
    "shared.ods": (lambda path: open_document(path, [(["x" * 32_000], 10**5)]), "MiB of text"),
    "many.toml": (repeated_in_many_rows, "texts are far too long"),
    "huge.csv": (sparse(HEADER, limits.FILE_BYTES + 1), "is more than 8,192 MiB"),
    "endless-row.csv": (sparse(HEADER + b"a,b,c,d\n", 2**31), "has a row that is over 8 MiB long"),
    "endless-line.jsonl": (sparse(b'{"id":1}\n{', 2**31), "line 2 is over 8 MiB long"),
    "huge.json": (sparse(b"[", 2**31), "MiB of JSON"),
    "deep.json": (lambda path: path.write_text("[" * 10**6), "nested more than 64 deep"),
    "bomb.zip": (declaring("e.csv", limits.UNPACKED_BYTES + 1), "unpacks to more than 8,192 MiB"),
    "bomb.xlsx": (declaring("xl/workbook.xml", 2**31), "unpacks to more than"),
    "corner.xlsx": (far_corner, "spans more than"),
    "repeats.ods": (lambda path: open_document(path, [(["x"] * 90, 10**6)]), "spans more than"),
    "bomb.parquet": (repeated_text, "texts are far too long"),
    "huge.toml": (sparse(b"course = 1", 2**31), "too large for a course file"),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits") / "files"
    folder.mkdir()
    for name, (make, _) in PAST_A_LIMIT.items():
        make(folder / name)
    # These would otherwise reserve a gigabyte that they never use, and that counts under the cap.
    frugal = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", CAPPED, folder]
    done = subprocess.run(command, capture_output=True, text=True, env=frugal)
    assert done.returncode == 0, done.stdout + done.stderr
    return dict(line.partition(" ")[::2] for line in done.stdout.splitlines())


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_it_is_refused_for_its_size(answers, name):
    assert PAST_A_LIMIT[name][1] in answers[name]


@pytest.mark.parametrize("make", [old_excel, binary_excel])
def test_a_binary_workbook_within_the_limits_is_read(tmp_path, make):
    texts = [
        "type",
        "course",
        "year",
        "time",
        "learner",
        "activity",
        "art",
        "2026",
        "2026-10-05",
        "ada",
    ]
    cells = [(*divmod(number, 5), number) for number in range(10)]
    assert read(make(tmp_path / "e.xls", texts, cells)).of("activity", "learner") == ["ada"]


def test_nested_columns_are_read_whole_across_groups_of_rows(tmp_path):
    common = {"type": "enrolment", "course": "art", "year": "2026", "time": "2026-10-05"}
    stated = [{"town": f"t{n}", "clubs": [f"c{n}"], "marks": [("a", "b")]} for n in range(5)]
    texts = pa.string()
    kind = pa.struct({"town": texts, "clubs": pa.list_(texts), "marks": pa.map_(texts, texts)})
    table = pa.Table.from_pylist([common | {"learner": str(n)} for n in range(5)])
    table = table.append_column("attributes", pa.array(stated, kind))
    parquet.write_table(table, tmp_path / "e.parquet", row_group_size=2)
    found = read(tmp_path / "e.parquet").of("enrolment", "attributes")
    assert found == [each | {"marks": {"a": "b"}} for each in stated]
