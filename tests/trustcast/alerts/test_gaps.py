from dataclasses import replace

import numpy as np
import pytest

from consumers.files.sources import read
from tests.support.alerting import gap_changes, with_marks, without_clicks, years
from trustcast.course.scheme import Scheme
from trustcast.events.batch import YearId
from trustcast.state.in_memory import InMemoryYears
from trustcast.state.snapshot import LEAD


def changes(fault=None, seen=lambda now: now, past=lambda then: then, **school):
    before, year = years(fault, **school)
    return gap_changes(year, [past(before.final())], seen)


@pytest.mark.parametrize("learners", [12, 30, 100, 647, 5000])
def test_a_healthy_year_of_any_size_has_no_gap(learners):
    assert changes(learners=learners, seed=learners) == []


@pytest.mark.parametrize("fault_week", [6, 12, 20])
@pytest.mark.parametrize(
    ("fault", "feed", "symptom", "within"),
    [
        ("wrong_scale", "marks", "low_marks", 2),
        ("harder_paper", "marks", "low_marks", 2),
        ("inflated_marks", "marks", "high_marks", 2),
        ("wrong_learners", "marks", "mixed_marks", 6),
        ("lost_marks", "marks", "late_marks", 5),
        ("lost_submissions", "submissions", "few_submissions", 6),
        ("silent_platform", "activity", "silence", 1),
    ],
)
def test_a_lasting_fault_is_named_once_and_never_resolves(fault, feed, symptom, within, fault_week):
    [(week, *found)] = changes(fault, fault_week=fault_week)
    assert found == [feed, symptom]
    assert fault_week < week <= fault_week + within


def test_a_fault_in_a_school_of_thirty_does_not_come_and_go():
    assert [word for *_, word in changes("wrong_learners", learners=30)] == ["mixed_marks"]


def test_fewer_than_ten_learners_never_raise_a_gap():
    for fault in ("wrong_scale", "silent_platform", "lost_marks", "lost_submissions"):
        assert changes(fault, learners=9) == []


def test_marks_wrong_from_the_first_one_are_found_from_past_years_alone():
    assert [word for *_, word in changes("wrong_scale", fault_week=0)] == ["low_marks"]


@pytest.mark.parametrize(
    ("fault", "how"),
    [
        ("wrong_scale", "corrected"),
        ("wrong_learners", "corrected"),
        ("lost_marks", "corrected"),
        ("lost_submissions", "corrected"),
        ("silent_platform", "resumed"),
    ],
)
def test_a_gap_resolves_in_the_week_that_its_data_are_put_right(fault, how):
    sound = years()[1]
    (_, feed, _), resolved = changes(fault, lambda s: s if s.day < 7 * 22 else sound.as_of(s.day))
    assert resolved == (22, feed, how)


def test_one_hard_paper_is_resolved_by_later_marks_and_not_found_again():
    def one_hard_paper(now):
        return replace(now, mark=now.mark * np.where(now.assessments == "test-04", 0.5, 1))

    (_, _, symptom), (week, _, how) = changes(seen=one_hard_paper)
    assert (symptom, how) == ("low_marks", "new_data")
    assert week > 18


def test_a_second_fault_after_the_first_is_over_fires_again():
    def twice(now):
        return without_clicks(without_clicks(now, 7 * 9, 7 * 11), 7 * 21)

    assert [(week, word) for week, _, word in changes(seen=twice)] == [
        (10, "silence"),
        (12, "resumed"),
        (22, "silence"),
    ]


def test_half_of_the_learners_missing_from_the_activity_feed_is_a_gap():
    found = changes(seen=lambda now: without_clicks(now, 7 * 18, rows=slice(0, None, 2)))
    assert found == [(21, "activity", "absence")]


def undeclared(snapshot):
    calendar = replace(snapshot.course.calendar, breaks=())
    return replace(snapshot, course=replace(snapshot.course, calendar=calendar))


def closed_for_christmas(snapshot):
    return without_clicks(snapshot, 7 * 15, 7 * 17)


