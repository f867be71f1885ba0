import unicodedata
from datetime import datetime

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from consumers import tables
from consumers.tables.dates import DateParser
from consumers.tables.table import RAGGED
from tests.support.reading import open_document, write
from trustcast.errors import InputError

CLEAN = 'Learner,Out of,Note\nZoé Müller,12.5,"a, b"\nJosé Muñoz,7,c\n'
SAVED_AS = {
    "semicolons and decimal commas": "Learner;Out of;Note\nZoé Müller;12,5;a, b\nJosé Muñoz;7;c\n",
    "tabs": "Learner\tOut of\tNote\nZoé Müller\t12.5\ta, b\nJosé Muñoz\t7\tc\n",
    "spaces": 'Learner, Out of, Note\nZoé Müller, 12.5, "a, b"\nJosé Muñoz, 7, c',
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "accents apart from their letters": unicodedata.normalize("NFD", CLEAN),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "another case and spaces in the header": CLEAN.replace("Learner,Out of", " LEARNER ,out_of"),
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "a title": '"Marks,\nautumn"\n\n' + CLEAN,
    "a line for Excel": "sep=,\n" + CLEAN,
    "a separator after each row": CLEAN.replace('"\n', '",\n').replace("c\n", "c,\n"),
}


def whole(path):
    table = tables.read(path, ["learner"])
    return table.whole(table.named("learner", "out_of", "note"))


def numbers(folder, *cells):
    text = "learner;out of\n" + "".join(f"a;{cell}\n" for cell in cells)
    return whole(write(folder / "t.csv", text)).numbers("out_of").tolist()


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, saved):
    chunk = whole(write(tmp_path / "t.csv", saved))
    assert chunk.text("learner").to_pylist() == ["Zoé Müller", "José Muñoz"]
    assert chunk.numbers("out_of").tolist() == [12.5, 7]
    assert chunk.text("note").to_pylist() == ["a, b", "c"]


def test_an_encoding_is_judged_by_accents_that_come_late(tmp_path):
    text = "learner,note\n" + "plain,x\n" * 150_000 + "Zoé Müller,x\n"
    assert (
        whole(write(tmp_path / "t.csv", text.encode("cp1252")))["learner"][-1].as_py()
        == "Zoé Müller"
    )


def test_rows_are_numbered_as_a_spreadsheet_shows_them_in_every_block(tmp_path):
    odd = {0: "", 3: "torn", 5: '{},"two\nlines"'}
    lines = [odd.get(row % 7, "{}," + "x" * 100_000).format(row) for row in range(4, 400)]
    table = tables.read(
        write(tmp_path / "t.csv", "Title\n\nlearner,note\n" + "\n".join(lines)), ["learner"]
    )
    ragged = []
    chunks = list(table.chunks(table.named("learner", "note"), ragged=ragged))
    assert len(chunks) > 2
    assert all(chunk.numbers("learner").tolist() == chunk.rows.tolist() for chunk in chunks)
    assert [m.place for m in ragged] == [f"{table.name}, row {r}" for r in range(10, 400, 7)]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "t.csv is empty"),
        (
            "pupil,mark\na,1\n",
            "not a table with the column learner. Its columns seem to be 'pupil'",
        ),
        ("learner,Note,Note\na,1,2\n", "two columns named Note"),
        ("learner,out of,note\na,1,x\nb,1\n", f"row 3: {RAGGED}"),
        ('learner,out of,note\na,1,"x\nb,2,y\nc,3,z\n', "row 2: a quotation mark is not closed"),
        ('learner,out of,note\n"a,1,x\nb,2,y\nc,3,z\n', "row 2: a quotation mark is not closed"),
        (b"PK\3\4 cut short", "t.csv cannot be read"),
    ],
)
def test_what_cannot_be_read_names_its_cause(tmp_path, text, fault):
    with pytest.raises(InputError, match=fault):
        whole(write(tmp_path / "t.csv", text))


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["1.234,5", "1.250"], [1234.5, 1250]),
        (["1,234.5", "1,250"], [1234.5, 1250]),
        (["1,250", "0,125"], [1.25, 0.125]),
        (["1\xa0234,5", "−2", "85 %", "1e3"], [1234.5, -2, 0.85, 1000]),
        (["", "NA", "1.250"], [np.nan, np.nan, 1.25]),
    ],
)
def test_numbers_are_read_in_the_light_of_their_column(tmp_path, cells, meant):
    assert numbers(tmp_path, *cells) == pytest.approx(meant, nan_ok=True)


