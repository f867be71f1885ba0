"""When a mark that has no date could first have been known. Times are in UTC, with no zone."""

import zlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Times
from trustcast.course.calendar import Calendar

NEVER = np.datetime64("NaT", "us")


@dataclass(frozen=True)
class MarkTiming:
    facts: pd.DataFrame  # from logs: `learner`, `assessment`, `item`, `action` and `time`
    exported_at: datetime
    previous: datetime | None  # the export before it, if the year was then running
    first_marks: bool  # the exports before it were rosters, with no marks
    marking_days: int
    calendar: Calendar

    def last(self, action: str, learners: "pd.Series[str]", assessment: str | None = None) -> Times:
        """When the log last shows this action before the export."""
        if (facts := self._by_action.get(action)) is None:
            return np.full(len(learners), NEVER)
        if assessment:
            facts = facts[facts.assessment == assessment]
        return _at(facts.drop_duplicates("learner", keep="last"), learners)

    def first(self, action: str, learners: "pd.Series[str]") -> Times:
        if (facts := self._by_action.get(action)) is None:
            return np.full(len(learners), NEVER)
        return _at(facts.drop_duplicates("learner"), learners)

    @cached_property
    def _by_action(self) -> dict[object, pd.DataFrame]:
        """The facts from before the export, oldest first."""
        facts = self.facts[self.facts.time <= self.exported_at].sort_values("time")
        return dict(list(facts.groupby("action")))

    def marked(self, learners: "pd.Series[str]", assessment: str, has_mark: Flags) -> Times:
        """When the log shows each mark reach the value that it has, by an override too.

        A second attempt or marking that left the grade as it was does not move the date.
        """
        graded, attempted, changed, recalculated = (
            self.last(action, learners, assessment)
            for action in ("graded", "attempted", "grade_changed", "recalculated")
        )
        latest = np.fmax(changed, np.fmax(graded, attempted))
        if np.isnat(latest).all():
            return self._unnamed_item(learners, has_mark)
        return np.where(np.isnat(changed) | (recalculated > changed), latest, changed)

    def _unnamed_item(self, learners: "pd.Series[str]", has_mark: Flags) -> Times:
        """An item that the log never names is known by who was marked on it.

        Where several fit, the latest date is taken, so that no mark is seen early.
        """
        times = np.full(len(learners), NEVER)
        if (changes := self._by_action.get("grade_changed")) is None:
            return times
        for _, own in changes[changes.assessment.isna()].groupby("item"):
            last = _at(own.drop_duplicates("learner", keep="last"), learners)
            if np.array_equal(~np.isnat(last), has_mark):
                times = np.fmax(times, last)
        return times

    def marks(
        self, learners: "pd.Series[str]", assessment: str, due: np.datetime64, logged: Times
    ) -> tuple[Times, Times, Flags]:
        """Each mark's `time` and `received`, and whether they are estimated and not `logged`."""
        time, received = self.estimated(self.last("submitted", learners, assessment), due)
        sure = ~np.isnat(logged)
        if self.previous and not self.first_marks:
            sure = logged >= np.datetime64(self.previous, "us") + np.timedelta64(1, "s")
        return np.where(sure, logged, time), np.where(sure, NEVER, received), ~sure

    def rule(self, due: np.datetime64) -> str:
        """A digest of all that an estimate takes from the course file."""
        calendar = self.calendar
        stated = f"{due} {self.marking_days} {calendar.start} {calendar.weeks} {calendar.timezone}"
        return f"{zlib.crc32(stated.encode()):08x}"

    def estimated(self, submitted: Times, due: np.datetime64 | Times) -> tuple[Times, Times]:
        """Each mark's `time` and `received`. The time is NaT where nothing at all suggests one.

        A mark is put `marking_days` after the work was both due and handed in. One that the
        previous export lacked is later than that export, and is received only with this one.
        """
        estimate = np.fmax(submitted, due) + np.timedelta64(self.marking_days, "D")
        exported_at, as_of = (np.datetime64(each, "us") for each in (self.exported_at, self.as_of))
        if not self.previous:
            latest = np.where(submitted > as_of, exported_at, as_of)
            return np.minimum(estimate, latest), np.full(len(submitted), NEVER)
        since = np.datetime64(self.previous, "us") + np.timedelta64(1, "s")
        latest = np.where((submitted > as_of) | (since > as_of), exported_at, as_of)
        return np.fmin(np.maximum(estimate, since), latest), latest

    @cached_property
    def as_of(self) -> datetime:
        """An export made on the first day of a week describes the week that has just ended."""
        week, day = divmod(self.calendar.day(self.exported_at.replace(tzinfo=UTC)), 7)
        if day >= 1 or week < 1:
            return self.exported_at
        return self.calendar.week_end(int(week)).replace(tzinfo=None) - timedelta(seconds=1)


def _at(facts: pd.DataFrame, learners: "pd.Series[str]") -> Times:
    times = np.append(facts.time.to_numpy("datetime64[us]"), NEVER)
    return np.asarray(times[pd.Index(facts.learner).get_indexer(pd.Index(learners))])
