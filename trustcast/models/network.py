"""Small neural networks with one hidden layer, trained side by side."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats, Ints, blocks
from trustcast.models.threads import one_thread

HIDDEN_UNITS = 48
BATCH_SIZE = 256
MIN_STEPS, MAX_STEPS = 200, 600
LEARNING_RATE = 0.015
_BLOCK_ROWS = 256  # evaluated at once, so that the hidden layer stays in the processor's cache

# The gradient of each example's loss with respect to its outputs, given those and the row numbers.
# Here and in training, the examples are the last axis.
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
    """The mean output of networks that were trained side by side, and so clip alike.

    It is worked out in the precision of the features.
    """
    first, dtype = networks[0], features.dtype
    hidden_layer = np.concatenate(
        [np.concatenate([each.hidden_weights, each.hidden_bias]) for each in networks], axis=1
    ).astype(dtype)
    output_weights = np.concatenate([each.output_weights for each in networks], dtype=dtype)
    inputs = np.ones((len(features), len(hidden_layer)), dtype, order="F")
    np.clip(features, first.low, first.high, out=inputs[:, :-1], dtype=dtype)
    outputs = np.empty((len(features), output_weights.shape[1]), dtype, order="F")
    zeros = np.zeros((min(len(features), _BLOCK_ROWS), len(output_weights)), dtype)
    with one_thread():
        for start in range(0, len(features), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            hidden = inputs[rows] @ hidden_layer
            outputs[rows] = _relu(hidden, zeros[: len(hidden)]) @ output_weights
    outputs += sum(each.output_bias for each in networks)
    outputs /= len(networks)
    return outputs


def train(
    parts: Sequence[Floats],
    sample_weights: Iterable[Floats],
    outputs: int,
    loss: LossGradient,
    weight_decay: float,
    steps: int | None = None,
    unread: slice = slice(0),
) -> list[Network]:
    """One network for each row of `sample_weights`, which says how often it sees each example.

    The features come in `parts`, one below the other. Their `unread` columns count as 0.
    """
    rng = np.random.default_rng(0)
    features = [part[rows] for part in parts for rows in blocks(len(part))]
    low, high, centre, std = _range_and_scale(features, unread)
    inputs, start = np.empty((sum(map(len, parts)), len(centre) + 1), np.float32), 0
    for block in features:
        rows, start = slice(start, start + len(block)), start + len(block)
        inputs[rows, :-1], inputs[rows, -1] = (block.clip(low, high) - centre) * (1 / std), 1
    steps = steps or min(max(len(inputs) // 30, MIN_STEPS), MAX_STEPS)
    batches = np.stack([_batches(row, steps, rng) for row in sample_weights], axis=1)

    count, width = batches.shape[1], len(centre)
    hidden_layers = np.zeros((count, width + 1, HIDDEN_UNITS), np.float32)
    hidden_layers[:, :-1] = rng.normal(0, width**-0.5, (count, width, HIDDEN_UNITS))
    output_layers = np.zeros((count, HIDDEN_UNITS + 1, outputs), np.float32)
    with one_thread():
        _adam([hidden_layers, output_layers], inputs, batches, loss, weight_decay)
    networks = []
    for hidden, output in zip(
        hidden_layers.astype(float), output_layers.astype(float), strict=True
    ):
        weights = hidden[:-1] / std[:, None]  # the standardisation is folded into the hidden layer
        bias = hidden[-1:] - (weights.T * centre).sum(axis=1)
        networks.append(Network(low, high, weights, bias, output[:-1], output[-1:]))
    return networks


def _range_and_scale(features: Sequence[Floats], unread: slice) -> tuple[Floats, ...]:
    """Each column's lowest and highest value without outliers, its mean, and its spread."""
    count = sum(map(len, features))
    centre = np.sum([each.sum(axis=0) for each in features], axis=0) / count
    variance = np.sum([((each - centre) ** 2).sum(axis=0) for each in features], axis=0) / count
    low = np.min([each.min(axis=0) for each in features], axis=0)
    high = np.max([each.max(axis=0) for each in features], axis=0)
    low[unread] = high[unread] = centre[unread] = variance[unread] = 0
    std = np.sqrt(variance) + 0.05
    return np.maximum(low, centre - 4 * std), np.minimum(high, centre + 4 * std), centre, std


def gradients(
    layers: Sequence[Floats], inputs: Floats, rows: Ints, loss: LossGradient
) -> tuple[Floats, Floats]:
    """Of each network's summed loss over its row of `rows`, for its hidden and its output layer.

    A layer's last row is its bias, and so the last column of `inputs` is 1.
    """
    hidden_layer, output_layer = layers
    weights, bias = output_layer[..., :-1, :], output_layer[..., -1:, :]
    batch = inputs.take(rows, axis=0)
    hidden = batch @ hidden_layer
    active = (hidden > 0).astype(hidden.dtype)
    hidden *= active
    d_output = loss(weights.mT @ hidden.mT + bias.mT, rows)
    active *= d_output.mT @ weights.mT
    d_weights, d_bias = d_output @ hidden, d_output.sum(axis=-1, keepdims=True)
    return batch.mT @ active, np.concatenate([d_weights, d_bias], axis=-1).mT


def _relu(values: Floats, zeros: Floats) -> Floats:
    """In place. NumPy is several times slower with a single 0."""
    return np.asarray(np.maximum(values, zeros, out=values))


def _batches(weights: Floats, steps: int, rng: np.random.Generator) -> Ints:
    """Row numbers in a random order, each as often as its weight says (systematic sampling)."""
    count = BATCH_SIZE * steps
    points = (np.arange(count) + rng.random()) / count
    cumulative = weights.cumsum()
    return rng.permutation(cumulative.searchsorted(points * cumulative[-1])).reshape(-1, BATCH_SIZE)


def _adam(
    layers: list[Floats], inputs: Floats, batches: Ints, loss: LossGradient, weight_decay: float
) -> None:
    """AdamW in place, at a learning rate that falls to zero over the second half."""
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step, rows in enumerate(batches, 1):
        rate = LEARNING_RATE * min(1, 2 * (1 - step / len(batches)))
        unbiased = (1 - 0.99**step) ** 0.5
        sums = gradients(layers, inputs, rows, loss)
        for layer, mean, square, gradient in zip(layers, means, squares, sums, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            spread = np.sqrt(square) + 1e-8 * BATCH_SIZE * unbiased
            layer -= rate * unbiased / (1 - 0.9**step) * mean / spread
            layer[:, :-1] *= 1 - rate * weight_decay  # not the biases
