"""Numbers as people write them: with a decimal comma, or with their thousands set apart."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from trustcast.errors import InputError
from trustcast.events import values

_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_THOUSANDS = r"^[1-9]\d{0,2}[.,]([1-9]\d\d|\d[1-9]\d|\d\d[1-9])$"  # 2.000 could be 2
_SPACE = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_SPELLINGS = {
    decimal: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{other}]\d{{3}})+)([{decimal}]\d+)?([eE][+-]?\d+)?"
    )
    for decimal, other in (".,", ",.")
}


def plain(column: pa.Array, place: Callable[[int], str]) -> pa.Array:
    """The column with its numbers rewritten for `float`. Other words stay as they are.

    What `1,250` means is told from the rest of the column.

    >>> plain(pa.array(["1,250", "7,5", "absent"]), str).to_pylist()
    ['1.250', '7.5', 'absent']
    """
    if not pa.types.is_string(getattr(column.type, "value_type", column.type)):
        return column
    if pa.types.is_string(column.type):
        with suppress(pa.ArrowInvalid):
            column[:100].cast(pa.float64())  # a failing cast is slow: try a few values first
            return column.cast(pa.float64())
    words = pc.dictionary_encode(values.text(column))
    with suppress(pa.ArrowInvalid):
        return words.dictionary.cast(pa.float64()).take(words.indices)
    written = words.dictionary.to_pylist()
    tidy = [_SPACE.sub("", unicodedata.normalize("NFKC", w).replace("−", "-")) for w in written]
    marks = [_decimal_mark(word) for word in tidy]
    shown = {mark for mark, word in zip(marks, tidy, strict=True) if mark and mark in word}
    for at, word in enumerate(tidy):
        if _EITHER.fullmatch(word):
            if len(shown) != 1 and ("," in word or shown):
                row = pc.index(words.indices, at).as_py()
                raise InputError(
                    f"{place(row)}: {word} may have decimals or thousands. Write it as "
                    f"{re.sub('[.,]', '', word)}, or with more or fewer than three decimals"
                )
            marks[at] = min(shown, default=".")
    rewritten = [
        word.replace("," if mark == "." else ".", "").replace(",", ".") if mark else original
        for word, mark, original in zip(tidy, marks, written, strict=True)
    ]
    return pa.array(rewritten, pa.string()).take(words.indices)


def ungrouped(column: pa.Array) -> pa.Array:
    """A column of whole numbers, in which `1,250` and `1.250` can only be 1250.

    >>> ungrouped(pa.array(["1.250", "2.000", "7"])).to_pylist()
    ['1250', '2000', '7']
    """
    words = getattr(column, "dictionary", column)
    if (
        not pa.types.is_string(words.type)
        or not pc.match_substring_regex(words, _THOUSANDS).true_count
    ):
        return column
    return pc.replace_substring_regex(column.cast(pa.string()), r"^(\d{1,3})[.,](\d{3})$", r"\1\2")


def _decimal_mark(word: str) -> str | None:
    """None for what is not a number, or could have either mark."""
    fitting = (mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(word))
    return None if _EITHER.fullmatch(word) else next(fitting, None)
