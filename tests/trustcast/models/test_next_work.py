import numpy as np
import pytest
from scipy.special import expit, logit

from trustcast.features import NAMES
from trustcast.features.table import column
from trustcast.models.estimator import OUTPUTS, OutcomeEstimator
from trustcast.models.examples import Examples
from trustcast.models.forecast import STEPS
from trustcast.models.network import Network
from trustcast.models.next_work import NextWorkModel

# A ResourceWarning comes from any earlier test whose garbage is collected meanwhile.
pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
FEATURES = np.random.default_rng(0).uniform(0.1, 0.9, (500, len(NAMES)))
SILENT = Network(*map(np.zeros, (1, 1, (len(NAMES), 1), (1, 1), (1, OUTPUTS), (1, OUTPUTS))))
ESTIMATOR = OutcomeEstimator((SILENT,), np.ones(STEPS))


def forecast(weight, handed_in, mark):
    work = np.empty((len(FEATURES), 2, 2))
    work[:, :, 0], work[:, 0, 1], work[:, 1, 1] = weight, weight * handed_in, weight * mark
    examples = Examples(FEATURES, *np.zeros((4, len(FEATURES))), work)
    model = NextWorkModel.fit(ESTIMATOR, examples, np.ones(len(FEATURES)))
    return model.forecast(ESTIMATOR.forecast(FEATURES), FEATURES)


def test_shares_between_none_and_all_are_learnt():
    mark = expit(0.3 + 0.8 * logit(column(FEATURES, "mark")))
    forecasts = forecast(0.2, 0.75, mark)
    np.testing.assert_allclose(forecasts["handing_in"], 0.75, atol=0.002)
    np.testing.assert_allclose(forecasts["mark"], mark, atol=0.002)


def test_a_history_in_which_everyone_did_everything_is_learnt():
    assert all(values.min() > 0.99 for values in forecast(0.2, 1, 1).values())


def test_a_history_with_no_work_gives_even_odds():
    assert all(set(values) == {0.5} for values in forecast(0, 0, 0).values())
