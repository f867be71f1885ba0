import numpy as np
import pytest

from tests.support.events import batch_of
from trustcast.events.batch import YearId
from trustcast.events.check import check_each
from trustcast.state.in_memory import InMemoryYears

YEAR = {"course": "physics", "year": "2026"}


def final(*events, **course):
    plan = [
        {"type": "course", "start": "2026-01-05", "weeks": 10, **course},
        *({"type": "enrolment", "learner": learner} for learner in "abc"),
    ]
    timed = [{"time": "2026-01-01"} | each for each in plan] + list(events)
    batch = batch_of([YEAR | {"id": str(n)} | each for n, each in enumerate(timed)])
    return InMemoryYears([batch])[YearId(**YEAR)].final()


def outcome(learner, time="2026-03-20", **stated):
    return {"type": "outcome", "learner": learner, "time": time, **stated}


def test_a_stated_result_decides_whatever_the_average():
    snapshot = final(
        outcome("a", average=18, result="Fail"),
        outcome("b", average=3, result="Distinction"),
        outcome("c", result="withdrawn"),
    )
    assert snapshot.not_pass.tolist() == [True, False, True]
    assert snapshot.by_result


def test_a_result_sent_later_leaves_the_average_as_it_was():
    snapshot = final(outcome("a", average=18), outcome("a", "2026-04-01", result="fail"))
    assert (snapshot.average[0], snapshot.not_pass[0]) == (18, True)


@pytest.mark.parametrize(("course", "fails"), [({}, False), ({"pass_mark": 10}, True)])
def test_with_no_result_the_pass_mark_and_withdrawals_decide(course, fails):
    withdrawal = {"type": "withdrawal", "learner": "c", "time": "2026-03-01"}
    averages = [outcome(who, average=mark) for who, mark in zip("abc", (10, 8, 15), strict=True)]
    snapshot = final(*averages, withdrawal, **course)
    assert snapshot.not_pass.tolist() == [False, fails, True]
    assert not snapshot.by_result


def test_a_learner_who_left_and_came_back_withdrew_only_while_away():
    snapshot = final(
        {"type": "withdrawal", "learner": "b", "time": "2026-01-15"},
        {"type": "enrolment", "learner": "b", "time": "2026-01-25"},
    )
    found = snapshot.withdrew(
        np.array([0, 1, 1, 1]), np.array([7, 0, 7, 21]), np.array([35, 7, 35, 49])
    )
    assert found.tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    ("stated", "reason"),
    [
        ({"result": "deferred"}, "`result` is not pass, fail or withdrawn"),
        ({}, "`average` or `result` is missing"),
    ],
)
def test_an_outcome_that_states_nothing_known_is_refused(stated, reason):
    assert [each.reason for each in check_each([YEAR | outcome("a", **stated)]).refused] == [reason]
