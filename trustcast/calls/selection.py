"""The choice of a week's calls, and of who makes each."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.calls.at_risk import REACH_DAYS
from trustcast.calls.capacity import Capacities
from trustcast.calls.contacts import RecentContacts
from trustcast.course.calendar import Calendar
from trustcast.events.batch import YearId
from trustcast.results import Alert
from trustcast.trust.weekly_predictions import Columns

Kind = Literal["at_risk", "unanswered", "no_show", "gone"]
APART: tuple[Kind, ...] = ("no_show", "gone")  # they are listed apart, and take no capacity
Callers = Sequence[Sequence[str]]  # who may call a learner, in tiers: the closest to them first
_LEAVE_WEIGHT = 0.5  # someone about to leave cannot wait for a later week
_STAYING_BONUS = 0.15  # what a newcomer must beat a listed learner by, when a week is run again
_UNANSWERED_BONUS = 2
_HOLIDAY_DAYS = 5


class Call(NamedTuple):
    year: YearId
    learner: str
    kind: Kind
    caller: str | None
    fixed: bool = False  # it was recorded or taken, so it stays as it is


@dataclass(frozen=True)
class Pool:
    """One year's learners at risk, and what bears on calling them this week."""

    year: YearId
    at_risk: Columns  # as `at_risk_table` gives it
    learners: int  # in the whole course
    recent: RecentContacts
    firing: Sequence[Alert] = ()
    gone_before: Collection[str] = ()  # on an earlier week's list of the long gone
    listed: Mapping[str, Call] = field(default_factory=dict)  # already this week
    callers: Callable[[str], Callers] = lambda learner: ()

    def among(self, learners: Collection[str]) -> Flags:
        return np.fromiter((each in learners for each in self.ids), bool, len(self.ids))

    @cached_property
    def ids(self) -> list[str]:
        return list(self.at_risk["learner"].tolist())

    def numbers(self, column: str) -> Floats:
        return np.asarray(self.at_risk[column], float)

    @cached_property
    def unanswered(self) -> Flags:
        return self.among(self.recent.unanswered)

    @cached_property
    def no_show(self) -> Flags:
        return np.asarray(np.isnan(self.numbers("idle")) & ~self.unanswered)

    @cached_property
    def activity_in_doubt(self) -> bool:
        return any(alert.is_feed_gap and alert.scope == "activity" for alert in self.firing)

    @cached_property
    def gone(self) -> Flags:
        """While the activity feed is in doubt, nobody new is taken for gone."""
        gone = (self.numbers("idle") >= REACH_DAYS) & ~self.unanswered
        if self.activity_in_doubt:
            gone &= self.among(self.gone_before)
        return np.asarray(gone)


def priority(not_pass: Floats | float, leave: Floats | float, unanswered: Flags | bool) -> Floats:
    return np.asarray(not_pass + _LEAVE_WEIGHT * leave + _UNANSWERED_BONUS * np.array(unanswered))


def is_holiday(calendar: Calendar, week: int) -> bool:
    """Whether the days in which a week's list would be used are mostly a break."""
    return bool(calendar.on_break(np.arange(7.0) + 7 * week).sum() >= _HOLIDAY_DAYS)


def select(
    pools: Sequence[Pool], capacities: Capacities, elsewhere: Collection[str] = ()
) -> list[Call]:
    """The calls of some years, most urgent first, and then their no-shows and their long gone.

    A learner is on one list only. `elsewhere` has those who are on the lists of other years.
    """
    capacities = replace(capacities, used=capacities.used.copy())
    calls = [call for pool in pools for call in pool.listed.values() if call.fixed]
    for fixed in calls:
        if fixed.kind not in APART:
            capacities.use(fixed.year, fixed.caller)
    taken = {*elsewhere, *(call.learner for call in calls)}
    for pool, learner in _merged(_in_reach(pool, capacities) for pool in pools):
        if learner not in taken and (call := _with_room(pool, learner, capacities)):
            capacities.use(call.year, call.caller)
            calls.append(call)
            taken.add(learner)
    load = Counter[str | None]()
    for kind, ranking in zip(APART, (_no_shows, _newly_gone), strict=True):
        for pool, learner in _merged(map(ranking, pools)):
            if learner not in taken:
                callers = _by_preference(pool, learner, load.__getitem__)
                caller = next((x for x in callers if capacities.of_tutors.get(x) != 0), None)
                load[caller] += 1
                calls.append(Call(pool.year, learner, kind, caller))
                taken.add(learner)
    return calls


def leave_room(
    pools: Sequence[Pool],
    others: Sequence[Pool],
    capacities: Capacities,
    elsewhere: Collection[str],
) -> Capacities:
    """Capacities for `pools`, less the share of their tutors' time that `others` are due.

    Otherwise, the course whose week starts first would keep all of a tutor's time for good.
    `capacities.used` counts the present calls of `others`.
    """
    later, used = {pool.year for pool in others}, capacities.used.copy()
    together = select([*pools, *others], replace(capacities, used=Counter()), elsewhere)
    used |= Counter(x.caller for x in together if x.year in later and x.kind not in APART)
    return replace(capacities, used=used)


class _Ranked(NamedTuple):
    key: tuple[float, str]
    pool: Pool


def _merged(rankings: Iterable[Iterator[_Ranked]]) -> Iterator[tuple[Pool, str]]:
    for (_, learner), pool in heapq.merge(*rankings, key=lambda each: each.key):
        yield pool, learner


def _ranked(pool: Pool, wanted: Flags) -> Iterator[_Ranked]:
    risks = pool.numbers("risk_not_pass"), pool.numbers("risk_leave")
    scores = priority(*risks, pool.unanswered) + _STAYING_BONUS * pool.among(pool.listed)
    rows = np.flatnonzero(wanted & ~pool.among(pool.recent.resting))
    for row in rows[np.argsort(-scores[rows], kind="stable")]:
        yield _Ranked((-scores[row], pool.ids[row]), pool)


def _in_reach(pool: Pool, capacities: Capacities) -> Iterator[_Ranked]:
    for each in _ranked(pool, ~pool.gone & ~pool.no_show):
        if capacities.is_full(pool.year):
            return
        yield each


def _no_shows(pool: Pool) -> Iterator[_Ranked]:
    return _ranked(pool, pool.no_show & (not pool.activity_in_doubt))


def _newly_gone(pool: Pool) -> Iterator[_Ranked]:
    return _ranked(pool, pool.gone & ~pool.among(pool.gone_before))


def _with_room(pool: Pool, learner: str, capacities: Capacities) -> Call | None:
    """A learner who has no tutor gets a call with no caller."""
    kind: Kind = "unanswered" if learner in pool.recent.unanswered else "at_risk"
    callers: Sequence[str | None] = _by_preference(pool, learner, capacities.used.__getitem__)
    for caller in callers or [None]:
        if capacities.has_room(pool.year, pool.learners, caller):
            return Call(pool.year, learner, kind, caller)
    return None


def _by_preference(pool: Pool, learner: str, load: Callable[[str], int]) -> list[str]:
    """Whoever has the call or last tried, then each tier with the least busy first."""
    listed = pool.listed.get(learner)
    last = (listed and listed.caller) or pool.recent.unanswered.get(learner)
    callers = [each for tier in pool.callers(learner) for each in sorted(tier, key=load)]
    return sorted(callers, key=lambda caller: caller != last)
