"""Input past a limit is refused by a process that may not take more than 1 GiB."""

import os
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.support.reading import course_file, open_document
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


PAST_A_LIMIT = {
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
