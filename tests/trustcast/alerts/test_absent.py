from dataclasses import replace

import pytest

from tests.support.alerting import gap_changes
from tests.support.events import click, event, mark, plan, year_of
from trustcast.alerts import absent_feeds
from trustcast.events.batch import YearId

LEARNERS = ("ada", "bob")


def work(submissions=19, marks=25, activity=1):
    """Each feed starts on the given day; None leaves it out."""
    events = []
    for learner in LEARNERS:
        handed_in = event("submission", submissions or 0, learner=learner, assessment="t1")
        feeds = [(submissions, handed_in), (marks, mark(marks or 0, 12, learner))]
        feeds.append((activity, click(activity or 0, learner)))
        events += [each for day, each in feeds if day is not None]
    return events


def past(name=("physics", "2025"), **feeds):
    return replace(year_of([*plan(), *work(**feeds)]).final(), name=YearId(*name))


def first_weeks(events, years):
    """The first week in which each feed is named."""
    year = year_of(events)
    weeks = range(10, 0, -1)
    return {feed: week for week in weeks for feed in absent_feeds(year.as_of_week(week), years)}


def test_a_roster_alone_lacks_each_feed_from_a_little_after_past_years_had_it():
    assert first_weeks(plan(), [past()]) == {"activity": 1, "submissions": 5, "marks": 6}


@pytest.mark.parametrize("feed", ["submissions", "marks", "activity"])
def test_only_the_feed_that_is_absent_is_named_and_only_if_last_year_had_it(feed):
    events = [*plan(), *work(**{feed: None})]
    assert list(first_weeks(events, [past()])) == [feed]
    assert first_weeks(events, [past(**{feed: None})]) == {}


def test_marks_that_come_a_little_later_than_last_year_are_not_absent():
    assert first_weeks([*plan(), *work(marks=38)], [past()]) == {}


def test_work_that_is_due_later_this_year_is_awaited_later():
    later = event("assessment", 0, assessment="t1", weight=1, due_day=41)
    assert first_weeks([*plan(), later], [past()]) == {"activity": 1, "submissions": 8, "marks": 9}


def test_holidays_and_later_starts_put_off_what_is_awaited():
    holidays = plan(breaks=[["2026-09-14", "2026-09-27"]])
    starts = [event("enrolment", 0, learner=each, start="2026-09-21") for each in LEARNERS]
    assert first_weeks([*plan(), *starts], [past()])["marks"] == 8
    assert first_weeks(holidays, [past()])["marks"] == 8


def test_another_course_s_feeds_say_nothing_of_this_one():
    assert first_weeks(plan(), [past(("art", "2025"))]) == first_weeks(plan(), [])


def test_with_no_past_only_marks_are_awaited_from_four_weeks_after_the_first_due_date():
    assert first_weeks(plan(), []) == {"marks": 7}


def test_a_small_course_with_no_assessment_announced_has_a_gap_until_its_marks_appear():
    unplanned = [each for each in plan() if each["type"] != "assessment"]
    announced = event("assessment", 52, assessment="t1", weight=1)
    year = year_of([*unplanned, announced, *work(submissions=None)])
    assert gap_changes(year, [past(submissions=None)]) == [
        (6, "marks", "no_marks"),
        (8, "marks", "appeared"),
    ]
