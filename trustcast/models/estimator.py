"""The outcome estimator, whose beliefs about each learner's final average judge every predictor.

    final average = points earned so far + weight still open × rate on the open work

Only the rate is unknown. Networks learn P(rate > t) for a grid of t, pooled over all weeks. Their
outputs are the log-odds at a few knots of t, and the height of a step at the learner's mean mark.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trustcast.arrays import Flags, Floats, Ints
from trustcast.features import Features
from trustcast.features.table import column, earned, open_share
from trustcast.models import network
from trustcast.models.examples import Examples
from trustcast.models.forecast import RATES, Forecast

_KNOTS = (0, 0.2, 0.4, 0.6, 0.8, 1)
OUTPUTS = len(_KNOTS) + 1
_GRID = RATES[:-1].astype(np.float32)
_BASIS = np.array([np.interp(_GRID, _KNOTS, row) for row in np.eye(len(_KNOTS))], np.float32)
_STEP_WIDTH = 0.2


@dataclass(frozen=True)
class OutcomeEstimator:
    networks: tuple[network.Network, ...]  # their outputs are averaged
    base_log_odds: Floats  # of each rate, over all examples
    shrinkage: float = 1.0  # multiplies the networks' departure from the base
    # This year's recalibration:
    persistence: float = 0.0  # added to the log-odds of every rate
    marking: float = 1.0  # multiplies the rate

    def forecast(self, features: Features) -> Forecast:
        outputs = sum(each(features) for each in self.networks)
        outputs = np.asarray(outputs * self.shrinkage / len(self.networks))
        log_odds = _log_odds(outputs, _step(column(features, "mark")), self.base_log_odds)
        survival = np.minimum.accumulate(_sigmoid(log_odds + self.persistence), axis=1)
        survival = np.column_stack([survival, np.zeros(len(survival))])
        return Forecast(earned(features), open_share(features), survival).scaled(self.marking)


def train(examples: Examples, sample_weights: Floats) -> tuple[list[network.Network], Floats]:
    """A network for each row of weights on the examples, and the base log-odds."""
    is_open = open_share(examples.features) > 0
    share = (_targets(examples)[is_open].sum(axis=0) + 1) / (is_open.sum() + 2)
    base_log_odds = np.log(share / (1 - share)).astype(np.float32)
    networks = network.train(
        examples.features,
        sample_weights * np.where(is_open, 1, 1e-9),
        OUTPUTS,
        cross_entropy_gradient(examples, base_log_odds),
        weight_decay=min(16 / np.sqrt(len(np.unique(examples.learner))), 2),  # few learners overfit
    )
    return networks, base_log_odds


def cross_entropy_gradient(examples: Examples, base_log_odds: Floats) -> network.LossGradient:
    """The loss is the sum over t of the cross-entropy of P(rate > t)."""
    targets, all_steps = _targets(examples), _step(column(examples.features, "mark").astype("f4"))

    def gradient(outputs: Floats, rows: Ints) -> Floats:
        steps = all_steps.take(rows, axis=0)
        error = _sigmoid(_log_odds(outputs, steps, base_log_odds)) - targets.take(rows, axis=0)
        d_step = np.einsum("...t,...t->...", error, steps)[..., None]
        return np.concatenate([error @ _BASIS.T, d_step], axis=-1)

    return gradient


def fit_shrinkage(
    fold_models: Sequence[OutcomeEstimator], examples: Examples, folds: Ints
) -> float:
    """The shrinkage with the least out-of-fold loss. It corrects overfitting to a small history."""

    def loss(shrinkage: float) -> float:
        total = 0.0
        for fold, model in enumerate(fold_models):
            rows = np.flatnonzero((folds == fold) & (open_share(examples.features) > 0))
            sample = examples[rows[:: len(rows) // 2000 + 1]]
            forecast = replace(model, shrinkage=shrinkage).forecast(sample.features)
            survival = forecast.survival[:, :-1]
            total -= np.log(np.where(_targets(sample), survival, 1 - survival) + 1e-9).sum()
        return total

    return min((tenths / 10 for tenths in range(10, 0, -1)), key=loss)


def _targets(examples: Examples) -> Flags:
    """Whether each example's rate was above each t."""
    features = examples.features
    rate = (examples.average - earned(features)) / np.maximum(open_share(features), 1e-9)
    return np.asarray(rate[:, None] > RATES[:-1] + 1e-6)


def _log_odds(outputs: Floats, steps: Floats, base_log_odds: Floats) -> Floats:
    knots, height = outputs[..., : len(_KNOTS)], outputs[..., len(_KNOTS), None]
    return np.asarray(base_log_odds + knots @ _BASIS + height * steps)


def _step(mark: Floats) -> Floats:
    """For each t: 1 well under the learner's mean mark, −1 well over it, and linear in between."""
    return np.asarray(np.clip((mark[:, None] - _GRID) / _STEP_WIDTH, -1, 1))


def _sigmoid(log_odds: Floats) -> Floats:
    """Several times quicker than SciPy's `expit`."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * log_odds))
