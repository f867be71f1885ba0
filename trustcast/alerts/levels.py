"""A class's level in an earlier week: as it was given then, and as revised today."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats
from trustcast.limits import MIN_CELL_SIZE
from trustcast.results import WeeklyResult

# A bound lies this far under the level given, and so many standard errors further.
WIDE = (0.12, 3.0)  # healthy years stay above it
TIGHT = (0.01, 1.0)  # enough once a feed is known to be wrong
_FIGURES = ("scope", "n", "level")


@dataclass(frozen=True)
class Level:
    given: float
    revised: float
    standard_error: float  # of the level, if every outcome were known today
    judged: bool  # False for too few learners
    joined: float  # learners that the class has gained since

    def allowed(self, allowance: tuple[float, float]) -> float:
        return allowance[0] + allowance[1] * self.standard_error

    def bound(self, allowance: tuple[float, float]) -> float:
        """NaN for too few learners."""
        return max(self.given - self.allowed(allowance), 0) if self.judged else np.nan


def compare(then: WeeklyResult, now: WeeklyResult, classes: Sequence[str]) -> dict[str, Level]:
    live, revised = figures(then, then.week), figures(now, then.week)
    levels = {}
    for name in classes:
        (before, given), (after, level) = live[name], revised[name]
        probabilities = then.predictions[f"p_{name}"].to_numpy(float)
        beliefs = _beliefs(then, name) if then.training.outside else probabilities
        deviation = np.sqrt((beliefs * (1 - beliefs) * (probabilities - given) ** 2).sum())
        standard_error = float(deviation / max(before, 1))
        levels[name] = Level(
            given, level, standard_error, min(before, after) >= MIN_CELL_SIZE, after - before
        )
    return levels


def _beliefs(run: WeeklyResult, name: str) -> Floats:
    """An outside model's own scores must not set its bound."""
    beliefs = run.memory["beliefs"].set_index("learner")[f"q_{name}"]
    return beliefs.reindex(run.predictions.learner).to_numpy()


def figures(run: WeeklyResult, week: int) -> defaultdict[str, tuple[float, float]]:
    """The size and level of each scope in `week`, according to a run. NaN if it has none."""
    rows = run.trust["week"].to_numpy() == week
    scopes, n, level = (run.trust[name].to_numpy()[rows].tolist() for name in _FIGURES)
    found = {scope: (n[row], level[row]) for row, scope in enumerate(scopes)}
    return defaultdict(lambda: (np.nan, np.nan), found)
