from dataclasses import dataclass, replace

import pyarrow as pa
import pytest

from trustcast.errors import StoredFormatError
from trustcast.store.serialization import DocumentFormat, TableFormat

MARKS = TableFormat("marks", {"learner": pa.string(), "score": pa.float64()}, sparse=True)
ROWS = pa.table({"learner": ["ann"], "score": [12.0]})
WITH_RESULT = replace(MARKS, columns=MARKS.columns | {"result": pa.string()}, added={"result": 2})


@dataclass
class Inner:
    count: int = 0


@dataclass
class Outer:
    parts: list[Inner]


OUTER = DocumentFormat("outer", Outer)


def test_a_table_reads_back_whole_or_by_column():
    assert MARKS.unpack(MARKS.pack(ROWS)) == ROWS
    assert MARKS.unpack(MARKS.pack(ROWS), ["score"]) == ROWS.select(["score"])


def test_a_column_with_no_value_is_left_out_and_is_not_missing():
    data = MARKS.pack(pa.table({"learner": ["ann"], "score": pa.nulls(1)}))
    assert MARKS.unpack(data).column_names == ["learner"]
    assert MARKS.unpack(data, ["score"]).column_names == []


@pytest.mark.parametrize("score", [12.0, None])
@pytest.mark.parametrize(
    ("columns", "fault"),
    [
        ({"learner": pa.string(), "points": pa.float64()}, "`score` is unknown"),
        (MARKS.columns | {"out_of": pa.float64()}, "`out_of` is missing"),
    ],
)
def test_a_column_renamed_or_added_with_no_new_version_is_an_error(columns, fault, score):
    data = MARKS.pack(pa.table({"learner": ["ann"], "score": [score]}))
    with pytest.raises(StoredFormatError, match=fault):
        replace(MARKS, columns=columns).unpack(data)


def test_a_table_with_other_columns_is_not_written_and_they_cannot_be_asked_for():
    with pytest.raises(StoredFormatError, match="`score` is missing"):
        MARKS.pack(ROWS.select(["learner"]))
    with pytest.raises(StoredFormatError, match="`points` is unknown"):
        MARKS.unpack(MARKS.pack(ROWS), ["points"])


def test_a_version_that_adds_a_column_reads_and_rewrites_older_tables():
    older = WITH_RESULT.unpack(MARKS.pack(ROWS))
    assert WITH_RESULT.unpack(WITH_RESULT.pack(older)) == ROWS


def test_a_table_of_a_later_version_another_format_or_none_is_an_error():
    with pytest.raises(StoredFormatError, match="version 2, and this Trustcast knows"):
        MARKS.unpack(WITH_RESULT.pack(ROWS))
    with pytest.raises(StoredFormatError, match="in the format of marks"):
        replace(MARKS, name="outcomes").unpack(MARKS.pack(ROWS))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, ROWS.schema) as writer:
        writer.write_table(ROWS)
    with pytest.raises(StoredFormatError, match="does not state its format"):
        MARKS.unpack(sink.getvalue().to_pybytes())


@pytest.mark.parametrize(
    ("document", "fault"),
    [
        ({"parts": []}, "does not state its version"),
        ({"version": 2, "data": {"parts": []}}, "version 2"),
        ({"version": 1, "data": {"parts": [{}]}}, "`count` is missing"),
        ({"version": 1, "data": {"parts": [{"count": 1, "total": 2}]}}, "`total` is unknown"),
        ({"version": 1, "data": {"parts": [{"count": "one"}]}}, "Expected `int`"),
    ],
)
def test_a_document_that_is_not_exactly_of_its_format_is_an_error(document, fault):
    with pytest.raises(StoredFormatError, match=fault):
        OUTER.load(document)


def test_a_new_version_of_a_document_upgrades_the_older_ones_only():
    second = replace(OUTER, upgrades=(lambda data: {"parts": data["items"]},))
    value = Outer([Inner(3)])
    assert second.load({"version": 1, "data": {"items": [{"count": 3}]}}) == value
    assert second.load(second.dump(value)) == value


@pytest.mark.parametrize("rows", [1, 5000])
def test_a_slice_is_stored_with_nothing_of_the_rows_beside_it(rows):
    names = ["before", *["ann"] * rows, "after"]
    table = pa.table({"learner": names, "score": [1.0] * len(names)})
    alone = pa.table({"learner": names[1:-1], "score": [1.0] * rows})
    assert MARKS.pack(table[1:-1]) == MARKS.pack(alone)
    assert MARKS.unpack(MARKS.pack(table[1:-1])) == alone
