from datetime import date, datetime, timedelta
from itertools import permutations

import numpy as np
import pytest

from tests.support.replaying import plain, replayed, simulated
from trustcast.features import NAMES
from trustcast.features.groups import FEATURE_GROUPS
from trustcast.prediction.contributions import contributions


@pytest.mark.parametrize("inputs", [0, 2])
def test_contributions_are_the_mean_gain_over_every_order_of_the_groups(inputs):
    rng, width = np.random.default_rng(0), len(NAMES) + inputs
    features, reference, weights = (
        rng.random((70, width)),
        rng.random(width),
        rng.normal(size=width),
    )
    groups = {name: list(map(NAMES.index, g.columns)) for name, g in FEATURE_GROUPS.items()}
    groups |= {"record": [-2, -1]} if inputs else {}

    def grade(rows):
        return np.sin(3 * (rows * weights).sum(axis=1))  # every group interacts with every other

    orders, gains = list(permutations(groups)), dict.fromkeys(groups, 0)
    for order in orders:
        rows = np.tile(reference, (3, 1))
        for name in order:
            before = grade(rows)
            rows[:, groups[name]] = features[-3:, groups[name]]
            gains[name] += 20 * (grade(rows) - before) / len(orders)
    columns = contributions(grade, features, reference, 20)
    for name, gain in gains.items():
        np.testing.assert_allclose(columns[f"why_{name}"][-3:], gain, atol=1e-9)
    np.testing.assert_allclose(columns["why_base"], 20 * grade(reference[None])[0])


def test_a_few_weak_late_starters_do_not_become_the_typical_learner():
    weakest = plain().weeks[-1].predictions.nsmallest(5, "grade").learner.tolist()
    course = next(e for e in simulated() if (e["type"], e["year"]) == ("course", "2026"))

    def delayed(event, delay=timedelta(weeks=6)):
        if event.get("learner") not in weakest:
            return event
        start = date.fromisoformat(event.get("start", course["start"])[:10]) + delay
        own = {"start": str(start)} if event["type"] == "enrolment" else {}
        return event | own | {"time": (datetime.fromisoformat(event["time"]) + delay).isoformat()}

    weeks = [w.predictions for w in replayed(list(map(delayed, simulated())), explain=True).weeks]
    alone = [rows for rows in weeks if 0 < len(rows) <= len(weakest)]
    with_the_class = weeks[11].why_base[0]
    assert len(alone) >= 3
    for rows in alone:
        assert rows.why_base[0] == pytest.approx(with_the_class, abs=0.5)
        assert rows.grade.median() < rows.why_base[0] - 3
        np.testing.assert_allclose(rows.filter(like="why_").sum(axis=1), rows.grade, atol=1e-6)
