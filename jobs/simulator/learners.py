"""How simulated learners behave. Effort varies at random and some drop out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from jobs.simulator.plan import SCALE, SimulatedCourse, joining_weeks
from trustcast.arrays import Floats, Ints
from trustcast.events.results import RESULTS

ATTRIBUTES = {
    "gender": {"F": 0.52, "M": 0.48},
    "disability": {"N": 0.89, "Y": 0.11},
    "age": {"under 18": 0.55, "18 to 25": 0.3, "over 25": 0.15},
    "deprivation": {"low": 0.35, "middle": 0.4, "high": 0.25},
}
# To pass takes the coursework, and an exam whose marks are not in the events.
_PASS_SHARE, _EXAM_PASS_SHARE = 0.4, 0.35
_WEEKDAYS = np.array([1.1, 1.1, 1.2, 1.0, 0.9, 0.7, 1.0])


@dataclass(frozen=True)
class Learners:
    """Some learners' whole year. Moments are days since the course's start, NaN for never."""

    numbers: Ints
    attributes: Mapping[str, Ints]  # positions in ATTRIBUTES
    start: Floats
    left: Floats
    handed_in: Floats  # learners × assessments
    marked: Floats
    score: Floats
    clicks: Ints  # learners × days
    result: Ints  # positions in RESULTS

    @classmethod
    def of(
        cls, numbers: Ints, plan: SimulatedCourse, rng: np.random.Generator, advantage: float = 0
    ) -> "Learners":
        n, weeks = len(numbers), plan.calendar.weeks
        attributes = {
            name: rng.choice(len(shares), n, p=list(shares.values()))
            for name, shares in ATTRIBUTES.items()
        }
        ability = rng.normal(0.15 + advantage / 2, 1, n) - 0.15 * attributes["deprivation"]
        habit = 0.45 * ability + rng.normal(advantage, 0.8, n) - 0.2 * attributes["disability"]
        effort = habit[:, None] + _autoregressive_noise(n, weeks, rng)
        start = np.floor(rng.random(n) ** 2 * 7 * joining_weeks(weeks))
        dropout = start + _dropout_day(effort, rng)
        left = dropout + rng.exponential(14, n)
        left[(left >= start + 7 * weeks) | (rng.random(n) < 0.45)] = np.nan

        effort_when_due = effort[:, (plan.due_day // 7).astype(int)]
        handed_in = start[:, None] + plan.due_day + rng.normal(-1.5 - effort_when_due, 2)
        handed_in = np.maximum(handed_in, start[:, None] + 0.5)
        done = (rng.random(effort_when_due.shape) < expit(2.9 + 1.1 * effort_when_due)) & (
            handed_in < dropout[:, None]
        )
        handed_in[~done] = np.nan
        marks = (
            plan.ease
            + 0.11 * ability[:, None]
            + 0.04 * effort_when_due
            + rng.normal(0, 0.12, effort_when_due.shape)
        )
        marked = handed_in + rng.uniform(2, 9, effort_when_due.shape)
        score = np.round(2 * SCALE * np.clip(marks, 0, 1)) / 2
        clicks = _clicks(plan, effort, start, np.fmin(dropout, start + 7 * weeks), rng)
        coursework = np.average(score * done, axis=1, weights=plan.weight) / SCALE
        exam = 0.56 + 0.12 * ability + 0.04 * effort[:, -1] + rng.normal(0, 0.08, n)
        passed = (coursework >= _PASS_SHARE) & (exam >= _EXAM_PASS_SHARE) & np.isinf(dropout)
        result = np.where(passed, RESULTS.index("pass"), RESULTS.index("fail"))
        result[~np.isnan(left)] = RESULTS.index("withdrawn")
        return cls(numbers, attributes, start, left, handed_in, marked, score, clicks, result)


def _autoregressive_noise(n: int, weeks: int, rng: np.random.Generator) -> Floats:
    path = rng.normal(0, 0.25, (n, weeks))
    for week in range(1, weeks):
        path[:, week] += 0.93 * path[:, week - 1]
    return path


def _dropout_day(effort: Floats, rng: np.random.Generator) -> Floats:
    """The day of their own year on which each learner stops working; infinite if they never do."""
    stops = rng.random(effort.shape) < 0.2 / effort.shape[1] * np.exp(-0.8 * effort)
    return np.where(stops.any(axis=1), 7 * (stops.argmax(axis=1) + rng.random(len(stops))), np.inf)


def _clicks(
    plan: SimulatedCourse, effort: Floats, start: Floats, stop: Floats, rng: np.random.Generator
) -> Ints:
    weeks = plan.calendar.weeks
    days = np.arange(7.0 * (weeks + joining_weeks(weeks)))
    own_week = np.clip((days - start[:, None]) // 7, 0, weeks - 1).astype(int)
    engagement = np.take_along_axis(effort, own_week, axis=1) + rng.normal(0, 0.8, (len(start), 1))
    season = _WEEKDAYS[days.astype(int) % 7] * np.where(plan.calendar.on_break(days), 0.15, 1)
    studying = (days >= start[:, None]) & (days < stop[:, None])
    visits = studying & (
        rng.random(engagement.shape) < 0.75 * season * expit(0.8 * engagement - 0.2)
    )
    return np.asarray(visits * rng.geometric(0.12, engagement.shape))