def test_a_number_that_could_be_either_or_is_none_names_its_row(tmp_path):
    with pytest.raises(InputError, match="row 3: 1,250 may have decimals or thousands"):
        numbers(tmp_path, "7", "1,250")
    with pytest.raises(InputError, match="row 2: out_of 'about 7' is not a number"):
        numbers(tmp_path, "about 7")


def test_a_late_date_settles_the_order_of_the_early_ones(tmp_path):
    path = write(
        tmp_path / "t.csv", "time,x\n" + f"01/02/2026,{'x' * 100_000}\n" * 99 + "01/13/2026,x\n"
    )
    table = tables.read(path, ["time"])
    first, _ = table.chunks(table.named("time"))
    assert (
        DateParser(table, table.named("time")).iso(first, "time")[0].as_py()
        == "2026-01-02T00:00:00"
    )


def test_a_workbook_s_table_is_found_on_any_sheet_and_anywhere_on_it(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Notes"
    sheet = book.create_sheet("Marks")
    sheet["B3"], sheet["C3"], sheet["D3"] = "Learner", "Out of", "Note"
    sheet["B5"], sheet["C5"], sheet["D5"] = (
        1042,
        "#REF!",
        datetime.fromisoformat("2026-10-05T09:00"),
    )
    book.save(tmp_path / "t.xlsx")
    chunk = whole(tmp_path / "t.xlsx")
    assert chunk.cells.to_pylist() == [
        {"learner": "1042", "out_of": "#REF!", "note": "2026-10-05 09:00:00"}
    ]
    assert chunk.place(0).endswith("t.xlsx, sheet Marks, row 5")


def test_an_open_document_may_end_in_a_million_empty_rows(tmp_path):
    path = open_document(tmp_path / "t.ods", [(["Learner"], 1), (["ada"], 2), ([], 10**6)])
    assert whole(path).text("learner").to_pylist() == ["ada", "ada"]


def test_parquet_is_told_by_its_content(tmp_path):
    parquet.write_table(pa.table({"Learner": [7], "Out of": [12.5]}), tmp_path / "t.dat")
    chunk = whole(tmp_path / "t.dat")
    assert (chunk.text("learner").to_pylist(), chunk.numbers("out_of").tolist()) == (["7"], [12.5])


def test_ids_that_were_taken_for_numbers_are_mended_or_refused(tmp_path):
    def ids(*cells):
        path = write(tmp_path / "t.csv", "\n".join(["learner", *cells]))
        return whole(path).ids("learner").to_pylist()

    assert ids("1042.0", "7.0") == ["1042", "7"]
    assert ids("1.0", "1.1", "007") == ["1.0", "1.1", "007"]
    with pytest.raises(InputError, match=r"row 2: learner '1.2E\+11' has been rounded"):
        ids("1.2E+11")


def test_times_may_be_a_database_s_or_a_spreadsheet_s_numbers(tmp_path):
    path = write(tmp_path / "t.csv", "time\n1789344000\n1789344000000\n46279.5\n")
    table = tables.read(path, ["time"])
    times = DateParser(table, table.named("time")).iso(table.whole(table.named("time")), "time")
    assert times.to_pylist() == [*["2026-09-14T00:00:00Z"] * 2, "2026-09-14T12:00:00"]
