"""How good predictions and trust figures are on closed years: quality.py SOURCE YEAR..."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from consumers.files import sources
from jobs.replay.run import Replay, replay
from trustcast.results import Realised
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


def main(source: str, *labels: str) -> None:
    years = InMemoryYears(sources.read([Path(source)], need_ids=False))
    for label in labels:
        figures = {}
        for name in (each for each in years if each.year == label):
            done = replay({n: years[n] for n in years if n.course == name.course}, name)
            if done.realised:
                figures[name.course] = predictions(done, done.realised) | trust(done, done.realised)
        table = pd.DataFrame(figures)
        print(label, table.assign(mean=table.mean(axis=1)).round(4), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
