import random
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.events import NAME, at, batch_of, event, mark, plan, year_of
from tests.support.facts import facts_of
from tests.support.gradebooks import Reference, id_of, random_scheme
from trustcast.alerts.feed_history import FeedHistory
from trustcast.alerts.marks import late_marks
from trustcast.course.options import CourseOptions
from trustcast.events.check import check_each
from trustcast.features.extractor import FeatureExtractor
from trustcast.features.inputs import InputEncoder
from trustcast.features.table import earned, open_share
from trustcast.state.in_memory import InMemoryYears
from trustcast.state.unused import unused

DEFAULTS = event("category", category="course", aggregation="natural", exclude_empty=True)


def points(*more):
    """Moodle's defaults, with t1 out of 20 and t2 out of 60."""
    work = [
        event("assessment", 0, assessment=name, out_of=out_of, due_day=due)
        for name, out_of, due in [("t1", 20, 20), ("t2", 60, 60)]
    ]
    return [*plan(), DEFAULTS, *work, *more]


def homework(*scores, **category):
    """Ada's marks on five pieces that make half the grade, beside t2."""
    events = [*plan(), event("assessment", 0, assessment="t1", cancelled=True)]
    rule = {"aggregation": "mean", "drop_lowest": 1} | category
    events.append(event("category", category="home", title="Homework", **rule))
    events += [event("assessment", assessment=f"h{n}", category="home") for n in range(5)]
    return events + [mark(5, score, assessment=f"h{n}") for n, score in enumerate(scores)]


def test_work_never_done_is_zero_where_empty_marks_are_left_out_unless_the_setting_says_so():
    waiting = event("submission", 50, learner="cy", assessment="t2")
    events = points(event("enrolment", learner="cy"), waiting, mark(61, 10, "bob", "t2"))
    events += [mark(21, 16, who) for who in ("ada", "bob", "cy")]
    assert year_of(events).final().average == pytest.approx([4, 11.5, 16])
    following = InMemoryYears([batch_of(events)], lambda _: CourseOptions(missing_work="gradebook"))
    assert following[NAME].final().average == pytest.approx([16, 11.5, 16])
    assert year_of(events).final().gradebook_total == pytest.approx([0.8, 0.575, 0.8])


def test_work_and_categories_with_no_mark_are_left_out_only_once_the_year_ends():
    events = [*homework(), event("category", category="empty"), mark(61, 12, assessment="t2")]
    year = year_of(events)
    assert (year.as_of_week(9).average[0], year.final().average[0]) == pytest.approx((6, 12))
    assert facts_of(events, 65).unannounced == pytest.approx(1 / 3)
    closed = facts_of(events, 99, closed=True)
    assert [(item.state, item.share) for item in closed.work[:2]] == [
        ("marked", 1),
        ("left_out", 0),
    ]
    assert (closed.final_grade, closed.unannounced) == (pytest.approx(12), 0)


def test_an_override_stands_against_later_marks_until_it_is_lifted():
    events = [*plan(), mark(5, 10), mark(8, 18, override=True), mark(15, 12)]
    events.append(mark(22, None, override=True, cancelled=True))
    year = year_of(events)
    assert [year.as_of_week(week).mark[0, 0] for week in (1, 2, 3, 4)] == [0.5, 0.9, 0.9, 0.6]


def test_a_stated_total_of_a_category_or_the_course_wins_until_it_is_cancelled():
    def total(day, category, score, **fields):
        return event(
            "mark", day, learner="ada", category=category, score=score, out_of=10, **fields
        )

    events = [*homework(4, 4), mark(6, 10, assessment="t2"), total(8, "home", 9)]
    events += [total(15, "course", 3), total(22, "course", None, cancelled=True)]
    year = year_of(events)
    assert [year.as_of_week(w).average[0] for w in (1, 2, 3, 4)] == pytest.approx([6, 14, 6, 14])
    assert year.as_of_week(3).outcome[0] == 6 and unused(year) == []
    assert facts_of(events[:-1], 16).final_grade == 6
    assert facts_of(events, 30).stated_totals == [("Homework", 18)]


