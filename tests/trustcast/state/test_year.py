from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.comparing import assert_same_snapshot
from tests.support.events import NAME, at, batch_of, click, event, mark, plan, year_of
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.state import CourseYear
from trustcast.state.in_memory import InMemoryYears


def clicks_by_week(year, weeks=(1, 2, 3)):
    return [year.as_of_week(week).activity.sum().round(3) for week in weeks]


def test_a_week_sees_only_what_happened_before_it_ended():
    year = year_of([*plan(), click(6.99), click(7), mark(7, 12)])
    assert clicks_by_week(year) == [1, 2, 2]
    assert np.isnan(year.as_of_week(1).mark).all()
    assert year.as_of_week(2).mark[0, 0] == 0.6


def test_a_closed_year_is_unchanged_since_its_last_late_event():
    year = year_of([*plan(), click(3), mark(20, 12), mark(300, 15), mark(400, 9, "bob")])
    closing = 7 * year.weeks + year.options.grace_days
    days = (30, closing, 300, 301, 400, 500)
    since = [year.unchanged_since(day) for day in days]
    assert since == pytest.approx([30, closing, closing, 300, 300, 400])
    for day, first in zip(days, since, strict=True):
        assert_same_snapshot(replace(year.as_of(first), day=day), year.as_of(day))


def test_activity_before_the_start_and_in_a_first_part_week_is_counted():
    late = event("enrolment", learner="bob", start="2026-09-12")
    assert clicks_by_week(year_of([*plan(), late, click(-200), click(-1), click(6, "bob")])) == [
        3,
        3,
        3,
    ]


def test_weeks_end_at_midnight_in_the_course_s_zone():
    utc, local = (
        click(0, time="2026-09-13T22:30:00Z"),
        click(0, time="2026-09-13T22:30:00", count=10),
    )
    assert clicks_by_week(year_of([*plan(timezone="Europe/Paris"), utc, local])) == [10, 11, 11]


def test_two_identical_clicks_count_twice_and_an_id_sent_again_counts_once():
    first = click(1)
    events = [*plan(), first, first | {"id": "another"}, first | {"time": at(9).isoformat()}]
    assert clicks_by_week(year_of(events)) == [2, 2, 2]


def test_an_event_received_after_its_run_counts_from_the_next():
    in_time, late = (click(1, received=at(day).isoformat()) for day in (7.2, 7.3))
    assert clicks_by_week(year_of([*plan(), in_time, late])) == [1, 2, 2]


def test_a_period_total_is_seen_as_its_period_ends_and_replaces_an_earlier_one():
    first = click(7, days=7, count=70, id="z")
    mended = click(7, days=7, count=35, id="a", received=at(10).isoformat())
    assert clicks_by_week(year_of([*plan(), first, mended, click(14, days=7, count=1)])) == [
        70,
        36,
        36,
    ]


def test_the_latest_mark_wins_and_then_the_greatest_id():
    year = year_of([*plan(), mark(9, 14, id="b"), mark(9, 10, id="a"), mark(2, 4, id="c")])
    assert [year.as_of_week(week).mark[0, 0] for week in (1, 2)] == [0.2, 0.7]
    assert year.final().handed_in[0, 0] == 2


def test_a_retraction_takes_an_event_back_from_its_own_time_on():
    wrong, clicked = mark(3, 2), click(3)
    back = [event("retraction", 10, target=each["id"]) for each in (wrong, clicked)]
    year = year_of([*back, *plan(), mark(2, 16), wrong, clicked])
    assert [year.as_of_week(week).mark[0, 0] for week in (1, 2)] == [0.1, 0.8]
    assert clicks_by_week(year) == [1, 0, 0]


def test_retracting_a_retraction_restores_its_target_from_then_on():
    marked, clicked = mark(3, 2, id="m"), click(3, id="c")
    chain = [
        event("retraction", day, id=f"{first}{'r' * depth}", target=f"{first}{'r' * (depth - 1)}")
        for first in "mc"
        for depth, day in enumerate([10, 17, 24], 1)
    ]
    year = year_of([*plan(), marked, clicked, *chain])
    assert [year.as_of_week(week).mark[0, 0] == 0.1 for week in (1, 2, 3, 4)] == [1, 0, 1, 0]
    assert clicks_by_week(year, (1, 2, 3, 4)) == [1, 0, 1, 0]


def test_a_course_event_whose_retraction_is_retracted_stands():
    longer = event("course", 0, start="2026-09-07", weeks=12, id="c")
    back = event("retraction", id="r", target="c")
    assert year_of([*plan(), longer, back]).weeks == 10
    assert year_of([*plan(), longer, back, event("retraction", target="r")]).weeks == 12


