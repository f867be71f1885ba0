"""Dates as people write them, rewritten as ISO 8601. Their order is decided once for a file."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.common.options import DateOrder
from consumers.tables.table import Chunk, Table
from trustcast import headings
from trustcast.errors import InputError
from trustcast.events import values

# How each month's name begins in English, French, German, Spanish and Portuguese.
_MONTHS = (
    "jan|ene", "feb|fev", "mar(?!di|tes)", "apr|avr|abr", "may|mai", "jun|juin", "jul|juil",
    "aug|aou|ago", "sep|set", "oct|out|okt", "nov", "dec|dic|dez",
)  # fmt: skip
_MONTH = re.compile("(?<![a-z])(?:" + "|".join(f"({names})" for names in _MONTHS) + ")")
_NUMERIC = re.compile(r"(\d{1,2})[/.-] ?(\d{1,2})(?:[/.-] ?(\d{4}|\d\d))?")
_YEAR_FIRST = re.compile(r"(\d{4})[/.-] ?(\d{1,2})[/.-] ?(\d{1,2})")
_CLOCK = re.compile(
    r"(\d{1,2})[:h](\d\d)(:\d\d(?:[.,]\d+)?)?\s*(?:([ap])\.?\s?m\.?)?\s*(?:(z|utc|gmt)?([+-][\d:]+)?)",
    re.IGNORECASE,
)
_NUMERIC_TIMES = (
    (r"^[1-3]\d{9}(\.\d+)?$", "1970-01-01", 1000, "Z"),
    (r"^[1-3]\d{12}$", "1970-01-01", 1, "Z"),
    (r"^[3-6]\d{4}([.,]\d+)?$", "1899-12-30", 86_400_000, ""),
)
_SPLIT = r"^(?P<day>.*?)[\s,T]*(?P<clock>\d{1,2}[:h]\d\d.*)?$"


class AmbiguousDatesError(InputError):
    """Nothing in a file tells whether its dates have the day or the month first."""


class DateParser:
    """Reads the columns of dates of one table."""

    def __init__(
        self,
        table: Table,
        columns: Mapping[str, int],
        order: DateOrder | None = None,
        around: date | None = None,
    ) -> None:
        """A date with no year is taken to be the nearest to `around`."""
        self._table, self._columns, self._around = table, columns, around
        self.order = order

    def iso(self, chunk: Chunk, name: str) -> pa.Array:
        """A column as times or ISO 8601 text. What is no date stays as it is."""
        if name == "time" and "time_of_day" in chunk.cells.column_names:
            chunk = chunk.beside({name: _with_clock(chunk.text(name), chunk.text("time_of_day"))})
        column = chunk[name]
        if pa.types.is_temporal(column.type):
            return column
        words = chunk.text(name).cast(pa.string())
        for zone in ("UTC", None):
            with suppress(pa.ArrowInvalid):
                words.drop_null()[:1].cast(pa.timestamp("us", zone))  # a failing cast is slow
                return words.cast(pa.timestamp("us", zone))
        distinct = pc.dictionary_encode(words)
        days, clocks = _split(distinct.dictionary)
        self._decide(days.dictionary.to_pylist())
        formatted = [self._day(day) for day in days.dictionary.to_pylist()]
        joined = pc.binary_join_element_wise(
            pa.array(formatted, pa.string()).take(days.indices),
            _clocks(clocks.dictionary).take(clocks.indices),
            "",
        )
        return pc.coalesce(joined, _from_numbers(distinct.dictionary)).take(distinct.indices)

    def _decide(self, days: list[str]) -> None:
        shown = _orders(days)
        if not shown and not self.order and (ambiguous := _ambiguous(days)):
            shown = self._look_ahead()
            if not shown:
                raise AmbiguousDatesError(
                    f"{self._table.name}: {ambiguous} may have the day or the month first, and no "
                    'other date tells. Set date_order = "day-first" or "month-first" in the '
                    "course file or under [reading] in the settings, or give init --date-order"
                )
        self.order = self.order or next(iter(shown), None)
        for order, example in shown.items():
            if order != self.order:
                raise InputError(
                    f"{self._table.name}: {example} is {order}, but other dates or the setting "
                    f"date_order are {self.order}"
                )

    def _look_ahead(self) -> dict[DateOrder, str]:
        for chunk in self._table.chunks(self._columns, ragged=[]):
            for name in self._columns:
                words = pc.unique(chunk.text(name).cast(pa.string())).drop_null()
                if shown := _orders(_split(words)[0].dictionary.to_pylist()):
                    return shown
        return {}

    def _day(self, written: str) -> str | None:
        year: str | None
        if found := _YEAR_FIRST.fullmatch(written):
            year, month, day = found.groups()
        elif found := _NUMERIC.fullmatch(written):
            day, month, year = found.groups()
            if self.order == "month-first":
                day, month = month, day
        elif (found := _MONTH.search(" ".join(headings.words(written)))) and (
            digits := re.findall(r"\d+", written)
        ):
            digits.sort(key=lambda number: len(number) > 2)
            day, month, year = digits[0], str(found.lastindex), "_".join(digits[1:])
            if len(year) not in (0, 2, 4):
                return None
        else:
            return None
        with suppress(ValueError, OverflowError):
            date(2000, int(month), int(day))
            return date(self._year(year, int(month), int(day)), int(month), int(day)).isoformat()
        if not year and not self._around:
            raise InputError(
                f"{self._table.name}: {written!r} has no year. Write the year, or give the start "
                "of a course of under a year (`start` in the course file, `--start` for init)"
            )
        return None

    def _year(self, written: str | None, month: int, day: int) -> int:
        if written:
            year = int(written)
            return year if len(written) == 4 else year + (1900 if year >= 90 else 2000)
        if not (around := self._around):
            raise ValueError
        return around.year + round((around.month - month + (around.day - day) / 31) / 12)


def _with_clock(days: pa.Array, clocks: pa.Array) -> pa.Array:
    """A workbook holds a date as its midnight."""
    days = pc.replace_substring_regex(days.cast(pa.string()), r"[ T]00:00(:00(\.0+)?)?$", "")
    return pc.coalesce(pc.binary_join_element_wise(days, clocks.cast(pa.string()), " "), days)


def _split(words: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The days and the clocks. Most times differ only after the hour, so that is set aside."""
    parts = pc.split_pattern(words, ":", max_splits=1)
    timed = pc.greater(pc.list_value_length(parts), 1)
    heads = pc.binary_join_element_wise(pc.list_element(parts, 0), pc.if_else(timed, ":00", ""), "")
    hours = pc.dictionary_encode(heads)
    days, clocks = pc.extract_regex(hours.dictionary, _SPLIT).flatten()
    clocks = pc.replace_substring_regex(clocks, ":00$", ":").take(hours.indices)
    clocks = pc.binary_join_element_wise(clocks, pc.binary_join(pc.list_slice(parts, 1), ""), "")
    return pc.dictionary_encode(days).take(hours.indices), pc.dictionary_encode(clocks)


