"""The `[[tables]]` entries for a school's own table, from its headings and its first rows."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from consumers.course_file.draft import Undecided
from consumers.exports import item_headings
from consumers.tables import Table, key
from trustcast import headings
from trustcast.events import results
from trustcast.headings import KNOWN

Entry = dict[str, Any]
_LEARNER = ("learner", "id_number", "username", "person", "email", "name")  # best first
_TIME_OF_DAY = r"(?i)^\d{1,2}[:h]\d\d(:\d\d(\.\d+)?)?\s*([ap]\.?m\.?)?$"
_NUMBER = r"^-?[\d.,]+$"
_SAMPLE_ROWS = 1000


def is_header(row: Sequence[str]) -> bool:
    cells = [cell for cell in row if cell.strip()]
    named = any(headings.is_known(cell, *_LEARNER) for cell in cells)
    return named and len(cells) > 1


def guess(table: Table) -> list[Entry]:
    """Where the table leaves doubt, a value of an entry is `Undecided`."""
    whole = _Guess(table)
    entry = whole.entry()
    if "assessment" in entry or not (result := whole.result_column()):
        return [entry]
    outcome = {"type": "outcome", "learner": entry["learner"], "result": result}
    rest = _Guess(table, without=result)
    other = rest.entry()
    names_learners = other["type"] == "enrolment" and other.keys() - {"type", "learner"}
    return [other, outcome] if names_learners or rest.may_hold_marks() else [outcome]


class _Guess:
    def __init__(self, table: Table, without: str = "") -> None:
        self._header = [h for h in table.header if h and h.isprintable() and h != without]
        self._sample = table.sample(self._header, _SAMPLE_ROWS)

    def entry(self) -> Entry:
        fields = ([h for h in self._header if headings.is_known(h, name)] for name in _LEARNER)
        learner, *rivals = next(filter(None, fields), [""])
        if rivals or not learner:
            why = f"which column names the learner: {_either([learner, *rivals])}?"
            return {"type": self._kind(learner)["type"], "learner": Undecided(learner, why)}
        kind = self._kind(learner)
        about = self._known("name", "email", "group") if kind["type"] != "activity" else {}
        if kind["type"] == "submission":
            about = {}
        return {"type": kind["type"], "learner": learner} | about | kind

    def result_column(self) -> str | None:
        """That of the official results. Work that is marked pass or fail has another heading."""
        for spelling in KNOWN["result"]:
            for at in headings.find(self._header, [spelling]):
                cells = self._sample[self._header[at]].drop_null()
                if 2 * results.read(cells).null_count < len(cells):
                    return self._header[at]
        return None

    def may_hold_marks(self) -> bool:
        return any(
            not (headings.is_known(each, *_LEARNER, "time") or item_headings.parse(each).left_out)
            for each in self._header
        )

    def _kind(self, learner: str) -> Entry:
        found, time = self._known("assessment", "score", "out_of", "excused"), self._time()
        cells = self._sample.get(learner, pa.array([], pa.string())).drop_null()
        repeats = len(pc.unique(cells)) < len(cells)
        others = [h for h in self._header if h != learner and not item_headings.parse(h).left_out]
        if {"assessment", "score"} <= found.keys():
            work = found["assessment"]
            labelled = repeats or key(work).endswith(("id", "name")) or not self._is(work, _NUMBER)
            if labelled or time or "out_of" in found:
                return {"type": "mark"} | found | (self._time("marked_at") or time)
            return _undecided(f"does {work!r} hold marks, or name the `assessment`?")
        if "assessment" in found and (submitted := self._time("submitted_at")):
            return {"type": "submission", "assessment": found["assessment"]} | submitted
        numeric = [h for h in others if self._is(h, _NUMBER)]
        if (time := self._time("time")) and "score" not in found:
            count = self._known("count")
            if isinstance(time["time"], Undecided):
                return _undecided(time["time"].why)
            if numeric and not (repeats or count) and len(cells) > 2:
                return _undecided(f"is this activity, or does {_either(numeric)} hold marks?")
            return {"type": "activity"} | time | count
        if repeats:
            return _undecided("a learner has several rows: name the `assessment` and the `score`")
        if others:
            return {"type": "mark"}
        totals = [h for h in self._header if item_headings.parse(h).left_out == item_headings.TOTAL]
        if totals:
            return _undecided(f"if {_either(totals)} is the final `average`, this is an outcome")
        return {"type": "enrolment"}

    def _known(self, *fields: str) -> Entry:
        found = {name: headings.find(self._header, KNOWN[name]) for name in fields}
        return {name: self._header[at[0]] for name, at in found.items() if at}

    def _time(self, *fields: str) -> Entry:
        """A column with the date, and one with the time of day if the first has none."""
        spellings = (
            s for name in fields or ("marked_at", "time", "submitted_at") for s in KNOWN[name]
        )
        found = [
            self._header[at] for each in spellings for at in headings.find(self._header, [each])
        ]
        clocks = [each for each in found if self._is(each, _TIME_OF_DAY)]
        dates = [each for each in found if each not in clocks]
        if not dates:
            why = f"{_either(clocks)} is a time of day: name the column of dates as `time`"
            return {"time": Undecided("Date", why)} if clocks else {}
        if (
            clocks
            and self._is(dates[0], r"^[^:]*$|00:00:00$")
            and not self._is(dates[0], r"^\d{10}")
        ):
            return {"time": dates[0], "time_of_day": clocks[0]}
        return {"time": dates[0]}

    def _is(self, heading: str, pattern: str) -> bool:
        """Whether most of a column's first cells match."""
        matches = pc.match_substring_regex(self._sample[heading], pattern)
        return bool(matches.true_count > matches.false_count)


def _undecided(why: str) -> Entry:
    return {"type": Undecided("mark", why)}


def _either(names: Sequence[str]) -> str:
    return " or ".join(map(repr, names[:4]))
