"""Models in order of their realised figures. Live ones rest on our beliefs, and so favour ours."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from trustcast.results.models import ModelRun

LEAST_COVERAGE = 0.9


class Ranked(NamedTuple):
    model: str
    weeks: int
    accuracy: float  # the mean over those weeks


def ranking(runs: Mapping[int, Mapping[str, ModelRun]], trust: pd.DataFrame) -> list[Ranked]:
    """The models that predict the course's classes, the most accurate first.

    They are compared on the weeks in which each predicted nearly everyone. One that never did is
    left out, and a lone model is not ranked.
    """
    comparable = [
        (model, week)
        for week, models in runs.items()
        for model, run in models.items()
        if run.truth == "classes" and (run.coverage or 0) >= LEAST_COVERAGE
    ]
    rows = trust[(trust["view"] == "realised") & (trust.scope == "overall")]
    accuracy = rows.set_index(["model", "week"]).accuracy
    table = accuracy[accuracy.index.isin(comparable)].dropna().unstack("model").dropna()
    if table.empty or len(table.columns) == 1:
        return []
    means = table.mean().sort_values(ascending=False, kind="stable")
    return [Ranked(str(model), len(table), float(mean)) for model, mean in means.items()]
