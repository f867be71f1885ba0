"""Corrects the projection by how this year's work has compared with its forecasts.

No final average is known while a year runs. So each week the projection also forecasts how much
of their next work learners will hand in, and its marks, and later weeks check both.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from trustcast.arrays import Floats
from trustcast.features import Features
from trustcast.features.table import column
from trustcast.models.projection import Projection
from trustcast.results import WeeklyResult, WorkEvidence
from trustcast.state import Snapshot
from trustcast.training import next_work
from trustcast.training.examples import Examples

_SPREAD = 0.25  # how much years differ in their learners' persistence, in log-odds
_QUIRKS = 0.05  # the share of a year's work at which its own quirks are half of what is seen
_LASTING = 0.7  # how far the rate moves, in proportion, for a surprise in the marks
_MOST_MARKING = 0.15
_SUSPECT_WEEKS = 2  # a fault is under way before its alert fires


@dataclass(frozen=True)
class NextWork:
    """Logistic regressions from a projection to the work of the coming weeks."""

    handing_in: Floats
    mark: Floats

    @classmethod
    def fit(cls, projection: Projection, examples: Examples, weight: Floats) -> "NextWork":
        rows = slice(None, None, len(examples) // 30_000 + 1)
        terms = _terms(projection, examples.features[rows])
        handed_in, marks = (examples.soon[rows] * weight[rows, None, None]).transpose(1, 2, 0)
        return cls(_regress(terms[:, :-1], *handed_in), _regress(terms, *marks))

    def forecast(self, projection: Projection, features: Features) -> dict[str, Floats]:
        terms = _terms(projection, features)
        return {
            "handing_in": expit((terms[:, :-1] * self.handing_in).sum(axis=1)),
            "mark": expit((terms * self.mark).sum(axis=1)),
        }


@dataclass(frozen=True)
class Evidence(WorkEvidence):
    """The stored sums, with how they are gathered and applied."""

    @classmethod
    def of(cls, now: Snapshot, earlier: Sequence[WeeklyResult]) -> "Evidence":
        """With this week's work, unless an alert is firing: that would learn the fault."""
        sound = _before_the_alerts(earlier)
        sums = cls(*astuple(sound[-1].state.evidence)) if sound else cls()
        if not earlier or len(sound) < len(earlier):
            return sums
        came = next_work.marks(now, 7 * earlier[-1].week, now.day)
        mark, weight, points = _beside(earlier[-1], "mark", now, came)
        sums += cls(marked=weight.sum(), extra_points=(points - weight * mark).sum())
        for week in earlier:
            if 7 * (week.week + next_work.horizon(now)) == now.day:
                came = next_work.handed_in(now, 7 * week.week)
                share, due, done = _beside(week, "handing_in", now, came)
                sums += cls(
                    due.sum(), (done - due * share).sum(), (due * share * (1 - share)).sum()
                )
        return sums

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(*np.add(astuple(self), astuple(other)).tolist())

    def applied(self, projection: Projection, learners: int, horizon: int) -> Projection:
        """Each surprise counts in part: for less when learners are few, or little work is in."""
        persistence = 0.0
        if self.variance > 0:
            seen = self.due / learners / horizon
            information = learners * self.variance / self.due * max(1, np.sqrt(6 * seen))
            caution = 1 + 1 / (information * _SPREAD**2) + _QUIRKS / seen
            persistence = float(np.clip(self.extra_handed_in / self.variance / caution, -1, 1))
        surprise = self.extra_points / (self.marked + 0.2 * learners + 10)
        marking = 1 + float(np.clip(_LASTING * surprise, -_MOST_MARKING, _MOST_MARKING))
        return replace(projection, persistence=persistence, marking=marking)


def _terms(projection: Projection, features: Features) -> Floats:
    forecast = projection.forecast(features)
    carries_on = logit(forecast.above[:, 0].clip(1e-4, 1 - 1e-4))
    mark = logit(column(features, "mark").clip(0.05, 0.95))
    return np.column_stack([np.ones(len(mark)), carries_on, forecast.open_share, mark])


def _regress(terms: Floats, weight: Floats, points: Floats) -> Floats:
    """Newton's method, with a little ridge."""
    found, ridge = np.zeros(terms.shape[1]), 1e-4 * weight.sum() + 1e-9
    for _ in range(8):
        chance = expit((terms * found).sum(axis=1))
        slope = np.einsum("i,ij->j", points - weight * chance, terms) - ridge * found
        curve = np.einsum("i,ij,ik->jk", weight * chance * (1 - chance), terms, terms)
        found += np.linalg.solve(curve + ridge * np.eye(len(found)), slope)
    return found


def _beside(week: WeeklyResult, name: str, now: Snapshot, came: Floats) -> Floats:
    """One of a week's forecasts, then the weight and the points that came of it."""
    forecasts = week.memory["next_work"]
    rows = pd.Index(now.learners).get_indexer(pd.Index(forecasts.learner))
    return np.vstack([forecasts[name].to_numpy()[rows >= 0], came[rows[rows >= 0]].T])


def _before_the_alerts(earlier: Sequence[WeeklyResult]) -> Sequence[WeeklyResult]:
    """Every week or, while alerts are firing, those from a little before they began."""
    if not earlier or not earlier[-1].firing:
        return earlier
    quiet = max((count for count, week in enumerate(earlier, 1) if not week.firing), default=0)
    return earlier[: max(quiet + 1 - _SUSPECT_WEEKS, 0)]