@pytest.mark.parametrize("category", ["home", "course"])
def test_a_formulas_running_total_is_not_taken_for_the_final_one(category):
    work = [*homework(16, 16), event("category", category=category, formula="=a+b")]
    running = event("mark", 6, learner="ada", category=category, score=1, out_of=10)
    year, plain = year_of([*work, running]), year_of(work)
    for week in (year.as_of_week(2), year.final().rewound(14)):
        assert np.isnan(week.override).all() and np.isnan(week.outcome).all()
    assert year.as_of_week(2).average == pytest.approx(plain.as_of_week(2).average)
    page, expected = facts_of([*work, running], 14), facts_of(work, 14)
    assert (page.final_grade, page.stated_totals, page.earned) == (None, [], expected.earned)
    assert [year.as_of_week(year.weeks).average[0], year.final().average[0]] == [2, 2]


def test_a_learners_own_due_date_comes_before_their_groups_and_follows_a_change_of_group():
    def extension(day, due, **whose):
        return event("extension", day, assessment="t1", due=due and at(due).isoformat(), **whose)

    events = [*plan(), event("enrolment", learner="cy")]
    events += [event("enrolment", 0, learner=who, group="evening") for who in ("ada", "bob")]
    events += [extension(8, 25, group="evening"), extension(8, 23, learner="bob")]
    events += [extension(15, None, learner="bob", cancelled=True)]
    year = year_of([*events, event("enrolment", 22, learner="ada", group="morning")])
    dues = [year.as_of_week(week).due[:, 0].tolist() for week in (1, 2, 3, 4)]
    assert dues == [[20, 20, 20], [25, 23, 20], [25, 25, 20], [20, 25, 20]]
    assert facts_of(events, 22).work[0].state == "to_come"


@pytest.mark.parametrize(
    ("hiding", "first_week"),
    [
        ([mark(6, 8, assessment="h0", hidden_until=at(16).isoformat())], 3),
        ([mark(6, 8, assessment="h0", hidden=True), mark(22, 8, assessment="h0")], 4),
        ([event("assessment", 0, assessment="h0", category="home", hidden=True)], None),
        ([event("category", day, category="home", hidden=day < 9) for day in (0, 9)], 2),
        ([event("category", 0, category="course", hidden=True)], 1),
    ],
)
def test_a_run_reads_a_mark_from_its_release_and_the_final_average_always(hiding, first_week):
    events = [*homework(8, drop_lowest=0), *hiding]
    year = year_of(events)
    for week in range(1, 6):
        released = week >= (first_week or 99)
        for snapshot in (year.as_of_week(week), year.final().rewound(7 * week)):
            assert snapshot.mark[0, 0] == pytest.approx(0.4 if released else np.nan, nan_ok=True)
        own = facts_of(events, 7 * week, own=True)
        assert (own.average, own.count("waiting")) == ((8, 0) if released else (None, 1))
        assert facts_of(events, 7 * week).average == 8
    assert year.final().average[0] == pytest.approx(8)


@pytest.mark.parametrize(
    "derived",
    [
        [event("outcome", 10, learner="ada", average=7, result="fail")],
        [event("mark", 10, learner="ada", category="course", score=7, out_of=20)],
        [event("mark", 10, learner="ada", category="home", score=7, out_of=20)],
        [event("assessment", 0, assessment="t2", weight=1, formula="=h0"), mark(9, 7, "ada", "t2")],
    ],
)
def test_a_total_is_hidden_while_a_mark_behind_it_is(derived):
    events = [*homework(), mark(6, 7, assessment="h0", hidden_until=at(20).isoformat()), *derived]
    week, own = year_of(events).as_of_week(2), facts_of(events, 14, own=True)
    assert all(
        np.isnan(each).all() for each in (week.mark, week.override, week.outcome, week.result)
    )
    assert (own.final_grade, own.average, own.earned, own.stated_totals) == (None, None, 0, [])
    shown, teachers = facts_of(events, 21, own=True), facts_of(events, 14)
    assert (shown.final_grade, shown.earned) == (teachers.final_grade, teachers.earned)
    assert shown.final_grade == 7 or shown.earned >= 3.5


@pytest.mark.parametrize(("marked", "share"), [(True, 1), (False, 0)])
def test_work_with_a_hidden_mark_is_not_taken_for_work_whose_marks_are_late(marked, share):
    events = [*plan(), event("assessment", 0, assessment="t1", weight=1, due_day=20, hidden=True)]
    for who in map(str, range(30)):
        events += [event("enrolment", learner=who), *[mark(22, 12, who)] * marked]
        events.append(event("submission", 19, learner=who, assessment="t1"))
    week = year_of(events).as_of_week(8)
    history, baseline = FeedHistory.of(week, week.active), SimpleNamespace(marking_days=14)
    assert late_marks(history, baseline, 0, 0).observed == share


