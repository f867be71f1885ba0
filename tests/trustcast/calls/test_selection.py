from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustcast.calls.capacity import TUTOR_DEFAULT, Capacities
from trustcast.calls.contacts import Contact, RecentContacts
from trustcast.calls.selection import Call, Pool, select
from trustcast.events.batch import YearId
from trustcast.results import Alert

YEAR = YearId("physics", "2026")


def pool(risks, year=YEAR, idle=None, learners=1000, recent=None, **more):
    rows = [(name, risk, 0.0, (idle or {}).get(name, 0.0)) for name, risk in risks.items()]
    table = pd.DataFrame(rows, columns=["learner", "risk_not_pass", "risk_leave", "idle"])
    numbers = dict.fromkeys(table.columns[1:], float)
    return Pool(year, table.astype(numbers), learners, recent or RecentContacts(), **more)


def chosen(one, calls):
    return [(x.learner, x.kind) for x in select([one], Capacities({YEAR.course: calls}))]


def test_calls_go_to_those_most_at_risk_who_are_within_reach_and_not_resting():
    risks = {"gone": 0.99, "long gone": 0.99, "called": 0.9, "a": 0.8, "b": 0.7, "missed": 0.3}
    idle = {"gone": 21, "long gone": 50, "a": 20, "missed": 30}
    recent = RecentContacts({"called"}, {"missed": None})
    one = pool(risks, idle=idle, recent=recent, gone_before={"long gone"})
    assert chosen(one, 2) == [("missed", "unanswered"), ("a", "at_risk"), ("gone", "gone")]


def test_nobody_new_is_taken_for_gone_while_the_activity_feed_is_in_doubt():
    gap = Alert(5, "data_gap", "activity", "firing", "")
    idle = {"old": 40, "new": 25}
    one = pool({"old": 0.9, "new": 0.8}, idle=idle, gone_before={"old"}, firing=[gap])
    assert chosen(one, 2) == [("new", "at_risk")]


def test_a_listed_learner_gives_way_only_to_one_at_clearly_greater_risk():
    listed = {"listed": Call(YEAR, "listed", "at_risk", None)}
    assert chosen(pool({"listed": 0.6, "new": 0.7}, listed=listed), 1)[0][0] == "listed"
    assert chosen(pool({"listed": 0.6, "new": 0.8}, listed=listed), 1)[0][0] == "new"


def test_a_call_goes_to_whoever_last_tried_then_to_the_closest_and_least_busy():
    one = pool(
        {name: 0.9 - n / 100 for n, name in enumerate("abcde")},
        recent=RecentContacts(set(), {"a": "y"}),
        callers=lambda learner: [["x", "y"], ["head"]],
    )
    calls = select([one], Capacities({}, {"x": 2, "y": 2}))
    assert [call.caller for call in calls] == ["y", "x", "x", "y", "head"]


@pytest.mark.parametrize(
    ("learners", "course", "tutor", "expected"),
    [
        (40, None, None, 3),
        (1000, None, None, TUTOR_DEFAULT),
        (40, 30, None, 30),
        (40, None, 20, 20),
        (40, 30, 20, 20),
        (40, 5, 20, 5),
        (40, None, 0, 0),
    ],
)
def test_a_capacity_that_is_set_replaces_both_defaults(learners, course, tutor, expected):
    one = pool({str(n): 0.5 for n in range(40)}, learners=learners, callers=lambda _: [["t"]])
    stated = [{} if n is None else {key: n} for key, n in [("physics", course), ("t", tutor)]]
    assert len(select([one], Capacities(*stated))) == expected


@pytest.mark.parametrize(
    ("contacts", "expected"),
    [
        ([(4, "reached")], "rests"),
        ([(3, "reached")], "free"),
        ([(9, "reached", None, None, False)], "rests"),
        ([(9, "not_needed")], "rests"),
        ([(9, "not_needed", None, None, False)], "free"),
        ([(9, "no_answer")], "again"),
        ([(10, "no_answer")], "rests"),
        ([(8, "no_answer"), (9, "no_answer"), (9, "no_answer")], "again"),
        ([(7, "no_answer"), (8, "no_answer"), (9, "no_answer")], "rests"),
        ([(8, "no_answer"), (9, "reached", None, None, False)], "rests"),
        ([(6, "reached"), (9, "no_answer")], "again"),
        ([(7, "no_answer", "t", 9)], "rests"),
        ([(7, "no_answer", "t", 8)], "again"),
        ([(1, "reached", "t", 12)], "rests"),
    ],
)
def test_what_earlier_contacts_mean_in_week_ten(contacts, expected):
    recent = RecentContacts.of([Contact("ada", *each) for each in contacts], 10)
    assert ("rests" if recent.resting else "again" if recent.unanswered else "free") == expected


LEARNERS = st.dictionaries(st.sampled_from("abcdefghij"), st.floats(0.2, 1))


@settings(max_examples=60)
@given(LEARNERS, LEARNERS, st.lists(st.integers(0, 5), min_size=4, max_size=4))
def test_nobody_is_listed_twice_no_capacity_is_passed_and_a_second_draw_changes_nothing(a, b, n):
    years, tutors = (YEAR, YearId("art", "2026")), ([["x", "y"]], [["y"]])
    limits = dict(zip(["physics", "art", "x", "y"], n, strict=True))

    def draw(before):
        pools = [
            pool(
                risks,
                year,
                idle={"a": 30},
                callers=lambda _, own=own: own,
                listed={call.learner: call for call in before if call.year == year},
            )
            for risks, year, own in zip((a, b), years, tutors, strict=True)
        ]
        return select(pools, Capacities(limits, limits))

    calls = draw([])
    used = Counter(key for x in calls if x.kind != "gone" for key in (x.year.course, x.caller))
    assert all(count <= limits[key] for key, count in used.items())
    assert len({call.learner for call in calls}) == len(calls)
    assert set(draw(calls)) == set(calls)


def test_no_shows_take_no_capacity_and_are_not_listed_while_the_activity_feed_is_in_doubt():
    risks, gap = {"new": 0.9, "late": 0.8, "a": 0.5}, Alert(2, "data_gap", "activity", "firing", "")
    apart = [("new", "no_show"), ("late", "no_show")]
    for firing, expected in (([], apart), ([gap], [])):
        one = pool(risks, idle=dict.fromkeys(("new", "late"), float("nan")), firing=firing)
        assert chosen(one, 1) == [("a", "at_risk"), *expected]
