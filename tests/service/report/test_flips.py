from types import SimpleNamespace

import numpy as np
import pytest

from service.presentation import charts
from service.report.sections import flips
from tests.support.predictions import of_stories


@pytest.mark.parametrize(
    ("twice", "shown"), [(10, [0.6, 0.2, 0.2, 0, 0]), (1, [30 / 41, np.nan, np.nan, 0, 0])]
)
def test_a_small_number_of_learners_with_so_many_flips_is_withheld(monkeypatch, twice, shown):
    bars, draw = {}, charts.bars

    def recording(x, heights, name, *more):
        bars[name] = heights
        return draw(x, heights, name, *more)

    monkeypatch.setattr(charts, "bars", recording)
    stories = ["PPP:P"] * 30 + ["PPF:F"] * 10 + ["PFP:P"] * twice
    flips.values(SimpleNamespace(predictions=of_stories(stories)))
    np.testing.assert_allclose(bars["Learners"], shown)