def test_a_year_with_too_many_assessments_reads_the_first_that_stand():
    more = [event("assessment", 1 + n / 99, assessment=f"q{n}", weight=1) for n in range(2001)]
    cancelled = event("assessment", 30, assessment="q0", cancelled=True)
    events = [*plan(), *more, cancelled, mark(3, 10), mark(3, 10, assessment="q2000")]
    # Built directly, as from an older store: ingestion now refuses what is over the limit.
    year = CourseYear(NAME, batch_of(events).years[NAME].records, (), CourseOptions())
    final = year.final()
    assert (len(final.assessments), year.plans.assessments.excess, year.work.unannounced) == (
        2000,
        2,
        1,
    )
    assert {"t1", "q1998"} <= set(final.assessments)


def test_a_retraction_that_names_no_course_reaches_every_year():
    clicked = click(3)
    anywhere = event("retraction", 1, target=clicked["id"], course="*", year="*")
    assert clicks_by_week(year_of([anywhere, *plan(), clicked])) == [0, 0, 0]


def test_the_average_counts_missing_work_as_zero_and_leaves_out_excused_or_cancelled_work():
    events = [*plan(), mark(5, 12), mark(5, 12, "bob"), mark(6, None, "bob", "t2", excused=True)]
    assert year_of(events).final().average.tolist() == [12, 12]  # nobody has a mark for t2
    events += [event("enrolment", learner="cy"), mark(6, 10, "cy", "t2")]
    assert year_of(events).final().average.tolist() == [6, 12, 5]
    events.append(event("assessment", 30, assessment="t2", cancelled=True))
    events.append(event("outcome", 80, learner="bob", average=9))
    assert year_of(events).final().average.tolist() == [12, 9, 0]


def test_a_learner_is_predicted_during_their_own_year_until_they_withdraw():
    late = event("enrolment", learner="cy", start="2026-09-24")
    year = year_of([*plan(), late, event("withdrawal", 15, learner="bob")])
    seen = {week: year.as_of_week(week) for week in (2, 3, 10, 11, 13)}
    active = [" ".join(snapshot.learners[snapshot.active]) for snapshot in seen.values()]
    assert active == ["ada bob", "ada cy", "ada cy", "cy", "cy"]
    assert year.weeks == 13


def test_a_plan_written_down_after_the_year_holds_from_its_start():
    events = [each | {"time": at(400).isoformat()} for each in plan()]
    first = year_of(events).as_of_week(1)
    assert (first.active.sum(), len(first.assessments)) == (2, 2)


def test_a_year_with_no_course_event_says_so():
    with pytest.raises(InputError, match="physics 2026 has no `course` event"):
        year_of([click(1)])


def test_the_night_that_the_clocks_change_has_exactly_one_run():
    year = year_of(plan(timezone="Europe/Paris", start="2026-09-06"))  # weeks end on Sundays
    hours = [datetime(2026, 10, 24, 12, tzinfo=UTC).timestamp() + 1800 * n for n in range(60)]
    due = [len(year.weeks_due(datetime.fromtimestamp(hour, UTC))) for hour in hours]
    assert due == sorted(due)
    assert set(due) == {6, 7}
    assert year.weeks_due(year.due_at(7)) == range(1, 8)


DAYS, WHO = st.integers(-3, 20), st.sampled_from(["ada", "bob", "cy"])
EVENTS = st.lists(
    st.one_of(
        st.builds(mark, DAYS, st.integers(0, 20), WHO, st.sampled_from(["t1", "t2"])),
        st.builds(click, DAYS, WHO, count=st.integers(1, 9)),
        st.builds(click, st.sampled_from([7, 14]), WHO, days=st.just(7), count=st.integers(0, 50)),
        st.builds(event, st.sampled_from(["enrolment", "withdrawal"]), DAYS, learner=WHO),
        st.builds(
            event, st.just("assessment"), DAYS, assessment=st.just("t1"), weight=st.integers(0, 3)
        ),
        st.builds(event, st.just("retraction"), DAYS, target=st.integers(0, 20).map(str)),
    ),
    max_size=20,
)


@given(EVENTS, st.randoms())
def test_the_order_of_events_and_exact_repeats_change_nothing(drawn, random):
    events = plan() + [each | {"id": str(number)} for number, each in enumerate(drawn)]
    shuffled = events + random.choices(events, k=5)
    random.shuffle(shuffled)
    cut = random.randrange(len(shuffled))
    again, year = (
        InMemoryYears(map(batch_of, [shuffled[:cut], shuffled[cut:]]))[NAME],
        year_of(events),
    )
    for week in (1, 2, 4):
        assert_same_snapshot(again.as_of_week(week), year.as_of_week(week))
