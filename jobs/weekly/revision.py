"""Running published weeks again, and replacing them all in one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from jobs.weekly.inputs import ComputedWeek, RunInputs
from trustcast.events.batch import YearId
from trustcast.results import WeeklyResult
from trustcast.results.risks import RISKS
from trustcast.store.database import Connection
from trustcast.store.runs import provenance, results, revisions
from trustcast.store.runs.provenance import Provenance, PublishedWeek
from trustcast.store.runs.revisions import Extent, Request
from trustcast.trust.weekly_predictions import WeeklyPredictions

MOVED_SHARE = 0.02  # of a week's learners: late data that move fewer wait for the next run
MOVED_RISK = 0.1  # a learner has moved if a risk of theirs changes by more
_REPLACE_DATA = ("undo", "calendar")  # the data may be put right next, so the weeks are thawed


@dataclass
class RevisionRun:
    """The answer to a year's pending requests."""

    name: YearId
    requests: list[Request]
    published: list[PublishedWeek]
    guard: Provenance
    last_due: int  # the last week that the year now has, and that has ended
    accepts_late_data: bool
    computed: list[ComputedWeek] = field(default_factory=list)
    worthwhile: bool = False

    @classmethod
    def read(
        cls, db: Connection, name: YearId, last_due: int, *, accepts_late_data: bool
    ) -> "RevisionRun":
        requests, published = revisions.pending(db, name), provenance.published_weeks(db, name)
        guard = Provenance.read(db, name, {}, ())
        return cls(name, requests, published, guard, last_due, accepts_late_data)

    @cached_property
    def honoured(self) -> list[Request]:
        last = self.published[-1].week if self.published else 0
        standing = [each for each in self.requests if each.first_week <= last]
        forced = [each for each in standing if each.cause != "late_data"]
        covered = any(self._start_of(each) <= self.unfrozen_from for each in forced)
        return standing if self.accepts_late_data and not covered else forced

    @cached_property
    def unfrozen_from(self) -> int:
        """The current week, or the first of those that were caught up with it."""
        weeks = self.published
        first = len(weeks) - 1
        while first and weeks[first - 1].caught_up:
            first -= 1
        return weeks[first].week

    @cached_property
    def first_week(self) -> int:
        return min(map(self._start_of, self.honoured))

    def _start_of(self, request: Request) -> int:
        """Only `--redo` runs part of the unfrozen weeks."""
        asked = request.first_week
        return asked if request.cause == "redo" else min(asked, self.unfrozen_from)

    @property
    def revised(self) -> list[int]:
        return [each.result.week for each in self.computed]

    @property
    def withdrawn(self) -> list[int]:
        after = max([self.first_week - 1, *self.revised])
        return [each.week for each in self.published if each.week > after]

    def compute(self, db: Connection, load: Callable[[], RunInputs]) -> None:
        if not self.honoured:
            return
        weeks = range(self.first_week, min(self.published[-1].week, self.last_due) + 1)
        shown = results.weeks(db, self.name) if weeks else []
        if weeks and not self._lost_a_feed(inputs := load(), weeks[-1]):
            earlier = [each for each in shown if each.week < self.first_week]
            for week in weeks:
                self.computed.append(inputs.compute(week, earlier))
                earlier.append(self.computed[-1].result)
        optional = all(each.cause == "late_data" for each in self.honoured)
        self.worthwhile = not optional or _differs(shown, [each.result for each in self.computed])

    def _lost_a_feed(self, inputs: RunInputs, week: int) -> bool:
        """Then the weeks are withdrawn, and wait for that feed as a first run does."""
        taken = {feed for each in self.honoured for feed in each.feeds}
        return bool(taken and taken.intersection(inputs.absent_feeds(week)))

    def lock_if_current(self, db: Connection) -> bool:
        guard = self.computed[-1].provenance if self.computed else self.guard
        return (
            guard.lock_if_current(db, self.name)
            and provenance.published_weeks(db, self.name) == self.published
        )

    def commit(self, db: Connection) -> None:
        if self.worthwhile:
            revisions.record(db, self.name, self.honoured, self._extent())
            results.forget(db, self.name, self.first_week, up_to=self.published[-1].week)
            thawed = any(each.cause in _REPLACE_DATA for each in self.honoured)
            caught_up = {each.week: each.caught_up for each in self.published}
            for each in self.computed:
                week = each.result.week
                each.publish(
                    db, caught_up=week < self.last_due if thawed else caught_up.get(week, True)
                )
        revisions.discard(db, self.requests)

    def _extent(self) -> Extent:
        frozen = self.first_week < self.unfrozen_from
        return Extent(
            self.first_week,
            last_week=self.published[-1].week,
            withdrawn_from=next(iter(self.withdrawn), None),
            last_frozen=self.unfrozen_from - 1 if frozen else None,
        )


def _differs(shown: Sequence[WeeklyResult], computed: Sequence[WeeklyResult]) -> bool:
    """Whether enough learners would move, other alerts would fire, or a past has come."""
    if not computed:
        return False
    before, after = shown[-1].training, computed[-1].training
    if before.borrowed != after.borrowed or before.learners < (1 - MOVED_SHARE) * after.learners:
        return True
    by_week = {each.week: each.predictions for each in shown}
    old, new = ({(a.kind, a.scope) for a in weeks[-1].firing} for weeks in (shown, computed))
    if any(_models_differ(each, computed) for each in shown):
        return True
    return old != new or any(
        each.week not in by_week or moved_share(by_week[each.week], each.predictions) >= MOVED_SHARE
        for each in computed
    )


def _models_differ(shown: WeeklyResult, computed: Sequence[WeeklyResult]) -> bool:
    """The same for each model that is watched."""
    again = next((each for each in computed if each.week == shown.week), shown)
    old, new = (
        {m: {a.kind for a in run.firing} for m, run in w.models.items()} for w in (shown, again)
    )
    return again is not shown and (
        old != new or any(moved_share(_by(m, shown), _by(m, again)) >= MOVED_SHARE for m in new)
    )


def _by(model: str, week: WeeklyResult) -> pd.DataFrame:
    found = week.models_indexed.get(model) or WeeklyPredictions.empty(0)
    return pd.DataFrame({"learner": found.keys, "predicted": found.predicted})


def moved_share(old: pd.DataFrame, new: pd.DataFrame) -> float:
    """The share of learners whose class or risks differ. One who is in only one table has moved.

    >>> old = pd.DataFrame({"learner": ["a", "b", "c"], "predicted": ["pass", "pass", "fail"]})
    >>> moved_share(old, old.assign(learner=["a", "b", "d"], predicted=["pass", "fail", "fail"]))
    0.75
    >>> moved_share(old.assign(risk_leave=0.2), old.assign(risk_leave=[0.25, 0.4, 0.0]))
    0.6666666666666666
    """
    before, after = old.set_index("learner").align(new.set_index("learner"))
    risks = before.columns.intersection([f"risk_{name}" for name in RISKS])
    shifted = ((before[risks] - after[risks]).abs() > MOVED_RISK).any(axis=1)
    return float(((before.predicted != after.predicted) | shifted).sum() / max(len(before), 1))
