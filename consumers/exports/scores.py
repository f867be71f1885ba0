"""The cells of a gradebook as marks."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.exports.parsed import GradeItem
from consumers.tables import Chunk, numbers
from trustcast.arrays import Flags, Floats, Ints
from trustcast.events import values
from trustcast.folding import folded

_NO_MARK = ("-", "--", "n/a", "#n/a", "na", "nan", "null", "none")
_EXCUSED = ("ex", "excused", "exempt", "dispensé", "exento", "dispensado")


class Scores(NamedTuple):
    """A cell that is none of these holds an unknown word."""

    score: Floats
    out_of: Floats  # NaN where neither the cell, its row nor its column says
    empty: Flags
    excused: Flags


def of(item: GradeItem, letters: Mapping[str, float]) -> Scores:
    """A cell may be 13, 13,5, 13/20, 65 %, EX, or a word that is among `letters`."""
    marks = item.marks
    words, codes = _distinct(item)
    worth = {folded(letter): percent for letter, percent in letters.items()}
    halves = [_halves(word, worth) for word in words]
    score, stated = (
        _numbers(pa.array([pair[half] for pair in halves], pa.string()).take(codes), marks)
        for half in (0, 1)
    )
    in_row = _numbers(marks.text("out_of"), marks)
    out_of = np.where(np.isnan(in_row), np.nan if item.out_of is None else item.out_of, in_row)
    return Scores(
        score,
        np.where(np.isnan(stated), out_of, stated),
        np.isin(words, _NO_MARK)[codes],
        np.isin(words, _EXCUSED)[codes],
    )


def with_maximum(item: GradeItem, letters: Mapping[str, float], listed: float | None) -> Scores:
    """Out of the `listed` maximum where the export has none, or else by the item's percentages."""
    score, out_of, empty, excused = of(item, letters)
    out_of = np.where(np.isnan(out_of), listed or item.heading_out_of or np.nan, out_of)
    percent = percentages(item)
    by_percent = np.isnan(score * out_of) & ~np.isnan(percent)
    return Scores(
        np.where(by_percent, percent, score), np.where(by_percent, 100, out_of), empty, excused
    )


def is_empty(item: GradeItem) -> Flags:
    words, codes = _distinct(item)
    return np.asarray(np.isin(words, _NO_MARK)[codes])


def _distinct(item: GradeItem) -> tuple[list[str], Ints]:
    """The distinct cells, folded but for their decimal commas, and which each row has."""
    cells = pc.dictionary_encode(pc.fill_null(item.marks.text("score").cast(pa.string()), "-"))
    words = [folded(word.replace(",", "\0")) for word in cells.dictionary.to_pylist()]
    return [word.replace("\0", ",") for word in words], cells.indices.to_numpy()


def percentages(item: GradeItem) -> Floats:
    """From the second column that Moodle can give an item; NaN if it has none."""
    words = pc.utf8_rtrim(item.marks.text("percent").cast(pa.string()), "% \xa0")
    return _numbers(words, item.marks)


def _halves(word: str, worth: Mapping[str, float]) -> tuple[str, str | None]:
    if word in worth:
        return f"{worth[word]:e}", "100"
    if word.endswith("%"):
        return word[:-1], "100"
    score, slash, out_of = word.partition("/")
    return (score, out_of) if slash and out_of.strip().isdecimal() else (word, None)


def _numbers(words: pa.Array, marks: Chunk) -> Floats:
    read = values.number(numbers.plain(words, marks.place))
    return np.asarray(read.to_numpy(zero_copy_only=False))