def test_a_declared_holiday_is_no_gap_even_if_nobody_comes():
    assert changes(seen=closed_for_christmas) == []
    assert changes(seen=lambda now: undeclared(closed_for_christmas(now))) != []


def test_an_undeclared_holiday_is_no_gap_if_some_still_come():
    assert changes(seen=undeclared) == []


def test_an_undeclared_closure_is_no_gap_if_last_year_had_it_too():
    def closed(snapshot):
        return undeclared(closed_for_christmas(snapshot))

    assert changes(seen=closed, past=closed) == []


def no_activity(snapshot):
    return without_clicks(snapshot, -LEAD)


def test_a_school_that_never_had_an_activity_feed_has_no_gap():
    assert changes(seen=no_activity, past=no_activity) == []


def test_an_activity_feed_that_was_not_connected_this_year_is_a_gap():
    [(week, *found)] = changes(seen=no_activity)
    assert found == ["activity", "silence"]
    assert week <= 2


def test_another_course_having_an_activity_feed_says_nothing_of_this_one():
    other = replace(years(seed=5)[0].final(), name=YearId("art", "2025"))
    assert gap_changes(years()[1], [other], no_activity, borrowed=True) == []


def test_borrowed_history_still_finds_lost_submissions():
    other = years(seed=5, weeks=24)[0].final()
    assert gap_changes(years()[1], [other], borrowed=True) == []
    found = gap_changes(years("lost_submissions")[1], [other], borrowed=True)
    assert [word for *_, word in found] == ["few_submissions"]


def test_with_no_past_year_marks_are_held_to_the_learners_earlier_ones():
    assert [word for *_, word in gap_changes(years("wrong_scale")[1], [])] == ["low_marks"]


def as_totals(days):
    def spread(snapshot):
        clicks = snapshot.activity[:, LEAD:]
        whole = clicks.shape[1] // days * days
        means = clicks[:, :whole].reshape(len(clicks), whole // days, days).mean(axis=2)
        activity = np.zeros_like(snapshot.activity)
        activity[:, LEAD : LEAD + whole] = means.repeat(days, axis=1)
        return replace(snapshot, activity=activity)

    return spread


@pytest.mark.parametrize("days", [7, 28])
def test_waiting_for_the_next_total_of_clicks_is_no_gap(days):
    assert changes(seen=as_totals(days), past=as_totals(days)) == []


def test_weekly_totals_that_stop_are_a_gap():
    found = changes("silent_platform", as_totals(7), as_totals(7))
    assert found == [(14, "activity", "silence")]


def test_a_school_that_sends_marks_and_no_submissions_has_no_gap():
    def marks_only(snapshot):
        return replace(snapshot, handed_in=snapshot.marked)

    assert changes(seen=marks_only, past=marks_only) == []
    assert changes(past=marks_only) == []


def test_a_paper_that_is_hard_every_year_is_no_gap():
    def hard(snapshot):
        return replace(snapshot, mark=snapshot.mark - 0.25 * (snapshot.assessments == "test-06"))

    assert changes(seen=hard, past=hard) == []
    assert changes(seen=hard) != []


def test_a_year_whose_assessments_are_announced_a_little_late_has_no_gap():
    def unplanned(now):
        lists = {name: getattr(now, name)[:0] for name in ("assessments", "titles", "unmarked")}
        lists["scheme"] = Scheme.of([])
        cells = ("due", "handed_in", "marked", "mark", "excused", "hidden_until")
        return replace(now, **lists, **{name: getattr(now, name)[:, :0] for name in cells})

    assert changes(seen=lambda now: unplanned(now) if now.day <= 28 else now) == []


def test_christmas_and_easter_in_a_real_course_are_no_gap_but_a_wrong_scale_is(shared):
    real = InMemoryYears(read([shared / "oulad/oulad-AAA.zip"], need_ids=False))
    year, past = real[YearId("AAA", "2014J")], [real[YearId("AAA", "2013J")].final()]
    assert gap_changes(year, past) == []
    found = gap_changes(year, past, lambda now: with_marks(now, lambda mark: mark / 5, 7 * 12))
    assert found == [(19, "marks", "low_marks")]
