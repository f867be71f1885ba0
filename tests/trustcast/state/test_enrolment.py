import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.events import at, event, plan, year_of
from trustcast.state.unused import unused


def enrol(day, learner="ada", **fields):
    return event("enrolment", day, learner=learner, **fields)


def withdraw(day, learner="ada", **fields):
    return event("withdrawal", day, learner=learner, **fields)


def predicted_weeks(events, learner="ada"):
    year = year_of([*plan(), *events])
    snapshots = {week: year.as_of_week(week) for week in range(1, 7)}
    return [week for week, now in snapshots.items() if learner in now.learners[now.active]]


def test_someone_who_enrols_again_is_predicted_again_each_time():
    assert predicted_weeks([withdraw(8), enrol(15), withdraw(22), enrol(36)]) == [1, 3, 6]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"name": "Ada", "group": "A"},
        {"group": "B"},
        {"name": "Ada Byron", "group": "B"},
        {"email": "ada@school.example"},
    ],
)
def test_an_enrolment_that_repeats_adds_to_or_moves_a_learner_s_details_enrols_again(fields):
    events = [enrol(0, name="Ada", group="A"), withdraw(8), enrol(29, **fields)]
    assert predicted_weeks(events) == [1, 5, 6]


@pytest.mark.parametrize(
    "later",
    [
        enrol(29, name="Ada Byron"),
        enrol(29, name="Ada Byron", group="A"),
        enrol(29, attributes={"age": 20}),
        enrol(29, id="enrolment/ada"),
        enrol(8),
    ],
)
def test_a_correction_an_implied_enrolment_or_one_at_the_same_time_brings_nobody_back(later):
    first = enrol(0, name="Ada", group="A", attributes={"age": 19})
    assert predicted_weeks([first, withdraw(8), later]) == [1]


def test_a_roster_dated_on_the_eve_does_not_undo_an_earlier_withdrawal():
    assert predicted_weeks([withdraw(-30, "cy"), enrol(-1, "cy")], "cy") == []
    assert predicted_weeks([withdraw(-30, "cy"), enrol(30, "cy")], "cy") == [5, 6]
    assert predicted_weeks([enrol(-40), withdraw(-30)]) == [1, 2, 3, 4, 5, 6]


def test_retracting_a_withdrawal_brings_the_learner_back():
    assert predicted_weeks([withdraw(8, id="w"), event("retraction", 29, target="w")]) == [1, 5, 6]


def test_the_class_list_follows_dated_changes_and_lists_those_yet_to_join():
    changes = [enrol(0, group="A"), enrol(20, group="B"), withdraw(30), enrol(50, "cy", group="C")]
    enrolments = year_of([*plan(), *changes, enrol(60, "cy", group="D")]).enrolments
    lists = [enrolments.class_list(day).to_pandas().set_index("learner") for day in (10, 25, 35)]
    ada = [(each.group["ada"], each.withdrawn["ada"]) for each in lists]
    assert ada == [("A", False), ("B", False), ("B", True)]
    assert lists[0].group["cy"] == "C"
    assert [enrolments.next_change(day) for day in (10, 25, 61)] == [20, 30, None]


CHANGES = st.lists(
    st.tuples(st.integers(0, 40), st.booleans(), st.sampled_from(["ada", "bob"])), max_size=12
)


@given(CHANGES)
def test_the_latest_change_by_date_holds_in_every_week_and_in_rewound_snapshots(changes):
    events = [(withdraw if out else enrol)(day, learner) for day, out, learner in changes]
    year = year_of([*plan(), *events])
    for day in range(7, 49, 7):
        last = {learner: out for when, out, learner in sorted(changes) if when < day}
        now = year.as_of(day)
        assert now.active.tolist() == [not last.get(learner) for learner in ("ada", "bob")]
        np.testing.assert_array_equal(year.final().rewound(day).left, now.left)
        np.testing.assert_array_equal(year.final().only([1]).rewound(day).left, now.left[1:])


def with_starts(*days, enrolled=lambda start: -1):
    starts = [enrol(enrolled(day), f"l{n}", start=f"{at(day):%F}") for n, day in enumerate(days)]
    return year_of([*plan(), *starts])


@pytest.mark.parametrize("slip", [365, -365, 3650])
def test_one_start_in_the_wrong_year_is_taken_for_a_slip(slip):
    year = with_starts(0, 0, 7, slip)
    assert (year.weeks, year.stray_starts) == (11, 1)
    assert year.as_of_week(2).active.all()
    assert unused(year) == ["1 learner's start is far from the others' and taken for a slip"]


def test_a_slip_that_was_put_right_is_no_longer_counted():
    year = year_of(
        [*plan(), enrol(0, start="2027-09-07"), enrol(5, start="2026-09-07"), enrol(0, "cy")]
    )
    assert (year.weeks, year.stray_starts) == (10, 0)


@pytest.mark.parametrize(
    "year",
    [
        with_starts(0, 90, 200, 364),
        with_starts(*[0] * 20, *[364] * 5),
        with_starts(0, 0, 0, 364, enrolled=lambda start: start - 10),
    ],
    ids=["spread over the year", "a second intake", "enrolled shortly before"],
)
def test_real_late_starts_are_believed(year):
    assert (year.weeks, year.stray_starts) == (62, 0)
