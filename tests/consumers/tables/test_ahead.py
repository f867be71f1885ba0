import threading

import numpy as np
import pytest

from consumers import tables
from consumers.tables import delimited
from consumers.tables.ahead import ahead


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 64)


def test_an_error_comes_after_the_items_that_were_read_before_it():
    def items():
        yield from "ab"
        raise OSError("torn")

    read = ahead(items(), 5)
    assert [next(read), next(read)] == ["a", "b"]
    with pytest.raises(OSError, match="torn"):
        next(read)


def test_a_reader_that_is_given_up_stops_and_closes_its_file():
    made, before = [], set(threading.enumerate())

    def items():
        try:
            while True:
                made.append("item")
                yield 1
        finally:
            made.append("closed")

    next(ahead(items(), 3))
    assert made[-1] == "closed"
    assert len(made) <= 5
    assert set(threading.enumerate()) <= before


def test_ragged_rows_keep_their_numbers_however_far_ahead_the_file_is_read(tmp_path, small_blocks):
    lines = [f"{row},1" if row % 7 else f"{row},1,2" for row in range(2, 701)]
    (tmp_path / "a.csv").write_text("\n".join(["row,x", *lines]))
    table, ragged = tables.read(tmp_path / "a.csv", ["row"]), []
    chunks = list(table.chunks(table.named("row"), ragged=ragged))
    assert len(chunks) > 30
    assert all(chunk.numbers("row").tolist() == chunk.rows.tolist() for chunk in chunks)
    assert [int(each.place.split()[-1]) for each in ragged] == list(range(7, 701, 7))


def test_numbers_are_the_same_when_only_some_blocks_have_words_among_them(tmp_path, small_blocks):
    cells = [*["0.1234567890123456"] * 20, "NA", "85%", *["1e-7"] * 20]
    (tmp_path / "a.csv").write_text("\n".join(["id,p", *(f"a,{cell}" for cell in cells)]))
    table = tables.read(tmp_path / "a.csv", ["p"])
    columns = table.named("p")
    read = table.joined(table.chunks(columns, numbers=["p"]), columns).numbers("p")
    np.testing.assert_array_equal(read, [*[0.1234567890123456] * 20, np.nan, 0.85, *[1e-7] * 20])


def test_no_row_is_lost_or_repeated_when_a_word_comes_late_among_numbers(tmp_path, small_blocks):
    lines = [f"{row},{row}" if row % 7 else f"{row},1,2" for row in range(2, 201)]
    lines[100] = "102,NA"
    (tmp_path / "a.csv").write_text("\n".join(["row,x", *lines]))
    table, ragged = tables.read(tmp_path / "a.csv", ["row"]), []
    columns = table.named("row", "x")
    whole = table.joined(table.chunks(columns, numbers=["row", "x"], ragged=ragged), columns)
    assert whole.rows.tolist() == [row for row in range(2, 201) if row % 7]
    np.testing.assert_array_equal(
        whole.numbers("x"), np.where(whole.rows == 102, np.nan, whole.rows)
    )
    assert [int(each.place.split()[-1]) for each in ragged] == list(range(7, 201, 7))
