from dataclasses import replace
from datetime import date, timedelta
from functools import cache

import numpy as np
import pandas as pd
import pytest

from jobs.replay.run import replay
from tests.support.program_school import course_events
from tests.support.replaying import years_of
from tests.support.small_school import NOW
from trustcast.programs.course_tallies import CourseTallies, Published, sunday
from trustcast.programs.options import ProgramOptions
from trustcast.programs.pooling import pool
from trustcast.programs.records import SUMS
from trustcast.programs.wording import words
from trustcast.results import TRUST_VALUES
from trustcast.results.risks import RISK_VALUES, RISKS, standing
from trustcast.trust.indices import indices
from trustcast.trust.tally import Tally, one_hot

SCHOOL = {"school": ProgramOptions()}
CLASSES = ["success", "medium_risk", "high_risk"]
CLOSED = 18


@cache
def replayed(seed, classes=(), **how):
    events = [dict(each) for each in course_events(seed, **how)]
    if classes:
        next(each for each in events if each["type"] == "course")["classes"] = dict(classes)
    years = years_of(events)
    return replay(years, max(years), now=NOW)


def tallies(done, days_later=0):
    calendar = done.year.calendar
    calendar = replace(calendar, start=calendar.start + timedelta(days=days_later))
    published = Published.of(done.weeks, done.realised)
    return CourseTallies.of(done.year.name, calendar, done.year.weeks, published)


def pooled(*courses):
    return pool(courses, SCHOOL).trust.set_index(["view", "week", "scope"]).sort_index()


def test_a_program_of_one_course_has_that_courses_figures_in_every_view():
    done = replayed(0, learners=60, week=CLOSED)
    course = tallies(done)
    ours, last = pooled(course), done.weeks[-1].week
    results = [*done.weeks, done.realised]
    tables = {TRUST_VALUES: pd.concat(x.trust for x in results)}
    tables[RISK_VALUES] = standing(x.risks for x in results)
    for columns, table in tables.items():
        theirs = table[(table["view"] != "revised") | (table.as_of_week == last)]
        theirs = theirs.assign(week=[sunday(course.offset + week) for week in theirs.week])
        theirs = theirs.set_index(["view", "week", "scope"])[list(columns)].astype(float)
        assert set(theirs.index.get_level_values("view")) == {"live", "revised", "realised"}
        pd.testing.assert_frame_equal(ours.loc[theirs.index, list(columns)], theirs, atol=1e-6)


def test_a_course_whose_served_model_was_silent_still_counts_for_the_risks():
    first, second = (tallies(replayed(seed, learners=60, week=CLOSED)) for seed in (0, 1))
    silent = replace(second, records=second.records.copy())
    silent.records[5, 0, :, :SUMS] = 0
    found, both, alone = (
        pooled(*courses).loc["live", sunday(first.offset + 5)]
        for courses in ((first, silent), (first, second), (first,))
    )
    pd.testing.assert_frame_equal(found.loc[list(RISKS)], both.loc[list(RISKS)])
    pd.testing.assert_frame_equal(found.loc[CLASSES], alone.loc[CLASSES])


def test_realised_figures_are_those_of_all_the_learners_of_a_calendar_week():
    first, second = (replayed(seed, learners=60, week=CLOSED) for seed in (0, 1))
    rows = pd.concat(
        done.weeks[week - 1].predictions.merge(done.realised.outcomes, on="learner")
        for done, week in ((first, 5), (second, 3))
    )
    truth = one_hot(pd.Index(CLASSES).get_indexer(rows.actual), 3)
    expected = indices(Tally.of(rows[[f"p_{name}" for name in CLASSES]].to_numpy(), truth))
    week = first.year.calendar.start + timedelta(weeks=5, days=-1)
    found = pooled(tallies(first), tallies(second, days_later=14)).loc["realised", week]
    for name, values in expected.items():
        np.testing.assert_allclose(found.loc[["overall", "global", *CLASSES], name], values)
    flagged = rows[rows.risk_not_pass >= 0.5]
    assert found.loc["not_pass", ["n", "precision"]].tolist() == pytest.approx(
        [rows.not_pass.sum(), flagged.not_pass.mean()]
    )


