"""The outcome estimator, whose beliefs about each learner's final average judge every predictor.

    final average = points earned so far + weight still open × rate on the open work

Only the rate is unknown. Networks learn P(rate > t) for a grid of t, pooled over all weeks. Their
outputs are the log-odds at a few knots of t, and the height of a step at the learner's mean mark.
The starter's networks are the same for every course. A course's own learn a correction to them.
"""

from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Flags, Floats, Ints
from trustcast.features import Features
from trustcast.features.table import column, earned, open_share, towards_usual_peers, without_peers
from trustcast.models import absence, network
from trustcast.models.examples import Examples
from trustcast.models.forecast import RATES, Forecast

_KNOTS = (0, 0.2, 0.4, 0.6, 0.8, 1)
OUTPUTS = len(_KNOTS) + 1
_GRID = RATES[:-1].astype(np.float32)
_BASIS = np.array([np.interp(_GRID, _KNOTS, row) for row in np.eye(len(_KNOTS))], np.float32)
_STEP_WIDTH = 0.2
# Handing in more work makes low rates less likely, but does little for high ones, which need marks.
_PERSISTENCE = np.interp(_GRID, _KNOTS, (1, 1, 1, 0.6, 0.2, 0))


@dataclass(frozen=True)
class OutcomeEstimator:
    starter: tuple[network.Network, ...]  # their outputs are averaged
    base_log_odds: Floats  # of each rate, over all of the starter's examples
    networks: tuple[network.Network, ...] = ()  # their mean output is added to the starter's
    shrinkage: float = 1.0  # multiplies that correction
    # From 0 to 1, how far the course's own past has taken over. The starter's output then counts
    # for half, and it stops reading the whole class, whose changes between years are mostly noise.
    takeover: float = 0.0
    # This year's recalibration:
    persistence: float = 0.0  # added to the log-odds of the lower rates
    marking: float = 1.0  # multiplies the rate

    def outputs(self, features: Features) -> Floats:
        seen = towards_usual_peers(features, self.takeover)
        outputs = (1 - self.takeover / 2) * network.mean(self.starter, seen)
        if self.networks:
            outputs += self.shrinkage * network.mean(self.networks, features)
        return outputs

    def forecast(self, features: Features) -> Forecast:
        steps = _step(column(features, "mark"))
        log_odds = _log_odds(self.outputs(features), steps, self.base_log_odds)
        survival = _sigmoid(log_odds + self.persistence * _PERSISTENCE)
        survival[:, 0] = np.minimum(survival[:, 0], absence.ceiling(features))
        survival = np.minimum.accumulate(survival, axis=1)
        survival = np.column_stack([survival, np.zeros(len(survival))])
        return Forecast(earned(features), open_share(features), survival).scaled(self.marking)


def train_starter(
    examples: Examples, sample_weights: Floats, weight_decay: float, steps: int
) -> OutcomeEstimator:
    """With a network for each row of weights on the examples."""
    is_open = open_share(examples.features) > 0
    share = (_targets(examples)[is_open].sum(axis=0) + 1) / (is_open.sum() + 2)
    base_log_odds = np.log(share / (1 - share)).astype(np.float32)
    loss, weights = (
        cross_entropy_gradient(examples, base_log_odds),
        _if_open(examples, sample_weights),
    )
    networks = network.train(examples.features, weights, OUTPUTS, loss, weight_decay, steps)
    return OutcomeEstimator(tuple(networks), base_log_odds)


def train_corrections(
    starter: OutcomeEstimator, examples: Examples, sample_weights: Floats
) -> list[network.Network]:
    """A network for each row of weights on the examples, which learns the starter's errors."""
    loss = cross_entropy_gradient(examples, starter.base_log_odds.astype(np.float32))
    offsets = starter.outputs(examples.features).astype(np.float32)
    learners = len(np.unique(examples.learner))
    return network.train(
        without_peers(examples.features),
        _if_open(examples, sample_weights),
        OUTPUTS,
        lambda outputs, rows: loss(outputs + offsets.take(rows, axis=0), rows),
        weight_decay=min(16 / np.sqrt(learners) + 160 / learners, 8),  # few learners overfit
    )


def _if_open(examples: Examples, sample_weights: Floats) -> Floats:
    return sample_weights * np.where(open_share(examples.features) > 0, 1, 1e-9)


def cross_entropy_gradient(examples: Examples, base_log_odds: Floats) -> network.LossGradient:
    """The loss is the sum over t of the cross-entropy of P(rate > t)."""
    targets, all_steps = _targets(examples), _step(column(examples.features, "mark").astype("f4"))

    def gradient(outputs: Floats, rows: Ints) -> Floats:
        steps = all_steps.take(rows, axis=0)
        error = _sigmoid(_log_odds(outputs, steps, base_log_odds)) - targets.take(rows, axis=0)
        d_step = np.einsum("...t,...t->...", error, steps)[..., None]
        return np.concatenate([error @ _BASIS.T, d_step], axis=-1)

    return gradient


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
