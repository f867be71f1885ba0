import numpy as np
import pytest

from jobs.replay.run import replay
from jobs.weekly import summary
from tests.support.events import batch_of
from tests.support.replaying import NOW, latest, scored, simulated, years_of
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store.events import loading
from trustcast.store.events.writer import EventWriter
from trustcast.training.history import History, Holdout
from trustcast.training.likeness import SHORTLIST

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


def renamed(events, course, **definition):
    """A copy of the other course's last year."""
    copies = (each for each in events if (each["course"], each["year"]) == ("history", "2025"))
    return [e | {"course": course} | (definition if e["type"] == "course" else {}) for e in copies]


def test_it_borrows_from_the_courses_most_like_it_whatever_their_names():
    events = simulated(courses=2, learners=12)
    school = [each for each in events if (each["course"], each["year"]) == THIS]
    for number in range(SHORTLIST):
        school += renamed(events, f"a longer one {number}", weeks=20)
    school += renamed(events, "with other classes", classes={"pass": 10, "fail": 0})
    school += [
        e for e in renamed(events, "with one exam") if e.get("assessment", "10")[-2:] == "10"
    ]
    school += renamed(events, "z")
    borrowed = [cohort.name.course for cohort in cohorts_of(school)]
    assert borrowed[:2] == ["z", "with other classes"] and "with one exam" not in borrowed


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


def test_a_run_reads_only_a_few_of_a_large_schools_years(store, monkeypatch):
    events = simulated(courses=2, learners=3)
    school = [each for each in events if (each["course"], each["year"]) == THIS]
    for number in range(SHORTLIST + 5):
        school += renamed(events, f"ended {number}")
        school += renamed(events, f"running {number}", start="2026-05-04")
    EventWriter(store).append(batch_of(school))
    summary.refresh(store, lambda _: CourseOptions())
    read, load = [], loading.load
    monkeypatch.setattr(loading, "load", lambda *given: read.append(given[1]) or load(*given))
    with store.read() as db:
        years = loading.StoredYears(db, lambda _: CourseOptions())
        assert History(years).before(years[THIS], 1).cohorts
    assert len(read) == SHORTLIST + 1
    assert not any(name.course.startswith("running") for name in read)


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
