"""Nothing small can be had by subtracting strata, outcomes of calls, courses and programs."""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pandas as pd

from tests.support.subtraction import determined
from trustcast import suppression
from trustcast.events.batch import YearId
from trustcast.programs import calls, records, strata
from trustcast.programs.course_tallies import CourseTallies
from trustcast.programs.options import ProgramOptions
from trustcast.programs.records import LIVE, SUBJECTS, WIDTH, Records
from trustcast.programs.table import trust_table
from trustcast.programs.timeline import Timeline
from trustcast.results.contacts import CALL_OUTCOMES
from trustcast.trust.weekly_predictions import WeeklyPredictions, keys
from trustcast.trust.weekly_tallies import Beliefs, WeeklyTallies


def random_programs(rng, courses):
    return rng.random((4, courses)) < [[1], [0.8], [0.6], [0.4]]


def small_counts(cells, equations, margins):
    """The sums of one margin over one, two or all courses that are given away and under ten."""
    eye = np.eye(len(cells))
    sets = [*eye, *(a + b for a, b in combinations(eye, 2)), eye.sum(axis=0)]
    sums = np.array([np.kron(courses, margin) for courses, margin in product(sets, margins)])
    values = (sums @ cells.ravel())[determined(equations, sums)].round(6)
    return values[(values > 0) & (values < 10)].tolist()


def test_no_small_count_of_calls_can_be_had_from_courses_and_programs():
    rng, seen = np.random.default_rng(0), Counter()
    margins = dict(zip(CALL_OUTCOMES, np.eye(4), strict=True)) | {"listed": np.ones(4)}
    for _ in range(150):
        cells = rng.integers(0, rng.choice([4, 12, 40]), (rng.integers(2, 8), 4))
        cells = cells * (rng.random(cells.shape) < 0.8)
        membership = random_programs(rng, len(cells))
        courses = [{"earlier": row} for row in cells.tolist()]
        found = {}
        for withhold in (True, False):
            rows = [calls.of_course(each) for each in courses]
            rows += calls.of_programs(membership, courses, withhold=withhold)
            equations = [
                np.kron(own, margin)
                for own, shown in zip([*np.eye(len(cells)), *membership], rows, strict=True)
                for row, (name, margin) in product(shown, margins.items())
                if getattr(row, name) is not None
            ]
            secrets = [*margins.values(), 1 - margins["reached"]]
            found[withhold] = small_counts(cells, equations, secrets)
            if withhold and rows[len(cells)][0].reached is not None:
                assert rows[len(cells)][0].reached == cells[:, 0].sum()
                seen["useful"] += any(row.reached is None for (row,) in rows[: len(cells)])
        assert found[True] == []
        seen["leaks without the rule"] += bool(found[False])
    assert seen["useful"] > 30 and seen["leaks without the rule"] > 30


def random_course(rng, number):
    """One live week. Its cells are by stratum, then by not passing, then by being flagged."""
    size = rng.integers(10, rng.choice([30, 80, 300]))
    risk = pd.Series(rng.beta(0.8, 1.2, size), [f"s{each}" for each in range(size)])
    contacted = rng.random(size) < rng.choice([0, 0.1, 0.5, 1], p=[0.2, 0.3, 0.4, 0.1])
    both, flagged = np.column_stack([1 - risk, risk]), (risk >= 0.5).to_numpy()
    predictions = WeeklyPredictions(pd.Index(keys(risk.index)), both, flagged.astype(int))
    tallies = WeeklyTallies.of([predictions], Beliefs(keys(risk.index), both))
    members, predicted = (tallies.tally.confusion.sum(axis=axis) for axis in (2, 1))
    few, few_flagged = map(suppression.withheld_parts, (members, predicted))
    count, right = records.hidden(members, few), records.hidden(members, few | few_flagged)
    hidden = (count, records.hidden(predicted, few_flagged), count, right, np.full(1, np.nan))
    merged = records.regrouped(tallies, records.merging(2))
    values = np.full((2, len(SUBJECTS), 3, WIDTH), np.nan)
    values[1, :2, LIVE] = Records.of(merged, np.full(1, 0.2), hidden).values
    course = CourseTallies(YearId(f"c{number}", "y"), 100, 1, values, *np.zeros((3, 2)))
    sums = strata.tally(course, {1: risk[contacted].to_dict()}, {}) * int(contacted.any())
    cells = [
        both[(contacted == stratum) & (flagged == flag), truth].sum()
        for stratum, truth, flag in product((True, False), (0, 1), (False, True))
    ]
    return course, sums, cells, (~few.any(), ~few_flagged.any())


def test_no_small_count_of_the_contacted_or_the_others_can_be_had_by_subtraction():
    rng, seen = np.random.default_rng(0), Counter()
    pool = [random_course(rng, number) for number in range(10, 50)]
    every, not_pass, flagged = np.ones(4), np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
    weights = {"contacted": [1, 0], "others": [0, 1], "whole": [1, 1]}
    margins = (every, not_pass, every - not_pass, flagged, every - flagged)
    secrets = [np.kron(each, margin) for each, margin in product(weights.values(), margins)]
    for _ in range(60):
        chosen = sorted(rng.choice(len(pool), rng.integers(2, 8), replace=False))
        courses, sums, cells, shown = zip(*(pool[each] for each in chosen), strict=True)
        names = np.array([course.name.course for course in courses])
        membership = random_programs(rng, len(courses))
        membership = membership[membership.any(axis=1)]
        programs = {f"p{k}": ProgramOptions(courses=names[x]) for k, x in enumerate(membership)}
        timeline, eye = Timeline(courses, programs), np.eye(len(courses))
        wholes = list(trust_table(timeline).query("scope == 'not_pass'").itertuples())
        public = [(own, "whole", True, *flags) for own, flags in zip(eye, shown, strict=True)]
        public += [
            (own, "whole", True, not row.count_withheld, not row.predicted_withheld)
            for own, row in zip(membership, wholes, strict=True)
        ]
        found = {}
        for withhold in (True, False):
            rows = [list(strata.of_course(each)) for each in sums]
            rows += strata.of_programs(timeline, sums, wholes, withhold=withhold)
            given = [
                (own, x.stratum, *(y is not None for y in (x.learners, x.expected, x.precision)))
                for own, pair in zip([*eye, *membership], rows, strict=True)
                for x in pair
            ]
            # That a course has contacted nobody is no secret.
            given += [
                (own, "contacted", 1, 1, 1) for own, x in zip(eye, sums, strict=True) if not x
            ]
            equations = [
                np.kron(own, np.kron(weights[stratum], margin))
                for own, stratum, *flags in (*public, *given)
                for margin, is_shown in zip((every, not_pass, flagged), flags, strict=True)
                if is_shown
            ]
            found[withhold] = small_counts(np.array(cells), equations, secrets)
            school = rows[len(courses)]
            if withhold and school and school[0].n is not None:
                totals = np.sum(cells, axis=0).reshape(2, 4) @ not_pass
                assert np.allclose([row.n for row in school], totals)
                seen["useful"] += any(x and x[0].n is None for x in rows[: len(courses)])
        assert found[True] == []
        seen["leaks without the rule"] += bool(found[False])
    assert seen["useful"] > 3 and seen["leaks without the rule"] > 10, seen
