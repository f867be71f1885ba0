import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.presentation.spreadsheet import write_csv


def written(frame):
    file = io.BytesIO()
    write_csv(frame, file)
    return file.getvalue().decode()


def rows(frame):
    return list(csv.reader(io.StringIO(written(frame), newline="")))


def test_plain_values_are_written_plainly_and_undefined_ones_are_empty():
    frame = pd.DataFrame(
        {"learner": ["007", None, "é"], "week": [1, 2, 3], "level": [1 / 3, np.nan, np.inf]}
    )
    assert written(frame) == "learner,week,level\n007,1,0.3333333333333333\n,2,\né,3,\n"


@pytest.mark.parametrize("kind", [object, "str", "category"])
@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\rx", " =1", "\uff1d1"]
)
def test_formulas_are_escaped_in_cells_and_in_the_header(text, kind):
    frame = pd.DataFrame({text: pd.Series([text, "a=b"], dtype=kind)})
    assert rows(frame) == [[f"'{text}"], [f"'{text}"], ["a=b"]]


def test_negative_numbers_are_left_alone_even_as_text():
    frame = pd.DataFrame({"id": ["-12", "-1.5e3", "=x"], "gap": [-0.5, -1e-9, -3.0]})
    assert rows(frame)[1:] == [["-12", "-0.5"], ["-1.5e3", "-1e-9"], ["'=x", "-3"]]


def test_single_precision_keeps_eight_digits():
    assert rows(pd.DataFrame({"p": np.float32([1 / 7])}))[1][0].startswith("0.14285714")


def test_an_empty_table_is_its_header(tmp_path):
    write_csv(pd.DataFrame(columns=["a", "b"]), tmp_path / "empty.csv")
    assert (tmp_path / "empty.csv").read_text() == "a,b\n"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text('ab,"\n\r =-1é', min_size=1), min_size=1, max_size=5))
def test_any_text_reads_back_as_it_was_or_escaped(texts):
    read = [row[0] for row in rows(pd.DataFrame({"text": texts, "n": 1}))[1:]]
    assert [cell.removeprefix("'") for cell in read] == texts
    assert not any(cell.lstrip().startswith("=") for cell in read)