def test_a_course_that_has_yet_to_publish_this_week_counts_with_its_last_one():
    monday, thursday = (replayed(seed, learners=30) for seed in (0, 1))
    found = pooled(tallies(monday), tallies(thursday, days_later=3)).loc["live"]
    counts = found.xs("overall", level="scope").courses
    assert counts.tolist() == [1, *[2] * 8]
    assert counts.index[-1] == date(2026, 11, 22)
    latest = sum(len(done.weeks[-1].predictions) for done in (monday, thursday))
    assert found.learners.iloc[-1] == latest


def test_a_course_counts_only_while_it_runs_and_a_week_is_realised_once_all_have_closed():
    over, running = (
        tallies(replayed(0, learners=60, week=CLOSED)),
        tallies(replayed(1, learners=30)),
    )
    courses = pooled(over, running).xs("overall", level="scope").courses
    alone = running.offset - over.offset
    assert courses["live"].tolist() == [
        1 + (alone < week <= over.weeks) for week in range(1, alone + running.last + 1)
    ]
    assert len(courses["realised"]) == alone < over.weeks


def test_a_stalled_course_is_carried_for_one_week_only():
    stalled, later = (replayed(seed, learners=30) for seed in (0, 1))
    found = pooled(tallies(stalled), tallies(later, days_later=14))
    assert found.loc["live"].xs("overall", level="scope").courses.tolist()[-3:] == [2, 2, 1]


def test_classes_are_pooled_as_best_between_and_worst_whatever_their_names():
    two = replayed(0, (("pass", 10), ("fail", 0)), learners=30)
    four = replayed(1, (("a", 15), ("b", 12), ("c", 8), ("d", 0)), learners=30)
    own = pd.concat(x.weeks[-1].trust.query("view == 'live'") for x in (two, four))
    own = own.set_index("scope")
    found = pooled(tallies(two), tallies(four)).loc["live", date(2026, 11, 15)]
    merged = {"success": ["pass", "a"], "medium_risk": ["b", "c"], "high_risk": ["fail", "d"]}
    for name, parts in merged.items():
        sizes, levels = own.loc[parts].n, own.loc[parts].level
        assert found.n[name] == pytest.approx(sizes.sum())
        assert found.level[name] == pytest.approx(np.average(levels, weights=sizes))
    alone = pooled(tallies(two)).loc["live", date(2026, 11, 15)]
    assert set(alone.index) == {"overall", "global", "success", "high_risk", *RISKS}
    assert alone.level["overall"] == pytest.approx(own.level["overall"].iloc[0])


def copies(course, count):
    return [replace(course, name=course.name._replace(course=str(n))) for n in range(count)]


def test_intervals_narrow_with_more_courses_but_keep_the_error_that_they_share():
    course = tallies(replayed(0, learners=30))
    widths = []
    for count in (1, 30, 300):
        row = pooled(*copies(course, count)).loc["live", date(2026, 10, 18), "not_pass"]
        widths.append((row.n_high - row.n_low) / row.n)
    assert widths[0] > widths[1] > widths[2] > 0.8 * widths[1]


def drops(fault, **how):
    courses = [tallies(replayed(seed, fault=fault, **how)) for seed in range(12)]
    assert not any(course.alerting.any() for course in courses)
    return pool(courses, SCHOOL).programs["school"].drops


def test_a_fault_that_no_course_can_show_is_one_drop_and_a_healthy_school_has_none():
    assert drops(None) == []
    (drop,) = drops("wrong_scale")
    assert (drop.firing, drop.direction) == (True, "worse")
    assert drop.judged_week < drop.since


def test_a_drop_is_never_resolved_by_time_and_ends_with_its_courses():
    (drop,) = drops("wrong_scale", week=CLOSED)
    assert drop.outcome == "year_ended"


def test_a_drop_resolves_once_the_data_agree_with_what_was_said():
    def mended(course):
        levels, weeks = course.levels.copy(), np.arange(course.last + 1)
        levels[-1] = levels[weeks, weeks]
        return replace(course, levels=levels)

    courses = [mended(tallies(replayed(seed, fault="wrong_scale"))) for seed in range(12)]
    (drop,) = pool(courses, SCHOOL).programs["school"].drops
    assert (drop.outcome, drop.until) == ("recovered", date(2026, 11, 15))
    assert "is back" in words(drop, "en").title
    assert "est rétablie" in words(drop, "fr").title


def test_a_program_with_no_course_has_no_figures():
    found = pool([tallies(replayed(0, learners=30))], {"arts": ProgramOptions(courses=("art*",))})
    assert (found.programs["arts"].week, found.programs["arts"].courses) == (None, [])
    assert found.trust.empty
    assert pool([], SCHOOL).trust.empty
