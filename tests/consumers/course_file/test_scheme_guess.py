"""What `init` makes of a gradebook's totals."""

import tomllib
import zipfile
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from consumers.course_file import inference, schema
from consumers.course_file.survey import Survey
from consumers.exports.parsed import DateHints
from consumers.files import source_file
from tests.support.platforms import as_csv
from tests.support.reading import read, write

STATED = {"course": "c", "year": "2024", "timezone": "Europe/London"}
SMALL = ["NATURAL", "NATWEIGHT", "NESTED", "SIMPLE", "DROPLOW", "DEFAULTS", "MIXED", "QUIZ"]


def init(paths, **stated):
    survey = Survey(source_file.listed(paths, None), DateHints(), None)
    return inference.infer(survey, STATED | stated, date(2026, 1, 1))


def init_simulated(folder, columns, *, percent=True, decimals=2):
    """`columns` gives each heading its maximum and its fractions."""
    ways = ("Real", "Percentage")[: 1 + percent]
    rows = [["First name", "Last name", "ID number"]]
    rows[0] += [f"{name} ({way})" for name in columns for way in ways]
    for who in range(len(columns["Course total"][1])):
        cells = []
        for out_of, fractions in columns.values():
            shown = (
                np.broadcast_to(out_of, len(fractions))[who] * fractions[who],
                100 * fractions[who],
            )
            spelt = f"{shown[0]:.{decimals}f}", f"{shown[1]:.{decimals}f} %"
            cells += (["-", "-"] if np.isnan(shown[0]) else spelt)[: len(ways)]
        rows.append(["Learner", f"L{who}", who, *cells])
    draft = init([write(folder / "g.csv", as_csv(rows))], start=date(2024, 9, 2), weeks=9)
    return schema.parse(draft.text(), "draft"), draft.to_do.get("weights") or draft.to_do["weight"]


def simulated_marks(learners, items, seed=0, missing=0.12):
    rng = np.random.default_rng(seed)
    marks = rng.integers(3, 21, (learners, items)) / 20
    return np.where(rng.random(marks.shape) < missing, np.nan, marks)


def flat(marks, total, out_of=20):
    return {f"Task {n}": (out_of, each) for n, each in enumerate(marks.T)} | {
        "Course total": (100, total)
    }


def mean(marks, weights, exclude_empty=False):
    counted = np.asarray(weights) * (~np.isnan(marks) if exclude_empty else np.ones(marks.shape))
    empty = np.isnan(marks).all(axis=1) | ~counted.any(axis=1)
    return (np.nan_to_num(marks) * counted).sum(axis=1) / np.where(
        empty, np.nan, counted.sum(axis=1)
    )


@pytest.mark.parametrize(
    ("course", "form"),
    [(c, form) for c in SMALL for form in ("default", "real-percentage")]
    + [("MIXED", "xlsx"), ("AAA-2014J", "default")],
)
def test_real_exports_give_moodle_s_totals_with_no_edit(shared, tmp_path, course, form):
    folder = shared / "moodle/exports" / course
    if course not in SMALL:
        with zipfile.ZipFile(f"{folder}.zip") as archive:
            archive.extractall(tmp_path)
        folder = tmp_path / course
    exports = [folder / form, *folder.glob("*.csv")]
    found = read(write(tmp_path / "c.toml", init(exports).text()), *exports)

    truth = pd.read_csv(shared / "moodle/totals.csv", dtype={"idnumber": str}, index_col="idnumber")
    truth = truth[truth.shortname == course]
    listed = truth[(truth.status == "active") | (form != "default")]
    percent = listed.percent_missing_as_zero.fillna(listed.percent).fillna(0)
    final = found.year.final()
    by_marks = replace(final, outcome=final.outcome * np.nan)
    gaps = [
        (pd.Series(5 * f.average, f.learners)[listed.index] - percent).abs()
        for f in (final, by_marks)
    ]
    assert gaps[0].max() < 0.01
    assert list(listed.index[gaps[1] > 0.01]) == ["9000151", "9000152"] * (course == "MIXED")
    assert (len(final.learners), found.refused) == (25 if course in SMALL else 365, {})


