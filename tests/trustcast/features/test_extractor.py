import numpy as np
import pandas as pd
import pytest

from tests.support.events import click, event, mark, plan, year_of
from trustcast.features import NAMES
from trustcast.features.extractor import FeatureExtractor, with_plan_of
from trustcast.features.inputs import InputEncoder


def extracted(events, week):
    snapshot = year_of(events).as_of_week(week)
    table = FeatureExtractor(InputEncoder((), ()), 0).extract(
        snapshot, pd.DataFrame(index=snapshot.learners)
    )
    return pd.DataFrame(table, snapshot.learners, NAMES)


def test_the_open_weight_is_parted_into_what_waits_and_what_is_overdue():
    events = [*plan(), event("submission", 17, learner="ada", assessment="t1")]
    features = extracted(events, 4)[["waiting", "overdue", "missed", "lateness"]]
    assert features.to_numpy().tolist() == [[0.5, 0, 0, -3], [0, 0.5, 1, 0]]


def test_a_mark_that_carries_no_weight_changes_only_the_habits():
    events = [*plan(), mark(20, 15), event("assessment", assessment="quiz", weight=0, due_day=5)]
    before, after = extracted(events, 4), extracted([*events, mark(5, 0, assessment="quiz")], 4)
    assert set(before.columns[(before != after).any()]) == {"practice_gap", "skipped", "extra"}
    assert after.practice_gap["ada"] < 0 < after.extra["ada"]


@pytest.mark.parametrize(
    ("size", "marked", "expected"), [(98, 1, 0.7), (98, 4, 0.68), (98, 30, 0.1), (6, 1, 0.68)]
)
def test_the_first_few_marks_do_not_set_what_is_expected_of_everyone_else(size, marked, expected):
    learners = [f"learner-{number}" for number in range(size)]
    events = [*plan(), *(event("enrolment", learner=who) for who in learners)]
    events += [mark(10, 2, learner=who) for who in learners[:marked]]
    assert extracted(events, 2).mark["ada"] == pytest.approx(expected, abs=0.01)


def test_work_that_was_in_before_the_start_is_carried_over():
    assert extracted([*plan(), mark(-1, 15)], 2).carried.tolist() == [0.5, 0]


def test_a_class_shows_how_late_its_work_comes_and_how_far_apart_its_marks_are():
    def with_marks(day, gap):
        learners = [f"learner-{number}" for number in range(60)]
        events = [*plan(), *(event("enrolment", learner=who) for who in learners)]
        events += [
            mark(day, 12 + gap * (-1) ** number, learner=who) for number, who in enumerate(learners)
        ]
        return extracted(events, 7).iloc[0]

    punctual, late = with_marks(19, 1), with_marks(30, 6)
    assert punctual.late_share < 0.05 and late.late_share > 0.7
    assert punctual.mark_spread < 0.7 and late.mark_spread > 1.5


def test_activity_before_the_start_counts():
    features = extracted([*plan(), click(-10)], 1)
    assert features.year_rank["ada"] > features.year_rank["bob"]


@pytest.mark.parametrize("holiday", [True, False])
def test_a_holiday_or_a_silent_platform_is_not_idle_time(holiday):
    breaks = [["2026-09-21", "2026-10-04"]] if holiday else []
    class_of_five = ("ada", "bob", "cy", "dee", "eve")
    events = [*plan(breaks=breaks), *(event("enrolment", learner=who) for who in class_of_five[2:])]
    events += [click(day, who) for day in range(14) for who in class_of_five]
    events += [click(day, "bob") for day in range(14, 28) if holiday]
    assert extracted(events, 4).loc["ada", ["idle", "quiet_weeks"]].tolist() == [0, 0]


def test_in_a_class_of_very_few_silence_is_idle_time():
    assert extracted([*plan(), *map(click, range(14))], 4).idle["ada"] == 14


def test_nothing_is_missed_until_somebodys_work_is_in():
    assert not extracted(plan(), 8)[["missed", "overdue", "overdue_for"]].any(axis=None)


def test_a_late_starter_is_ranked_against_what_others_did_in_their_own_first_week():
    events = [*plan(), event("enrolment", learner="cy", start="2026-10-05")]
    events += [
        click(day, who, count=50 if day else 1) for day in range(0, 35, 7) for who in ("ada", "bob")
    ]
    features = extracted([*events, click(29, "cy", count=5)], 5)
    assert features.week_rank["cy"] > 0.7


def test_room_is_kept_for_work_that_last_year_had_and_that_is_not_announced_yet():
    whole = plan()
    last, first_only = year_of(whole).final(), year_of(whole[:2] + whole[3:])
    assert with_plan_of(last, first_only.as_of_week(4)).share.tolist() == [[0.5], [0.5]]
    assert with_plan_of(last, first_only.as_of_week(9)).share.tolist() == [[1], [1]]
    np.testing.assert_array_equal(with_plan_of(last, year_of(whole).as_of_week(4)).share, 0.5)


HABITS = ["missed", "missed_last", "behind", "overdue_for", "lateness", "last_lateness"]


@pytest.mark.parametrize(
    "enrolment",
    [event("enrolment", learner="cy", start="2026-10-05"), event("enrolment", 28, learner="cy")],
    ids=["a later start", "enrolled later"],
)
@pytest.mark.parametrize("catches_up", [False, True])
def test_work_due_before_a_learner_joined_is_neither_missed_nor_late(enrolment, catches_up):
    fixed_dates = [event("assessment", 0, assessment="t1", weight=1, due="2026-09-27")]
    events = [*plan(), *fixed_dates, mark(20, 15), enrolment, *[mark(33, 15, "cy")] * catches_up]
    features = extracted(events, 5)
    assert not features.loc["cy", HABITS].any()
    assert features.missed["bob"] == 1
    assert features.overdue["cy"] == (0 if catches_up else 0.5)


def test_a_roster_that_came_late_does_not_hide_missing_work():
    events = [*plan()[:3], *(event("enrolment", 28, learner=who) for who in ("ada", "bob"))]
    assert extracted([*events, mark(20, 15)], 5).missed.tolist() == [0, 1]
