import numpy as np
import pytest

from tests.support.replaying import latest, simulated, years_of
from trustcast.prediction.inference import Inference
from trustcast.training.history import History


def share_of_the_correction_kept(events):
    years = years_of(events)
    inference = Inference.of(years[latest(events)], 9, History(years), [])
    return inference.estimator.shrinkage / inference.trained.fit.estimator.shrinkage


@pytest.mark.parametrize(
    ("lender", "marked_alike", "least", "most"),
    [("history", True, 0.7, 1), ("history", False, 0, 0.1), ("physics", False, 1, 1)],
)
def test_only_borrowed_history_fades_in_a_class_that_is_marked_otherwise(
    lender, marked_alike, least, most
):
    events, rng = simulated(), np.random.default_rng(0)
    for each in events:
        if each["year"] == "2025":
            each["course"] = lender
        elif each["type"] == "mark" and not marked_alike:
            each["score"] = each["out_of"] * rng.uniform(0.68, 0.72)
    assert least <= share_of_the_correction_kept(events) <= most
