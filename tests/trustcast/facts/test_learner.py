from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.events import at, click, event, mark, plan
from tests.support.facts import facts_of, reader_of, with_earned

WEIGHTS = [1, 1, 2, 1, 1, 2, 1, 1, 2, 1]


def ten_tests(announced=10, **course):
    tests = [
        event("assessment", assessment=f"t{n}", weight=weight, due_day=7 * n - 2)
        for n, weight in enumerate(WEIGHTS[:announced], 1)
    ]
    marks = [mark(7 * n - 3, x, assessment=f"t{n}") for n, x in enumerate([10, 12, 9, 11, 8], 1)]
    return [plan(**course)[0], event("enrolment", learner="ada"), *tests, *marks]


def submission(day, assessment="t1", learner="ada"):
    return event("submission", day, learner=learner, assessment=assessment)


def states(facts):
    return [item.state for item in facts.work]


def test_the_mark_needed_follows_from_the_grading_scheme():
    facts = facts_of(ten_tests(), 36)
    assert (facts.earned, facts.open_share) == pytest.approx((59 / 13, 7 / 13))
    assert [facts.mark_needed(place, 1) for place in (1, 0)] == [6.5, 13.9]
    after = facts_of([*ten_tests(), mark(37, 2, assessment="t6")], 38)
    assert [after.mark_needed(place, 1) for place in (1, 0)] == [8.2, 18.7]


@settings(max_examples=25)
@given(st.integers(0, 100), st.floats(0, 1), st.sampled_from([0, 1]))
def test_the_mark_needed_is_enough_and_a_tenth_less_is_not(percent, rate, place):
    earned, open_share = 20 * rate * (1 - percent / 100), percent / 100
    needed = with_earned(earned, open_share).mark_needed(place, 1)

    def enough(average):
        final = round(earned + open_share * average, 9)
        return final >= 8 if place else final > 12

    if needed is None:
        assert not enough(20)
    else:
        assert enough(needed) and needed <= 20 and (needed == 0 or not enough(needed - 0.1))


@pytest.mark.parametrize("stated", [True, False])
def test_work_not_yet_announced_keeps_its_share_by_the_stated_total_or_last_years(stated):
    previous = None if stated else reader_of(ten_tests()).year()
    course = {"total_weight": 13} if stated else {}
    facts = facts_of(ten_tests(6, **course), 36, previous=previous)
    assert facts.unannounced == pytest.approx(5 / 13)
    assert sum(item.share for item in facts.work) == pytest.approx(8 / 13)
    assert facts.mark_needed(1, 1) == 6.5


def test_a_grade_is_final_once_all_is_marked_unless_the_plan_stops_early():
    rest = [mark(37, 10, assessment=f"t{n}") for n in range(6, 11)]
    assert facts_of([*ten_tests(), *rest[:-1]], 38).final_grade is None
    assert facts_of([*ten_tests(), *rest], 38).final_grade == pytest.approx(129 / 13)
    assert facts_of(ten_tests(5), 38).final_grade is None


def test_a_stated_outcome_is_final_from_its_date_and_a_closed_year_counts_missing_work_as_zero():
    events = [
        *plan(),
        mark(61, 9, "bob", "t2"),
        mark(21, 12),
        event("outcome", 75, learner="ada", average=9),
    ]
    assert [facts_of(events, day).final_grade for day in (74, 76)] == [None, 9]
    assert facts_of(events[:-1], 99, closed=True).final_grade == 6
    assert facts_of(plan(), 99, closed=True).final_grade is None


@pytest.mark.parametrize(
    ("due", "day", "state"),
    [
        ("2026-09-17", 9.9, "to_come"),
        ("2026-09-17", 10.3, "due_today"),
        ("2026-09-17", 10.99, "due_today"),
        ("2026-09-17", 11, "missing"),
        ("2026-09-17T12:00", 10.3, "due_today"),
        ("2026-09-17T12:00", 10.6, "missing"),
    ],
)
def test_work_is_due_today_until_its_deadline(due, day, state):
    dated = event("assessment", 0, assessment="t1", weight=1, due=due)
    assert states(facts_of([*plan(), dated, submission(1, learner="bob")], day))[0] == state