def _pairs(days: Iterable[str]) -> Iterable[tuple[int, int, str]]:
    return [(int(m[1]), int(m[2]), m[0]) for m in map(_NUMERIC.fullmatch, days) if m]


def _orders(days: Iterable[str]) -> dict[DateOrder, str]:
    """The orders that some date proves, each with an example."""
    return {
        "day-first" if first > 12 else "month-first": written
        for first, second, written in _pairs(days)
        if 1 <= min(first, second) <= 12 < max(first, second) <= 31
    }


def _ambiguous(days: Iterable[str]) -> str | None:
    return next((day for a, b, day in _pairs(days) if a != b and max(a, b) <= 12), None)


def _clocks(written: pa.Array) -> pa.Array:
    unusual = pc.invert(pc.match_substring_regex(written, r"^\d\d:\d\d:\d\d$"))
    rewritten = pa.array(map(_clock, written.filter(unusual).to_pylist()), pa.string())
    return pc.replace_with_mask(pc.binary_join_element_wise("T", written, ""), unusual, rewritten)


def _clock(written: str) -> str | None:
    """
    >>> _clock("9:05 PM"), _clock("09:05:30 UTC")
    ('T21:05:00', 'T09:05:30Z')
    """
    if not (found := _CLOCK.fullmatch(written or "0:00")):
        return None
    hour, minute, second, half, utc, offset = found.groups()
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    return f"T{hours:02}:{minute}{second or ':00'}{offset or ('Z' if utc else '')}"


def _from_numbers(words: pa.Array) -> pa.Array:
    """Times that are numbers, as databases and spreadsheets hold them."""
    for pattern, epoch, milliseconds, zone in _NUMERIC_TIMES:
        if (counted := values.truths(pc.match_substring_regex(words, pattern))).any():
            counts = values.number(pc.replace_substring(words.filter(counted), ",", ".")).to_numpy()
            seconds = np.round(counts * milliseconds / 1000).astype("timedelta64[s]")
            formatted = pa.array(np.char.add((np.datetime64(epoch) + seconds).astype(str), zone))
            words = pc.replace_with_mask(words, counted, formatted)
    return words