def test_the_mark_needed_allows_for_the_mark_that_will_be_dropped():
    facts = facts_of(homework(2, 10, 10), 10)
    # With 12.7 on the rest, the 2 goes: ((10 + 10 + 2 × 12.7) / 4 + 12.7) / 2 is just over 12.
    assert [facts.mark_needed(place, 1) for place in (0, 1)] == [12.7, 7.4]
    assert (facts.earned, facts.average, facts.open_share) == pytest.approx((2.75, 10, 0.7))


def test_a_forecast_spans_the_least_and_the_most_that_a_dropped_mark_allows():
    year = year_of([*homework(2, 10, 10, 10), mark(6, 10, assessment="t2")])
    extractor = FeatureExtractor(InputEncoder.fit(year.attributes()), 0)
    features = extractor.extract(year.as_of_week(2), year.attributes())
    least, most = 20 * earned(features)[0], 20 * (earned(features) + open_share(features))[0]
    assert (least, most) == pytest.approx(((8 + 10) / 2, (12.5 + 10) / 2))


def test_extra_credit_is_never_overdue_and_never_needed():
    bonus = event("assessment", assessment="bonus", out_of=8, extra_credit=True, due_day=10)
    events = points(bonus, event("submission", 9, learner="bob", assessment="bonus"))
    events.append(mark(11, 20, "bob", "bonus"))
    ada, bob = (facts_of(events, 15, who) for who in ("ada", "bob"))
    assert (ada.work[0].state, ada.work[0].share) == ("not_taken", pytest.approx(0.1))
    assert (ada.mark_needed(1, 1), bob.mark_needed(1, 1)) == (8, 6)


def test_projections_pages_and_final_averages_agree_with_the_reference_on_random_schemes():
    for seed in range(12):
        rng = random.Random(seed)
        categories, items = random_scheme(rng)
        used = {each["category"] for each in items}
        if any(each["category"] not in used for each in categories):
            items += [{"assessment": f"x{n}", "category": each["category"], "out_of": 10}
                      for n, each in enumerate(categories)]  # fmt: skip
        events = [*plan()[:1], *plan()[3:], *(event("category", **each) for each in categories)]
        events += [event("assessment", **each) for each in items]
        scores = {id_of(each): rng.randint(2, each["out_of"]) for each in items}
        for each in items:
            given = {
                "assessment": id_of(each),
                "score": scores[id_of(each)],
                "out_of": each["out_of"],
            }
            events.append(event("mark", rng.uniform(0, 60), learner="ada", **given))
        year = year_of(events)
        total = Reference(categories, items).total(scores) or 0
        extractor = FeatureExtractor(InputEncoder.fit(year.attributes()), 0)
        for week in (4, 9):
            features = extractor.extract(year.as_of_week(week), year.attributes())
            least, most = earned(features)[0], earned(features)[0] + open_share(features)[0]
            assert 20 * least == pytest.approx(facts_of(events, 7 * week).earned, abs=1e-6), seed
        assert (least, most, year.final().average[0] / 20) == pytest.approx([total] * 3), seed


@pytest.mark.parametrize(
    ("kind", "fields", "reason"),
    [
        ("assessment", {"assessment": "a"}, "`weight` is missing"),
        ("assessment", {"assessment": "a", "out_of": 5, "minimum": 5}, "`minimum` is not under"),
        ("category", {"category": "c", "drop_lowest": 1.5}, "`drop_lowest` is not a whole"),
        ("category", {"category": "c", "hidden_until": "soon"}, "`hidden_until` is not an ISO"),
        ("extension", {"assessment": "a", "due": "2026-10-01"}, "either a `learner` or a `group`"),
        ("extension", {"assessment": "a", "learner": "ada"}, "`due` is missing"),
        ("mark", {"learner": "ada", "score": 1, "out_of": 2}, "`assessment` is missing"),
        ("mark", {"learner": "ada", "assessment": "a", "score": -1, "out_of": 2}, "below 0"),
    ],
)
def test_a_faulty_event_of_a_scheme_is_refused_with_its_reason(kind, fields, reason):
    (refusal,) = check_each([event(kind, **fields)]).refused
    assert reason in refusal.reason