def test_work_due_before_a_late_start_is_not_missing():
    dated = event("assessment", 0, assessment="t1", weight=1, due="2026-09-17")
    late = event("enrolment", 1, learner="ada", start="2026-10-05")
    facts = facts_of([*plan(), dated, late, submission(1, learner="bob")], 20)
    assert (facts.start, facts.started) == (date(2026, 10, 5), False)
    assert states(facts) == ["before_start", "to_come"]


def test_only_a_submission_tells_whether_work_was_late():
    assert facts_of([*plan(), mark(26, 12), mark(29, 13)], 65).work[0].late is None
    assert states(facts_of([*plan(), mark(26, 12)], 65)) == ["marked", "no_mark"]
    for day, late in ((20.9, False), (21.1, True)):
        assert facts_of([*plan(), submission(day), mark(26, 12)], 30).work[0].late is late


def test_events_dated_ahead_of_the_clock_wait_for_it():
    events = [*plan(), submission(18), mark(25, 12), click(3), click(24)]
    facts = facts_of(events, 22)
    assert (states(facts)[0], facts.average, facts.visits.days_since) == ("waiting", None, 19)
    assert not facts.has_marks_since(3, at(21.3))
    assert facts_of(events, 26).has_marks_since(3, at(21.3))


def test_a_mark_holds_until_the_date_of_the_one_that_replaces_or_clears_it():
    work = {"learner": "ada", "assessment": "t1"}
    excused, cleared = (
        event("mark", 30, excused=True, **work),
        event("mark", 35, cancelled=True, **work),
    )
    events = [
        *plan(),
        mark(10, 12),
        mark(25, 16),
        excused,
        cleared,
        mark(40, 8),
        mark(12, 3, "bob"),
    ]
    found = [facts_of(events, day).work[0] for day in (9, 22, 26, 31, 36, 41)]
    assert [each.mark for each in found] == [None, 12, 16, None, None, 8]
    assert [each.state for each in found[3:5]] == ["excused", "no_mark"]
    assert not facts_of(events, 22).has_marks_since(3, at(21.3))
    assert facts_of(events, 26).has_marks_since(3, at(21.3))


def test_a_mark_retracted_after_the_run_is_a_change_that_the_prediction_lacks():
    given = mark(10, 12)
    events = [*plan(), given, event("retraction", 22, target=given["id"])]
    assert facts_of(events, 23).has_marks_since(3, at(21.3))
    assert not facts_of(events, 30).has_marks_since(4, at(28.3))


def test_a_change_that_arrives_after_the_run_is_newer_unless_it_is_dated_ahead():
    def newer(*events):
        return facts_of([*plan(), *events], 23, arrived=22).has_marks_since(3, at(21.3))

    ahead = mark(25, 12)
    assert newer(mark(10, 12)) and not newer(ahead) and not newer(mark(10, 12, "bob"))
    assert newer(ahead, event("retraction", 11, target=ahead["id"]))


def test_the_last_visit_is_its_real_date_however_long_ago():
    events = [*plan(weeks=30), click(2.5), click(2.7), click(9.1)]
    visits = facts_of(events, 140.5).visits
    assert visits == ((date(2026, 9, 16),) * 2, 131, 0, 2)
    assert facts_of(events, 140, "bob").visits.last is None
    assert facts_of(plan(), 20).visits is None


def test_weekly_totals_give_a_span_for_the_last_visit_and_no_count_of_days():
    totals = [click(7, days=7, count=3), click(14, days=7, count=0)]
    visits = facts_of([*plan(), *totals], 15).visits
    assert visits == ((date(2026, 9, 7), date(2026, 9, 13)), 9, None, None)
