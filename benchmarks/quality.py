"""How good predictions and trust figures are on closed years, with all or little of their past."""

import argparse
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from consumers.files import sources
from jobs.replay.run import Replay, replay
from jobs.simulator.years import school
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.results import Realised
from trustcast.state import CourseYear
from trustcast.state.in_memory import InMemoryYears

LAST_WEEK = 35
REVISED_AFTER = 8


def predictions(done: Replay, realised: Realised) -> dict[str, float]:
    rows = pd.concat(week.predictions.assign(week=week.week) for week in done.weeks)
    rows = rows[rows.week <= LAST_WEEK].merge(realised.outcomes, on="learner")
    classes = np.array(done.year.grading.classes)
    errors = rows[[f"p_{name}" for name in classes]] - (rows.actual.to_numpy()[:, None] == classes)
    sets = zip(rows.actual, rows.could_be.str.split("|"), strict=True)
    return {
        "brier": (errors**2).sum(axis=1).groupby(rows.week).mean().mean(),
        "accuracy": (rows.predicted == rows.actual).groupby(rows.week).mean().mean(),
        "grade error": (rows.grade - rows.average).abs().mean(),
        "sets hold": float(np.mean([actual in could_be for actual, could_be in sets])),
        "grades hold": rows.average.round(9).between(rows.grade_low, rows.grade_high).mean(),
    }


def trust(done: Replay, realised: Realised) -> dict[str, float]:
    keys, said = ["week", "scope"], pd.concat(week.trust for week in done.weeks)
    truth = realised.trust[realised.trust.scope.isin(done.year.grading.classes)]
    truth = truth[truth.week <= LAST_WEEK].set_index(keys)
    said = said[said.as_of_week <= LAST_WEEK]
    live, later = (
        said[said.as_of_week == said.week + lag].set_index(keys).reindex(truth.index)
        for lag in (0, REVISED_AFTER)
    )
    return {
        "live accuracy error": (live.accuracy - truth.accuracy).abs().mean(),
        "live level error": (live.level - truth.level).abs().mean(),
        "revised level error": (later.level - truth.level).abs().mean(),
        "coverage": truth.level.between(live.level_low - 1e-9, live.level_high + 1e-9).mean(),
        "width": (live.level_high - live.level_low).mean(),
    }


def _known(
    years: Mapping[YearId, CourseYear], name: YearId, history: str
) -> dict[YearId, CourseYear]:
    """The year, and those that it may learn from."""
    own = [each for each in years if each.course == name.course]
    lent = {"own": own, "none": [], "borrowed": [each for each in years if each not in own]}
    return {each: years[each] for each in [name, *lent[history]]}


def on_real_years(source: Path, labels: list[str], starters: Path, history: str) -> None:
    def options(course: str) -> CourseOptions:
        return CourseOptions(starter=starters / f"{course}.json")

    years = InMemoryYears(sources.read([source], need_ids=False), options)
    for label in labels:
        figures = {}
        for name in (each for each in years if each.year == label):
            done = replay(_known(years, name, history), name)
            if done.realised:
                figures[name.course] = predictions(done, done.realised) | trust(done, done.realised)
        _show(label, figures)


def where_few_fail() -> None:
    """Simulated courses of 300 learners and 20 weeks, each with no history at all."""
    batches = school(
        courses=6, learners=300, weeks=20, week=40, past_years=0, fault=None, advantage=1.5
    )
    years, figures = InMemoryYears(batches), {}
    for name in years:
        done = replay({name: years[name]}, name)
        assert done.realised
        figures[name.course] = predictions(done, done.realised) | trust(done, done.realised)
        figures[name.course]["ended at high risk"] = done.realised.outcomes.actual.eq(
            "high_risk"
        ).mean()
        for week in (1, 5, 10):
            expected = done.weeks[week - 1].predictions.p_high_risk.mean()
            figures[name.course][f"expected in week {week}"] = expected
    _show("simulated", figures)


def _show(title: str, figures: Mapping[str, Mapping[str, float]]) -> None:
    table = pd.DataFrame(figures)
    print(title, table.assign(mean=table.mean(axis=1)).round(4).to_string(), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("few-fail", help=where_few_fail.__doc__)
    real = commands.add_parser("real")
    real.add_argument("source", type=Path)
    real.add_argument("starters", type=Path, help="from `python -m jobs.starter --each`")
    real.add_argument("years", nargs="+")
    real.add_argument("--history", choices=["own", "none", "borrowed"], default="own")
    asked = parser.parse_args()
    if asked.command == "real":
        on_real_years(asked.source, asked.years, asked.starters, asked.history)
    else:
        where_few_fail()


if __name__ == "__main__":
    main()
