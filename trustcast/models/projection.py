"""final average = points earned so far + weight still open × rate on the open work.

Only the rate is unknown. Networks learn P(rate > t) for a grid of t, pooled over all weeks. Their
outputs are the log-odds at a few knots of t, and the height of a step at the learner's mean mark.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trustcast.arrays import Flags, Floats, Ints
from trustcast.course.grading import Grading
from trustcast.features import Features
from trustcast.features.table import column, earned, open_share
from trustcast.models import network
from trustcast.models.forecast import RATES, Forecast
from trustcast.training.examples import Examples

_KNOTS = (0, 0.2, 0.4, 0.6, 0.8, 1)
_GRID = RATES[:-1].astype(np.float32)
_SHAPES = np.array([np.interp(_GRID, _KNOTS, row) for row in np.eye(len(_KNOTS))], np.float32)
_STEP_WIDTH = 0.2


@dataclass(frozen=True)
class Projection:
    networks: Sequence[network.Network]
    usual: Floats  # the log-odds of each rate over all examples
    grading: Grading
    trusted: float = 1  # the share of the networks' departure from `usual` that is kept
    # This year's recalibration:
    persistence: float = 0  # added to the log-odds of every rate
    marking: float = 1  # multiplies the rate

    def forecast(self, features: Features) -> Forecast:
        odds = _log_odds(self._outputs(features), _step(column(features, "mark")), self.usual)
        above = np.minimum.accumulate(_chance(odds + self.persistence), axis=1)
        above = np.column_stack([above, np.zeros(len(above))])
        return Forecast(earned(features), open_share(features), above).stretched(self.marking)

    def probabilities(self, features: Features) -> Floats:
        return self.forecast(features).probabilities(self.grading)

    def grade(self, features: Features) -> Floats:
        return self.forecast(features).mean

    def _outputs(self, features: Features) -> Floats:
        total = sum(each(features) for each in self.networks)
        return np.asarray(total * self.trusted / len(self.networks))


def train(examples: Examples, weights: Floats) -> tuple[list[network.Network], Floats]:
    """A network for each row of weights on the examples, and the usual log-odds."""
    features, left = examples.features, open_share(examples.features)
    above = _reached(examples)
    weights = weights * np.where(left > 0, 1, 1e-9)
    share = (above[left > 0].sum(axis=0) + 1) / ((left > 0).sum() + 2)
    usual = np.log(share / (1 - share)).astype(np.float32)
    steps = _step(column(features, "mark").astype(np.float32))

    def slope(outputs: Floats, rows: Ints) -> Floats:
        """Of the cross-entropy."""
        own = steps.take(rows, axis=0)
        error = _chance(_log_odds(outputs, own, usual)) - above.take(rows, axis=0)
        step = np.einsum("...t,...t->...", error, own)[..., None]
        return np.concatenate([error @ _SHAPES.T, step], axis=-1)

    decay = min(16 / np.sqrt(len(np.unique(examples.learner))), 2)  # few learners overfit
    return network.train(features, weights, len(_KNOTS) + 1, slope, decay), usual


def fit_shrinkage(fold_models: Sequence[Projection], examples: Examples, folds: Ints) -> float:
    """How much of what was learnt held for learners left out. A small history is overfitted."""

    def loss(share: float) -> float:
        total = 0.0
        for fold, judge in enumerate(fold_models):
            rows = np.flatnonzero((folds == fold) & (open_share(examples.features) > 0))
            some = examples[rows[:: len(rows) // 2000 + 1]]
            above = replace(judge, trusted=share).forecast(some.features).above[:, :-1]
            total -= np.log(np.where(_reached(some), above, 1 - above) + 1e-9).sum()
        return total

    return min((tenths / 10 for tenths in range(10, 0, -1)), key=loss)


def _reached(examples: Examples) -> Flags:
    """Whether each example's rate was above each t."""
    features = examples.features
    rate = (examples.average - earned(features)) / np.maximum(open_share(features), 1e-9)
    return np.asarray(rate[:, None] > RATES[:-1] + 1e-6)


def _log_odds(outputs: Floats, own: Floats, usual: Floats) -> Floats:
    knots, step = outputs[..., : len(_KNOTS)], outputs[..., len(_KNOTS), None]
    return np.asarray(usual + knots @ _SHAPES + step * own)


def _step(mark: Floats) -> Floats:
    return np.asarray(np.clip((mark[:, None] - _GRID) / _STEP_WIDTH, -1, 1))


def _chance(log_odds: Floats) -> Floats:
    """The logistic function, several times quicker than SciPy's."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * log_odds))
