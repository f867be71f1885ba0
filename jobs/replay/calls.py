"""The calls that a replayed year would have had, beside those of the rule "idle for seven days"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustcast.calls import at_risk, selection
from trustcast.calls.capacity import Capacities
from trustcast.calls.contacts import RESTING_WEEKS, Contact, RecentContacts
from trustcast.calls.reasons import main_reasons
from trustcast.calls.selection import Pool
from trustcast.prediction.inference import Inference
from trustcast.results import WeeklyResult
from trustcast.state import CourseYear
from trustcast.training.history import History

IDLE_DAYS = 7
_KEYS = ["week", "learner"]


@dataclass(frozen=True)
class ReplayedCalls:
    capacity: int
    calls: pd.DataFrame  # week, rank, learner, reason, need
    by_rule: pd.DataFrame | None  # week, learner; None where the course has no activity data
    in_reach: pd.DataFrame  # week, learner: everyone who could have been called
    gone: int  # learners who were listed as long gone


class _Tutors:
    """They reach everyone on each list."""

    def __init__(self, year: CourseYear, capacity: int) -> None:
        self._year, self._capacities = year, Capacities({year.name.course: capacity})
        self.contacts: list[Contact] = []
        self.gone: set[str] = set()

    def call(self, week: WeeklyResult, candidates: pd.DataFrame) -> list[str]:
        if selection.is_holiday(self._year.calendar, week.week):
            return []
        since = week.week - RESTING_WEEKS
        recent = RecentContacts.of((x for x in self.contacts if x.week >= since), week.week)
        name, size = self._year.name, len(week.predictions)
        pool = Pool(name, candidates, size, recent, week.firing, self.gone)
        chosen = selection.select([pool], self._capacities)
        called = [call.learner for call in chosen if call.kind not in selection.APART]
        self.gone |= {call.learner for call in chosen if call.kind == "gone"}
        self.contacts += [Contact(learner, week.week, "reached") for learner in called]
        return called


def replay_calls(
    year: CourseYear, history: History, weeks: Sequence[WeeklyResult], capacity: int
) -> ReplayedCalls:
    """The rule has the same capacity, reach and rest, and takes the longest idle first."""
    ours, rule, in_reach = _Tutors(year, capacity), _Tutors(year, capacity), []
    calls: list[tuple[int, int, str, str, float]] = []
    for number, week in enumerate(weeks):
        inference = Inference.of(year, week.week, history, weeks[:number])
        candidates = week.memory[at_risk.ARTIFACT]
        called = ours.call(week, candidates)
        need = pd.Series(at_risk.need(candidates), candidates.learner)[called].tolist()
        calls += zip(
            [week.week] * len(called),
            range(1, len(called) + 1),
            called,
            main_reasons(inference, called),
            need,
            strict=True,
        )
        everyone = _by_idleness(inference)
        rule.call(week, everyone[everyone.idle >= IDLE_DAYS])
        if called:
            reachable = everyone.learner[everyone.idle < at_risk.REACH_DAYS]
            in_reach += [pd.DataFrame({"week": week.week, "learner": reachable})]
    by_rule = pd.DataFrame([(x.week, x.learner) for x in rule.contacts], columns=_KEYS)
    return ReplayedCalls(
        capacity,
        pd.DataFrame(calls, columns=["week", "rank", "learner", "reason", "need"]),
        by_rule if inference.snapshot.activity.any() else None,
        pd.concat(in_reach) if in_reach else pd.DataFrame(columns=_KEYS),
        len(ours.gone),
    )


def _by_idleness(inference: Inference) -> pd.DataFrame:
    """Everyone who can be called, with their idle days in place of a risk."""
    rows = np.flatnonzero(at_risk.can_be_listed(inference))
    learners, idle = inference.snapshot.learners[rows], at_risk.idle_days(inference)[rows]
    return pd.DataFrame(
        {"learner": learners, "risk_not_pass": idle, "risk_leave": 0.0, "idle": idle}
    )
