"""The outcome estimator, whose beliefs about each learner's final average judge every predictor.

    final average = points earned so far + weight still open × rate on the open work

Only the rate is unknown. Networks learn P(rate > t) for a grid of t, pooled over all weeks. Their
outputs are the log-odds at a few knots of t, and the height of a step at the learner's mean mark.
The starter's networks are the same for every course. A course's own learn a correction to them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustcast.arrays import Floats, Ints, accumulate, blocks, logit
from trustcast.features import Features
from trustcast.features.table import PEERS, column, earned, open_share, towards_usual_peers
from trustcast.models import absence, network
from trustcast.models.examples import Examples
from trustcast.models.forecast import RATES, Forecast
from trustcast.models.threads import one_thread

_KNOTS = (0, 0.2, 0.4, 0.6, 0.8, 1)
OUTPUTS = len(_KNOTS) + 1
# In this module's own tables, t is the first axis and the learners are the last.
_GRID = RATES[:-1, None].astype(np.float32)
_BASIS = np.hstack([np.interp(_GRID, _KNOTS, row) for row in np.eye(len(_KNOTS))], dtype="f4")
_STEP_WIDTH = 0.2
_FEW_LEARNERS, _MAX_WEIGHT_DECAY = 300, 24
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

    def forecast(self, features: Features, outputs: Floats | None = None) -> Forecast:
        """`outputs` spares the networks' work, which no recalibration changes."""
        outputs = self.outputs(features) if outputs is None else outputs
        base = self.base_log_odds[:, None] + self.persistence * _PERSISTENCE
        survival = np.zeros((len(RATES), len(features)))
        with one_thread():
            survival[:-1] = _survival(outputs.T, _step(column(features, "mark")), base)
        survival[0] = np.minimum(survival[0], absence.ceiling(features))
        accumulate(np.minimum, survival.T)
        return Forecast(earned(features), open_share(features), survival.T).scaled(self.marking)

    def rough_forecast(self, features: Features) -> Forecast:
        """In single precision, for the many rows that a fit reads."""
        return self.forecast(features, self.outputs(features.astype(np.float32)))


def train_starter(
    examples: Examples, sample_weights: Floats, weight_decay: float, steps: int
) -> OutcomeEstimator:
    """With a network for each row of weights on the examples."""
    is_open = open_share(examples.features) > 0
    share = ((_rates(examples)[is_open] > _GRID).sum(axis=1) + 1) / (is_open.sum() + 2)
    base_log_odds = logit(share).astype(np.float32)
    loss, weights = (
        cross_entropy_gradient([examples], base_log_odds),
        _if_open([examples], sample_weights),
    )
    networks = network.train([examples.features], weights, OUTPUTS, loss, weight_decay, steps)
    return OutcomeEstimator(tuple(networks), base_log_odds)


def train_corrections(
    starter: OutcomeEstimator, sets: Sequence[Examples], sample_weights: Iterable[Floats]
) -> list[network.Network]:
    """A network for each row of weights on all the examples. It learns the starter's errors."""
    loss = cross_entropy_gradient(sets, starter.base_log_odds.astype(np.float32))
    parts = [each.features[rows] for each in sets for rows in blocks(len(each))]
    offsets = np.concatenate([starter.outputs(part.astype(np.float32)).copy("C") for part in parts])
    learners = len(pd.unique(np.concatenate([each.learner for each in sets])))
    return network.train(
        parts,
        _if_open(sets, sample_weights),
        OUTPUTS,
        lambda outputs, rows: loss(outputs + offsets.take(rows, axis=0).mT, rows),
        weight_decay=_weight_decay(learners),
        unread=PEERS,
    )


def _weight_decay(learners: int) -> float:
    """Few learners overfit. The bias does not decay, so they still set the course's level."""
    decay = 16 / np.sqrt(learners) + 160 / learners
    return float(min(decay * max(_FEW_LEARNERS / learners, 1), _MAX_WEIGHT_DECAY))


def _if_open(sets: Sequence[Examples], sample_weights: Iterable[Floats]) -> Iterable[Floats]:
    is_open = np.concatenate([open_share(each.features) > 0 for each in sets])
    factors = np.where(is_open, 1, 1e-9)
    return (row * factors for row in sample_weights)


def cross_entropy_gradient(sets: Sequence[Examples], base_log_odds: Floats) -> network.LossGradient:
    """The loss is the sum over t of the cross-entropy of P(rate > t)."""
    all_marks = np.concatenate([column(each.features, "mark") for each in sets], dtype=np.float32)
    all_rates, base = np.concatenate([*map(_rates, sets)], dtype=np.float32), base_log_odds[:, None]

    def gradient(outputs: Floats, rows: Ints) -> Floats:
        steps = _step(all_marks.take(rows))
        error = _survival(outputs, steps, base)
        error -= all_rates.take(rows)[..., None, :] > _GRID
        d_step = np.einsum("...ti,...ti->...i", error, steps)[..., None, :]
        return np.concatenate([_BASIS.T @ error, d_step], axis=-2)

    return gradient


def _rates(examples: Examples) -> Floats:
    """Each example's rate, a little lowered, so that one of exactly t is not above it."""
    features = examples.features
    rate = (examples.average - earned(features)) / np.maximum(open_share(features), 1e-9)
    return np.asarray(rate - 1e-6)


def _survival(outputs: Floats, steps: Floats, base_log_odds: Floats) -> Floats:
    """P(rate > t). The sigmoid is worked out by tanh, which is quicker than exp and a division."""
    halves = 0.5 * outputs
    values: Floats = _BASIS @ halves[..., :-1, :]
    values += halves[..., -1:, :] * steps
    values += 0.5 * base_log_odds
    np.tanh(values, out=values)
    values *= 0.5
    values += 0.5
    return values


def _step(mark: Floats) -> Floats:
    """For each t: 1 well under the learner's mean mark, −1 well over it, and linear in between."""
    steps: Floats = mark[..., None, :] / _STEP_WIDTH - _GRID / _STEP_WIDTH
    return steps.clip(-1, 1, out=steps)
