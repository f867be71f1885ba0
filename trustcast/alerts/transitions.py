"""The alerts that start or stop between two states, each with the facts that word it."""

from collections.abc import Iterator, Mapping
from typing import cast

from trustcast.alerts import drops
from trustcast.alerts.levels import Level, figures
from trustcast.alerts.wording import worded
from trustcast.course.options import Floor
from trustcast.results import Alert, Facts, WeeklyResult
from trustcast.results.alerts import AlertState

MOST_NAMED = 3  # assessments


def of_gaps(
    week: int, before: AlertState, state: AlertState, mended: Mapping[str, str], scale: float
) -> Iterator[Alert]:
    for feed, gap in state.gaps.items():
        if feed not in before.gaps:
            facts: Facts = {
                "reason": gap.symptom,
                "since_week": gap.week,
                "observed": float(gap.observed),
                "expected": float(gap.expected),
                "scale": scale,
                "assessments": list(gap.assessments[:MOST_NAMED]),
            }
            yield worded(Alert(week, "data_gap", feed, "firing", "", facts))
    for feed, how in mended.items():
        facts = {"reason": how, "since_week": before.gaps[feed].week}
        yield worded(Alert(week, "data_gap", feed, "resolved", "", facts))


def of_drops(
    week: WeeklyResult,
    before: AlertState,
    state: AlertState,
    levels: Mapping[str, Level],
    floors: Mapping[str, Floor],
) -> Iterator[Alert]:
    """A class has one alert, which fires while it has dropped, is under its floor, or both."""
    was, now = _classes(before), _classes(state)
    for name in dict.fromkeys([*now, *was]):
        if (name in was) == (name in now):
            continue
        drop = (state if name in now else before).drop
        facts: Facts
        if drop and name in drop.classes and name in levels:
            level = levels[name]
            facts = {"judged_week": drop.week, "expected": level.given, "observed": level.revised}
            facts |= {"reason": "recovered"}
            if name in now:
                facts |= {"reason": "revised", "bound": drops.bound(state, level)}
                facts |= {"cause": _cause(state, levels), "follows": before.drop is not None}
        elif name in floors and week.week >= floors[name].from_week:
            facts = {"bound": floors[name].level, "observed": figures(week, week.week)[name][1]}
            facts |= {"reason": "under_floor" if name in now else "over_floor"}
        else:
            facts = {"reason": "void"}
        known = cast(Facts, {k: fact for k, fact in facts.items() if fact == fact})  # not NaN
        yield worded(
            Alert(week.week, "trust_drop", name, "firing" if name in now else "resolved", "", known)
        )


def _classes(state: AlertState) -> list[str]:
    return [*(state.drop.classes if state.drop else ()), *state.under_floor]


def _cause(state: AlertState, levels: Mapping[str, Level]) -> str:
    """What is wrong with a feed, or else which way the learners have moved between classes."""
    if gap := drops.cause(state) or state.gaps.get("activity"):
        return gap.symptom
    downwards = sum(rank * level.joined for rank, level in enumerate(levels.values()))
    return "worse" if downwards > 0 else "better"
