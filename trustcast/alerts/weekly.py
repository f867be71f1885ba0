"""The alerts of one weekly run."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd

from trustcast.alerts import drops, gaps, leavers
from trustcast.alerts.levels import Level, compare
from trustcast.alerts.transitions import Transition
from trustcast.course.options import CourseOptions, Floor
from trustcast.errors import InputError
from trustcast.results import TRUST_GUIDES, WeeklyResult
from trustcast.results.alerts import AlertState, WorkTotals
from trustcast.state import Snapshot


def review(
    week: WeeklyResult,
    now: Snapshot,
    earlier: Sequence[WeeklyResult],
    past: Sequence[Snapshot],
    options: CourseOptions,
) -> WeeklyResult:
    """The week with its alerts, the bounds that were applied, and the state for the next run.

    `past` holds the other years that the model learnt from, as they were known at this run.
    """
    classes = now.course.grading.classes
    _check_floors(options.floors, classes)
    before = earlier[-1].state.alerts if earlier else AlertState()
    state = deepcopy(before)

    if state.classes != classes:
        state.classes, state.drop, state.sound_from = classes, None, week.week
    resolved = gaps.watch(state, now, past, bool(week.training.borrowed))
    if resolved and not state.drop and not drops.cause(state):
        state.sound_from = week.week
    state.work = _work(now)
    judged_run = drops.judged_week(state, week.week, earlier)
    levels = compare(judged_run, week, classes) if judged_run else {}
    if judged_run:
        drops.watch(
            state, judged_run.week, levels, new_data=bool(resolved) or state.work != before.work
        )
    if before.drop and not state.drop:
        state.sound_from = week.week
    state.under_floor = drops.under_floor(state, week, options.floors)

    scale = now.course.grading.scale
    transition = Transition(week, before, state, resolved, levels, options.floors, scale)
    was_firing = [a for run in earlier[-1:] for a in run.firing if a.kind != leavers.KIND]
    alerts, firing = transition.alerts([each for each in was_firing if "model" not in each.facts])
    judged = judged_run.week if judged_run else None
    reviewed = replace(
        week,
        trust=_with_guides(week, judged, state, levels, options.floors),
        alerts=alerts,
        judged_week=judged,
        firing=firing,
        state=replace(week.state, alerts=state),
    )
    return leavers.review(reviewed, now, earlier)


def _check_floors(floors: Mapping[str, Floor], classes: Sequence[str]) -> None:
    for name in sorted(floors.keys() - classes):
        raise InputError(f"`floors` names {name!r}, but the classes are {', '.join(classes)}")


def _work(now: Snapshot) -> WorkTotals:
    handed_in, marked = (int((~np.isnan(each)).sum()) for each in (now.handed_in, now.mark))
    return WorkTotals(handed_in, marked, float(np.nansum(now.mark) + np.nansum(now.outcome)))


def _with_guides(
    week: WeeklyResult,
    judged: int | None,
    state: AlertState,
    levels: Mapping[str, Level],
    floors: Mapping[str, Floor],
) -> pd.DataFrame:
    trust = week.trust
    expected, bounds = (np.array(trust.get(name, [np.nan] * len(trust))) for name in TRUST_GUIDES)
    weeks, scopes = trust["week"].to_numpy(), trust["scope"].to_numpy()
    for name, level in levels.items():
        row = (weeks == judged) & (scopes == name)
        expected[row], bounds[row] = level.given, drops.bound(state, level)
    for name, floor in floors.items():
        if week.week >= floor.from_week:
            bounds[(weeks == week.week) & (scopes == name)] = floor.level
    return trust.assign(expected_level=expected, alert_bound=bounds)
