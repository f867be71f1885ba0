from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from tests.support.replaying import latest, plain, simulated, years_of
from trustcast.step import realise, step
from trustcast.training.history import History
from trustcast.trust.indices import indices
from trustcast.trust.weekly_predictions import WeeklyPredictions, keys
from trustcast.trust.weekly_tallies import Beliefs, WeeklyTallies

RNG = np.random.default_rng(0)
WEEKS = [
    WeeklyPredictions.of(
        pd.DataFrame(RNG.dirichlet([1] * 3, n), columns=["p_a", "p_b", "p_c"]).assign(
            learner=list("uvwxyz")[:n]
        )
    )
    for n in (6, 0, 4)
]
BELIEFS = st.sampled_from([[1, 0, 0], [0, 1, 0], [0, 0, 1], *RNG.dirichlet([1] * 3, 4).tolist()])


def beliefs(known):
    return Beliefs(keys(list(known)), np.array(list(known.values()), float).reshape(-1, 3))


@given(st.lists(st.dictionaries(st.sampled_from("tuvwxyz"), st.none() | BELIEFS), max_size=12))
def test_the_tally_equals_a_recomputation_after_any_additions_corrections_and_removals(changes):
    known, tallies = {}, WeeklyTallies.of(WEEKS, beliefs({}))
    for change in changes:
        after = {learner: q for learner, q in (known | change).items() if q is not None}
        tallies = tallies.revised(WEEKS, beliefs(known), beliefs(after))
        known = after
    afresh = WeeklyTallies.of(WEEKS, beliefs(known))
    for name, figures in indices(afresh.tally).items():
        np.testing.assert_allclose(indices(tallies.tally)[name], figures, atol=1e-6)
    for ours, theirs in zip(tallies.variance.parts, afresh.variance.parts, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_a_corrected_outcome_is_tallied_without_reading_anyone_else_s_predictions():
    done, events = plain(), simulated()
    name, learner = (
        latest(events),
        done.realised.outcomes.query("actual == 'success'").learner.min(),
    )
    outcome = {"id": "o", "type": "outcome", "learner": learner, "average": 2}
    year = years_of([*events, outcome | name._asdict() | {"time": "2026-11-01T00:00:00"}])[name]
    afresh = realise(year, done.weeks)
    alone = [
        replace(w, predictions=w.predictions[w.predictions.learner == learner]) for w in done.weeks
    ]

    updated = realise(year, alone, done.realised)
    pd.testing.assert_frame_equal(updated.trust, afresh.trust)
    pd.testing.assert_frame_equal(updated.outcomes, afresh.outcomes)
    assert not np.allclose(updated.trust.n, done.realised.trust.n)


def test_a_year_whose_number_of_classes_changed_after_its_last_run_closes_with_no_figures():
    done, events = plain(), simulated()
    course = next(e for e in events if e["type"] == "course" and e["year"] == done.year.name.year)
    two = course | {"id": "two", "time": "2099-01-01", "classes": {"pass": 10, "fail": 0}}
    year = years_of([*events, two])[done.year.name]
    for before in (None, done.realised):
        realised = realise(year, done.weeks, before)
        assert set(realised.outcomes.actual) == {"pass", "fail"}
        assert realised.trust.level.isna().all()


def test_the_revised_view_carried_from_week_to_week_is_todays_beliefs_applied_afresh():
    weeks = plain().weeks[:9]
    today = weeks[-1].memory["beliefs"].set_index("learner").filter(like="q_")
    for week in weeks:
        probabilities, q = week.predictions.filter(regex="^p_"), today.loc[week.predictions.learner]
        levels = (q.to_numpy() * probabilities.to_numpy()).sum(axis=0) / q.sum().to_numpy()
        rows = weeks[-1].trust[weeks[-1].trust.week == week.week]
        np.testing.assert_allclose(rows.level[2:], levels)


def test_an_erased_learner_leaves_the_next_revision_but_not_the_realised_view():
    done = plain()
    learner = done.weeks[0].predictions.learner[0]
    years = years_of([each for each in simulated() if each.get("learner") != learner])

    def without(frame):
        return frame[frame.learner != learner].reset_index(drop=True)

    weeks = [
        replace(
            w,
            predictions=without(w.predictions),
            memory={n: without(f) for n, f in w.memory.items()},
        )
        for w in done.weeks
    ]
    year = years[done.year.name]
    revised = step(year, 6, History(years), weeks[:5]).trust
    assert round(revised.n[0], 6) == len(done.weeks[0].predictions) - 1
    before = replace(done.realised, outcomes=without(done.realised.outcomes))
    pd.testing.assert_frame_equal(realise(year, weeks, before).trust, done.realised.trust)
