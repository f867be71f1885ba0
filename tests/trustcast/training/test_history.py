import numpy as np
import pytest

from jobs.replay.run import replay
from tests.support.replaying import NOW, latest, scored, simulated, years_of
from trustcast.errors import InputError, NoHistoryError
from trustcast.events.batch import YearId
from trustcast.training.history import MAX_CANDIDATES, History, Holdout

THIS, LAST = YearId("physics", "2026"), YearId("physics", "2025")


def cohorts_of(events, week=1, **options):
    years = years_of(events, **options)
    return History(years).before(years[THIS], week).cohorts


def new_course():
    return [e for e in simulated(courses=2) if (e["course"], e["year"]) != LAST]


def test_a_course_with_its_own_past_borrows_nothing():
    assert [cohort.name for cohort in cohorts_of(simulated(courses=2))] == [LAST]


def test_a_new_course_borrows_from_another_and_says_so():
    done = replay(years_of(new_course()), THIS, now=NOW)
    rows = scored(done)
    assert done.weeks[0].training.borrowed == ("history",)
    assert rows.brier.mean() < 0.7 * (1 - (rows.actual.value_counts(normalize=True) ** 2).sum())


def test_with_no_history_nothing_is_invented():
    with pytest.raises(NoHistoryError, match="trustcast import"):
        cohorts_of([each for each in simulated() if each["year"] == "2026"])


def test_a_year_that_is_left_out_is_not_learnt_from():
    cohorts = cohorts_of(simulated(past_years=2), leave_out=("2025",))
    assert [cohort.name.year for cohort in cohorts] == ["2024"]


def test_a_year_whose_marks_were_never_imported_is_not_learnt_as_all_zeros():
    events = simulated(past_years=2)
    events = [each for each in events if (each["type"], each["year"]) != ("mark", "2025")]
    assert [cohort.name.year for cohort in cohorts_of(events)] == ["2024"]


def test_a_later_year_is_never_learnt_from():
    years = years_of(simulated(past_years=2))
    assert [cohort.name.year for cohort in History(years).before(years[LAST], 1).cohorts] == [
        "2024"
    ]


@pytest.mark.parametrize(("learners", "learnt"), [(1, False), (20, True)])
def test_corrections_to_a_closed_year_are_learnt_once_they_are_more_than_a_few(learners, learnt):
    outcome = {"type": "outcome", "average": 19.5, "time": "2026-06-10T00:00:00"} | LAST._asdict()
    who = years_of(simulated())[LAST].learners[:learners]
    events = simulated() + [outcome | {"id": each, "learner": each} for each in who]
    assert (cohorts_of(events, 5) != cohorts_of(events, 2)) == learnt


def test_a_run_reads_only_a_few_of_a_large_schools_years():
    years, read = dict(years_of(new_course())), set()
    lent = years[YearId("history", "2025")]

    class Counted(dict):
        def __getitem__(self, name):
            read.add(name)
            return super().__getitem__(name)

    running = {YearId(f"c{n}", "2026"): years[YearId("history", "2026")] for n in range(500)}
    cohorts = History(Counted(years | running)).before(years[THIS], 1).cohorts
    assert [cohort.name for cohort in cohorts] == [lent.name]
    assert len(read) <= MAX_CANDIDATES + 1


def test_a_holdout_scores_only_the_learners_that_it_did_not_learn_from():
    years = years_of(simulated(past_years=0))
    name = latest(simulated(past_years=0))
    (cohort,) = Holdout(years[name], 0.2).before(years[name], 1).cohorts
    held_out = set(scored(replay(years, name, holdout=0.2, now=NOW)).learner)
    assert 25 <= len(held_out) <= 30
    assert held_out.isdisjoint(cohort.snapshot.learners[cohort.usable])


@pytest.mark.parametrize("share", [0.1, 0.2, 0.5, 0.7])
@pytest.mark.parametrize("name", [LAST, THIS], ids=" ".join)
def test_a_holdout_takes_its_share_of_every_class_among_those_who_stayed_too(name, share):
    year = years_of(simulated())[name]
    final = year.final()
    classes, stayed = year.grading.classify(final.average), np.isnan(final.left)
    (cohort,) = Holdout(year, share).before(year, 1).cohorts
    held_out = stayed & ~cohort.usable
    expected = share * np.bincount(classes[stayed], minlength=3)
    assert np.abs(np.bincount(classes[held_out], minlength=3) - expected).max() <= 1


@pytest.mark.parametrize("share", [0, 1, 20, float("nan"), 0.001, 0.99])
def test_a_holdout_that_leaves_nobody_on_one_side_is_refused(share):
    with pytest.raises(InputError, match="hold out"):
        Holdout(years_of(simulated())[THIS], share)
