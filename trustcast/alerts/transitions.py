"""The alerts that fire after a run, and those that it started or resolved, with their facts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from trustcast.alerts import drops
from trustcast.alerts.levels import Level, figures
from trustcast.alerts.wording import worded
from trustcast.course.options import Floor
from trustcast.limits import MIN_CELL_SIZE
from trustcast.results import Alert, Facts, WeeklyResult
from trustcast.results.alerts import AlertState, Drop, Gap


@dataclass(frozen=True)
class Transition:
    """From one run's alert state to the next."""

    result: WeeklyResult
    before: AlertState
    after: AlertState
    resolved_gaps: Mapping[str, str]  # the reason, by feed
    levels: Mapping[str, Level]
    floors: Mapping[str, Floor]
    scale: float

    def alerts(self, was_firing: Sequence[Alert]) -> tuple[tuple[Alert, ...], tuple[Alert, ...]]:
        """The changes, and all that fire. One that goes on keeps its week, and is worded anew."""
        earlier = {(alert.kind, alert.scope): alert for alert in was_firing}
        current = {(alert.kind, alert.scope): alert for alert in self._firing()}
        started = [worded(alert) for key, alert in current.items() if key not in earlier]
        lasting = [_updated(old, current[key]) for key, old in earlier.items() if key in current]
        ended = [worded(self._resolved(old)) for key, old in earlier.items() if key not in current]
        changes = sorted(started + ended, key=lambda alert: alert.kind != "data_gap")
        return tuple(changes), (*lasting, *started)

    def _firing(self) -> Iterator[Alert]:
        """A class has one alert, which fires while it has dropped, is under its floor, or both."""
        week, drop = self.result.week, self.after.drop
        for feed, gap in self.after.gaps.items():
            yield Alert(week, "data_gap", feed, "firing", "", self._gap_facts(gap))
        dropped = {name: self._drop_facts(drop, name) for name in drop.classes} if drop else {}
        for name in dict.fromkeys([*dropped, *self.after.under_floor]):
            facts = dropped[name] if name in dropped else self._floor_facts(name, firing=True)
            yield Alert(week, "trust_drop", name, "firing", "", facts)

    def _resolved(self, alert: Alert) -> Alert:
        name, drop, week = alert.scope, self.before.drop, self.result.week
        facts: Facts
        if alert.kind == "data_gap":
            facts = {"reason": self.resolved_gaps[name], "since_week": self.before.gaps[name].week}
        elif drop and name in drop.classes and name in self.levels:
            facts = self._level_facts(drop, name, "recovered")
        elif name in self.floors and week >= self.floors[name].from_week:
            facts = self._floor_facts(name, firing=False)
        else:
            facts = {"reason": "void"}
        return Alert(week, alert.kind, name, "resolved", "", facts)

    def _gap_facts(self, gap: Gap) -> Facts:
        return {
            "reason": gap.symptom,
            "since_week": gap.week,
            "observed": gap.observed,
            "expected": gap.expected,
            "scale": self.scale,
            "assessments": list(gap.assessments),
        }

    def _drop_facts(self, drop: Drop, name: str) -> Facts:
        facts = self._level_facts(drop, name, "revised")
        if "observed" in facts:
            facts["bound"] = drops.bound(self.after, self.levels[name])
            facts |= {"cause": self._cause(), "follows": self.before.drop is not None}
            if facts["observed"] >= facts["bound"]:
                facts["reason"] = "recovering"
        return facts

    def _level_facts(self, drop: Drop, name: str, reason: str) -> Facts:
        level = self.levels.get(name)
        if level is None or not level.judged or math.isnan(level.given + level.revised):
            return {"reason": "withheld"}
        return {
            "reason": reason,
            "judged_week": drop.week,
            "expected": level.given,
            "observed": level.revised,
        }

    def _floor_facts(self, name: str, *, firing: bool) -> Facts:
        learners, level = figures(self.result, self.result.week)[name]
        floor = self.floors[name].level
        if not learners >= MIN_CELL_SIZE or math.isnan(level):
            return {"reason": "withheld"}
        reason = "over_floor" if not firing else "under_floor" if level < floor else "near_floor"
        return {"reason": reason, "bound": floor, "observed": level}

    def _cause(self) -> str:
        """What is wrong with a feed, or else which way the learners have moved between classes."""
        if gap := drops.cause(self.after) or self.after.gaps.get("activity"):
            return gap.symptom
        downwards = sum(rank * level.joined for rank, level in enumerate(self.levels.values()))
        return "worse" if downwards > 0 else "better"


def _updated(old: Alert, new: Alert) -> Alert:
    facts = new.facts.copy()
    if facts["reason"] == "withheld":  # the class has become too small for figures
        facts["reason"] = "withheld_firing"
    if "follows" in facts:
        facts["follows"] = old.facts.get("follows", False)
    return worded(replace(old, facts=facts))
