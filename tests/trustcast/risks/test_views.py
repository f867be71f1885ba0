import numpy as np
import pandas as pd
import pytest

from service.replay import files
from tests.support.replaying import latest, plain, simulated, years_of
from trustcast.step import realise


def rows_of(view, scope):
    table = files.risks(plain())
    return table[(table["view"] == view) & (table.scope == scope)].set_index("week")


def predictions():
    rows = files.predictions(plain())
    left = rows.learner.map(plain().realised.outcomes.set_index("learner").left)
    return rows.assign(not_pass=rows.actual_result != "pass", leave=left < 7 * (rows.week + 4))


@pytest.mark.parametrize("risk", ["not_pass", "leave"])
def test_the_live_count_is_the_sum_of_the_risks_and_lies_in_its_interval(risk):
    live = rows_of("live", risk)
    np.testing.assert_allclose(live.n, predictions().groupby("week")[f"risk_{risk}"].sum())
    assert live.n.between(live.n_low, live.n_high).all()


@pytest.mark.parametrize("risk", ["not_pass", "leave"])
def test_the_realised_view_is_the_papers_for_those_whom_the_risk_befell(risk):
    rows, realised = predictions(), rows_of("realised", risk)
    assert realised.n.to_dict() == rows.groupby("week")[risk].sum().to_dict()
    befell = rows[rows[risk]]
    given, realised = befell[f"risk_{risk}"], realised[realised.n > 0].sort_index()
    assert len(realised) > 3
    np.testing.assert_allclose(realised.level, given.groupby(befell.week).mean())
    np.testing.assert_allclose(realised.accuracy, (given >= 0.5).groupby(befell.week).mean())


def test_leaving_is_revised_for_three_weeks_and_realised_in_the_fourth():
    table = files.risks(plain()).query("scope == 'leave' and week == 3")
    assert list(zip(table.as_of_week, table["view"], strict=True)) == [
        (3, "live"), (4, "revised"), (5, "revised"), (6, "revised"), (7, "realised"),
    ]  # fmt: skip


def test_a_withdrawal_recorded_late_corrects_the_count_of_leavers():
    events, done = simulated(), plain()
    stayer = min(set(done.weeks[0].predictions.learner) & set(done.weeks[7].predictions.learner))
    time = done.year.calendar.week_end(3).isoformat()
    late = {"id": "late", "type": "withdrawal", "learner": stayer, "time": time}
    events.append(late | latest(events)._asdict())
    closing = realise(years_of(events)[latest(events)], done.weeks).risks
    counts = closing[closing.scope == "leave"].set_index("week").n
    pd.testing.assert_series_equal(counts[[1, 2, 3]], rows_of("realised", "leave").n[[1, 2, 3]] + 1)
