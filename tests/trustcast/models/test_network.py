import numpy as np
import pytest

from trustcast.features import NAMES
from trustcast.features.table import earned, open_share
from trustcast.models import estimator, network
from trustcast.models.examples import Examples
from trustcast.models.forecast import RATES

ROWS, HIDDEN, STEP = 12, 5, 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_is_that_of_the_served_forecasts_log_loss_by_finite_differences(seed):
    rng = np.random.default_rng(seed)
    features, rate = rng.uniform(0.1, 0.9, (ROWS, len(NAMES))), rng.random(ROWS)
    average = earned(features) + open_share(features) * rate
    examples = Examples(features, average, *np.zeros((4, ROWS)))
    base = np.linspace(8, -8, len(RATES) - 1)  # steep, so that no forecast has to be made monotone
    outputs = estimator.OUTPUTS
    shapes = [(len(NAMES) + 1, HIDDEN), (HIDDEN + 1, outputs)]
    parameters = [rng.normal(0, 0.15, shape) for shape in shapes]
    weights_and_biases = [part for layer in parameters for part in (layer[:-1], layer[-1:])]

    def log_loss():
        model = estimator.OutcomeEstimator((network.Network(0, 1, *weights_and_biases),), base)
        survival = model.forecast(features).survival[:, :-1]
        return -np.log(np.where(rate[:, None] > RATES[:-1], survival, 1 - survival)).sum()

    loss = estimator.cross_entropy_gradient([examples], base)
    gradients = network.gradients(parameters, np.c_[features, np.ones(ROWS)], np.arange(ROWS), loss)
    for array, gradient in zip(parameters, gradients, strict=True):
        differences = np.empty_like(array)
        for index in np.ndindex(array.shape):
            array[index] += STEP
            above = log_loss()
            array[index] -= 2 * STEP
            differences[index] = (above - log_loss()) / (2 * STEP)
            array[index] += STEP
        assert np.abs(differences).max() > 0.01 * ROWS
        np.testing.assert_allclose(gradient, differences, atol=1e-5 * ROWS)
