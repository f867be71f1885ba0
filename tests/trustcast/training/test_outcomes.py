from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import service.cli.replay
import service.cli.status  # noqa: F401
from jobs.weekly import scheduler
from service.cli.app import app
from service.context import Context
from tests.support.events import batch_of
from tests.support.replaying import replayed, simulated, years_of
from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.training.dataset import reweighted
from trustcast.training.history import History, Holdout
from trustcast.training.outcomes import mismatch, unassessed_share

THIS, LAST = YearId("physics", "2026"), YearId("physics", "2025")
WRONG = {
    "percentages": lambda mean, rng: 5 * mean,
    "some percentages": lambda mean, rng: mean * np.where(np.arange(len(mean)) % 5, 1, 5),
    "fractions": lambda mean, rng: mean / 20,
    "half are fractions": lambda mean, rng: mean / np.where(np.arange(len(mean)) % 2, 1, 20),
    "out of ten": lambda mean, rng: mean / 2,
    "out of forty": lambda mean, rng: mean * 2,
    "grade points": lambda mean, rng: np.round(mean / 5),
    "reversed": lambda mean, rng: 20 - mean,
}
SOUND = {
    "exact": lambda mean, rng: mean,
    "rounded": lambda mean, rng: np.round(mean),
    "bonus points": lambda mean, rng: mean + 2,
    "an exam of 40%": lambda mean, rng: 0.6 * mean + 0.4 * rng.uniform(0, 20, len(mean)),
    "a hard exam alone": lambda mean, rng: np.clip(rng.normal(0.65 * mean, 2.5), 0, 20),
    "an unrelated exam": lambda mean, rng: rng.uniform(0, 20, len(mean)),
    "many miss the exam": lambda mean, rng: mean * (np.arange(len(mean)) % 3 > 0),
    "none stated": lambda mean, rng: mean * np.nan,
}


@pytest.fixture(scope="module")
def final():
    return years_of(simulated())[LAST].final()


@pytest.mark.parametrize("learners", [20, 150])
@pytest.mark.parametrize("kind", WRONG | SOUND)
def test_outcomes_on_another_scale_are_told_from_an_exam_held_elsewhere(final, kind, learners):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        year = final.only(np.sort(rng.permutation(len(final.learners))[:learners]))
        year = replace(year, outcome=(WRONG | SOUND)[kind](year.average, rng))
        assert bool(mismatch(year, np.ones(learners, bool))) == (kind in WRONG), seed


@pytest.mark.parametrize(("factor", "refused"), [(1, False), (5, True), (1 / 20, True)])
def test_with_no_marks_outcomes_are_held_to_the_scale(final, factor, refused):
    year = replace(final, outcome=final.average * factor, mark=final.mark * np.nan)
    assert bool(mismatch(year, year.finished)) == refused


def test_an_exam_that_is_in_the_plan_but_has_no_marks_is_no_mismatch(final):
    mark = np.where(np.arange(len(final.weight)) < 1, final.mark, np.nan)
    assert mismatch(replace(final, outcome=final.average, mark=mark), final.finished) is None


def test_marks_on_the_wrong_scale_are_a_mismatch_too(final):
    year = replace(final, outcome=final.average, mark=final.mark / 5)
    assert "many times its marks" in mismatch(year, final.finished)


@pytest.mark.parametrize(
    ("learners", "differing", "exam"),
    [(25, 0, False), (25, 2, False), (12, 2, False), (25, 20, True), (5, 5, True), (150, 40, True)],
)
def test_a_few_excused_learners_are_no_exam_held_elsewhere(final, learners, differing, exam):
    year = final.only(np.flatnonzero(final.average > 5)[:learners])
    raised = np.arange(len(year.learners)) < differing
    year = replace(year, outcome=(year.average + raised * (20 - year.average) / 3).round(2))
    share = unassessed_share([(year, np.ones(len(raised), bool))])
    assert share == pytest.approx(exam / 3, abs=0.01)
    assert np.array_equal(reweighted(year, np.random.default_rng(0)).weight, year.weight) == exam


def with_fractions(events):
    final = years_of(events)[LAST].final()
    outcome = {"type": "outcome", "time": "2025-09-01T00:00:00"} | LAST._asdict()
    return events + [
        outcome | {"id": f"o-{who}", "learner": who, "average": float(mean) / 20}
        for who, mean in zip(final.learners, final.average, strict=True)
    ]


def test_such_a_year_changes_no_prediction_and_the_run_names_it():
    events = simulated(past_years=2)
    week = replayed(with_fractions(events)).weeks[5]
    assert week.predictions.equals(replayed(events, leave_out=("2025",)).weeks[5].predictions)
    (excluded,) = week.training.excluded
    assert str(excluded).startswith("physics 2025 is not learnt from: its stated outcomes are far")


def test_where_it_is_the_only_history_nothing_is_learnt_and_a_holdout_is_refused():
    years = years_of(with_fractions(simulated()))
    cohorts, (excluded,) = History(years).before(years[THIS], 1)
    assert not cohorts and str(excluded).startswith("physics 2025 is not learnt from")
    with pytest.raises(InputError, match="far too low for its scale of 20"):
        Holdout(years[LAST], 0.2)


def test_status_and_a_replays_summary_say_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRUSTCAST_NOW", "2026-06-03T00:00:00Z")
    context = Context.open(create=True)
    with context.writer.transaction() as transaction:
        transaction.append(batch_of(with_fractions(simulated(past_years=2))))
    scheduler.run_due(context.store, context.settings.options, clock.now())
    for command in ("status", "replay"):
        printed = CliRunner().invoke(app, [command], catch_exceptions=False).stdout
        assert printed.count("physics 2025 is not learnt from: its stated outcomes") == 1
    context.store.engine.dispose()