@pytest.mark.parametrize("percent", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_a_scheme_that_is_worked_out_gives_other_learners_totals_too(tmp_path, seed, percent):
    marks, exclude_empty = simulated_marks(80, 9, seed), bool(seed % 2)
    weights = np.random.default_rng(seed).integers(1, 9, 6)
    lowest = np.argmin(np.nan_to_num(marks[:, :4], nan=2 if exclude_empty else 0), axis=1)
    quizzes = mean(marks[:, :4], np.arange(4) != lowest[:, None], exclude_empty)
    labs = mean(marks[:, 4:7], weights[:3], exclude_empty)
    exam = mean(np.c_[quizzes, labs, marks[:, 7:]], [*weights[3:], 7], exclude_empty)
    columns = [(f"Task {n}", 20, each) for n, each in enumerate(marks.T)]
    columns[7:7], columns[4:4] = [("Labs total", 100, labs)], [("Quizzes total", 100, quizzes)]
    columns += [("Course total", 100, exam)]
    columns = columns[::-1] if seed > 1 else columns  # with each total before its parts

    seen = {name: (out_of, fractions[:30]) for name, out_of, fractions in columns}
    course_file, (mark, _) = init_simulated(tmp_path, seen, percent=percent)

    order = [int(each.name[-1]) for each in course_file.assessments]
    assert mark == "FITS"
    assert course_file.scheme.total(marks[:, order]) == pytest.approx(exam, abs=5e-4, nan_ok=True)


def test_moodle_s_default_sum_of_points_is_followed_through_categories(tmp_path):
    marks, maxima = simulated_marks(25, 5), np.array([20, 40, 20, 100, 60])

    def summed(part):
        return ~np.isnan(marks[:, part]) @ maxima[part], mean(marks[:, part], maxima[part], True)

    tasks = [(f"Task {n}", (maxima[n], marks[:, n])) for n in range(5)]
    columns = [*tasks[:3], ("Labs total", summed(slice(3))), *tasks[3:]]
    course_file, verdict = init_simulated(
        tmp_path, dict(columns) | {"Course total": summed(slice(5))}
    )
    assert verdict[0] == "FITS"
    assert [(c.name, c.aggregation) for c in course_file.categories] == [("Labs", "natural")]


def test_a_scale_in_a_sum_of_points_counts_by_its_position(tmp_path):
    marks, words = simulated_marks(20, 1, missing=0)[:, 0] * 20, ["Poor", "Fair", "Good", "Fine"]
    rows = [["First name", "Last name", "Essay (Real)", "Talk (Real)", "Course total (Real)"]]
    rows += [["A", f"L{n}", m, words[n % 4], m + n % 4 + 1] for n, m in enumerate(marks)]
    values = tomllib.loads(init([write(tmp_path / "g.csv", as_csv(rows))]).text())
    assert values["letters"] == {"Poor": 25, "Fair": 50, "Good": 75, "Fine": 100}
    assert [each["weight"] for each in values["assessments"]] == [20, 4]


def test_a_total_that_stops_at_its_maximum_shows_extra_credit(tmp_path):
    marks = np.r_[simulated_marks(20, 3), [[1, 0.95, 0.8]]]
    columns = flat(marks, np.minimum(np.nansum(marks * [50, 50, 10], axis=1) / 100, 1), 50)
    course_file, _ = init_simulated(
        tmp_path, columns | {"Task 2": (10, marks[:, 2])}, percent=False
    )
    assert [each.extra_credit for each in course_file.assessments] == [False, False, True]


def test_a_category_is_found_among_many_other_items(tmp_path):
    marks = simulated_marks(40, 20)
    labs = mean(marks[:, 11:], range(1, 10))
    columns = flat(marks, mean(np.c_[marks[:, :11], labs], [1] * 11 + [9]))
    columns = columns | {"Labs total": (100, labs)}
    columns["Course total"] = columns.pop("Course total")
    course_file, (mark, _) = init_simulated(tmp_path, columns)
    assert (mark, [a.category for a in course_file.assessments]) == (
        "FITS",
        [None] * 11 + ["Labs"] * 9,
    )


def test_few_learners_and_many_items_give_no_weights(tmp_path):
    marks = simulated_marks(10, 12)
    course_file, (mark, why) = init_simulated(tmp_path, flat(marks, mean(marks, range(1, 13))))
    assert (mark, {each.weight for each in course_file.assessments}) == ("CHECK", {20})
    assert "10 learners' totals are too few to work out 12 weights" in why


def test_totals_that_no_weights_give_are_said_not_to_fit(tmp_path):
    marks = simulated_marks(30, 4, missing=0)
    total = np.sqrt(marks[:, :2].mean(axis=1) * marks[:, 2:].mean(axis=1))
    _, (mark, why) = init_simulated(tmp_path, flat(marks, total))
    gaps = 100 * np.abs(total - marks.mean(axis=1))
    assert (mark, why[:32]) == ("CHECK", "no weights fit the course totals")
    assert "of 30 learners (rows " in why
    assert f"by up to {gaps.max():.1f} points in 100" in why


def test_two_items_with_the_same_marks_leave_their_weights_open(tmp_path):
    marks = simulated_marks(30, 3)[:, [0, 0, 1, 2]]
    _, (mark, why) = init_simulated(tmp_path, flat(marks, mean(marks, [1, 2, 3, 9])))
    assert (mark, "Other weights would fit" in why) == ("CHECK", True)


@pytest.mark.parametrize("exclude_empty", [False, True])
def test_a_running_year_shows_the_weights_of_marked_work_only(tmp_path, exclude_empty):
    marks = simulated_marks(30, 4) * [1, 1, 1, np.nan]
    total = mean(marks, [10, 15, 25, 50], exclude_empty)
    course_file, (mark, why) = init_simulated(tmp_path, flat(marks, total))
    weights = np.array([each.weight for each in course_file.assessments])
    assert weights[:3] / weights[0] == pytest.approx([1, 1.5, 2.5], abs=0.01)
    assert (mark, "Nobody has a mark for 'Task 3'" in why) == ("CHECK", True)


def test_grades_that_are_shown_with_no_decimals_still_give_the_weights(tmp_path):
    marks = simulated_marks(60, 3)
    columns = flat(marks, mean(marks, [20, 30, 50]))
    course_file, _ = init_simulated(tmp_path, columns, decimals=0)
    assert [each.weight for each in course_file.assessments] == [20, 30, 50]
