"""Small neural networks with one hidden layer, trained side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats, Ints
from trustcast.models.threads import one_thread

HIDDEN_UNITS = 48
BATCH_SIZE = 256
MIN_STEPS, MAX_STEPS = 200, 600
LEARNING_RATE = 0.015
_BLOCK_ROWS = 256  # evaluated at once, so that the hidden layer stays in the processor's cache

# The gradient of each example's loss with respect to its outputs, given those and the row numbers.
LossGradient = Callable[[Floats, Ints], Floats]


@dataclass(frozen=True)
class Network:
    low: Floats
    high: Floats  # features are clipped to the training range, so that nothing is extrapolated
    hidden_weights: Floats
    hidden_bias: Floats
    output_weights: Floats
    output_bias: Floats


def mean(networks: Sequence[Network], features: Floats) -> Floats:
    """The mean output of networks that were trained side by side, and so clip alike."""
    first = networks[0]
    hidden_weights = np.hstack([each.hidden_weights for each in networks])
    hidden_bias = np.hstack([each.hidden_bias for each in networks])
    output_weights = np.vstack([each.output_weights for each in networks])
    outputs = np.empty((len(features), output_weights.shape[1]))
    with one_thread():
        for start in range(0, len(features), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            hidden = np.clip(features[rows], first.low, first.high) @ hidden_weights
            hidden += hidden_bias
            outputs[rows] = np.maximum(hidden, 0, out=hidden) @ output_weights
    return np.asarray((outputs + sum(each.output_bias for each in networks)) / len(networks))


def train(
    features: Floats,
    sample_weights: Floats,
    outputs: int,
    loss: LossGradient,
    weight_decay: float,
    steps: int | None = None,
) -> list[Network]:
    """One network for each row of `sample_weights`, which says how often it sees each example."""
    rng = np.random.default_rng(0)
    centre, std = features.mean(axis=0), features.std(axis=0) + 0.05
    low = np.maximum(features.min(axis=0), centre - 4 * std)
    high = np.minimum(features.max(axis=0), centre + 4 * std)
    inputs = ((np.clip(features, low, high) - centre) / std).astype(np.float32)
    steps = steps or min(max(len(features) // 30, MIN_STEPS), MAX_STEPS)
    batches = np.stack([_batches(row, steps, rng) for row in sample_weights], axis=1)

    count, width = len(sample_weights), features.shape[1]
    initial = rng.normal(0, width**-0.5, (count, width, HIDDEN_UNITS))
    shapes = ((1, HIDDEN_UNITS), (HIDDEN_UNITS, outputs), (1, outputs))
    zeros = (np.zeros((count, *shape)) for shape in shapes)
    parameters = [array.astype(np.float32) for array in (initial, *zeros)]
    with one_thread():
        _adam(parameters, inputs, batches, loss, weight_decay)
    # The standardisation is folded into the hidden layer.
    return [
        Network(low, high, weights / std[:, None], bias - (weights.T * centre / std).sum(1), *rest)
        for weights, bias, *rest in zip(*(array.astype(float) for array in parameters), strict=True)
    ]


def gradients(
    parameters: Sequence[Floats], inputs: Floats, rows: Ints, loss: LossGradient
) -> tuple[Floats, ...]:
    """Of each network's mean loss over its row of `rows`, in the order of the `parameters`."""
    hidden_weights, hidden_bias, output_weights, output_bias = parameters
    batch, ones = inputs.take(rows, axis=0), np.ones((1, rows.shape[-1]), inputs.dtype)
    hidden = np.maximum(batch @ hidden_weights + hidden_bias, 0)
    d_output = loss(hidden @ output_weights + output_bias, rows) / rows.shape[-1]
    d_hidden = (d_output @ output_weights.mT) * (hidden > 0)
    return batch.mT @ d_hidden, ones @ d_hidden, hidden.mT @ d_output, ones @ d_output


def _batches(weights: Floats, steps: int, rng: np.random.Generator) -> Ints:
    """Row numbers in a random order, each as often as its weight says (systematic sampling)."""
    count = BATCH_SIZE * steps
    points = (np.arange(count) + rng.random()) / count
    cumulative = weights.cumsum()
    return rng.permutation(cumulative.searchsorted(points * cumulative[-1])).reshape(-1, BATCH_SIZE)


def _adam(
    parameters: list[Floats], inputs: Floats, batches: Ints, loss: LossGradient, weight_decay: float
) -> None:
    """AdamW in place, at a learning rate that falls to zero over the second half."""
    means, squares = ([np.zeros_like(array) for array in parameters] for _ in range(2))
    for step, rows in enumerate(batches, 1):
        rate = LEARNING_RATE * min(1, 2 * (1 - step / len(batches)))
        batch_gradients = gradients(parameters, inputs, rows, loss)
        for array, mean, square, gradient in zip(
            parameters, means, squares, batch_gradients, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            array -= rate / (1 - 0.9**step) * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        for weights in parameters[::2]:  # not the biases
            weights *= 1 - rate * weight_decay
