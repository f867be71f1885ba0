"""Models in order of their realised figures. Live ones rest on our beliefs, and so favour ours."""

from collections.abc import Sequence
from typing import NamedTuple

from trustcast.outside.views import last_runs
from trustcast.results import Realised, WeeklyResult

SAME_LEARNERS = 0.9  # a week is compared if each model predicted this share of its learners


class Ranked(NamedTuple):
    """Means over the weeks in which all the models predicted nearly everyone."""

    model: str
    weeks: int
    accuracy: float
    global_level: float


def ranking(weeks: Sequence[WeeklyResult], closed: Realised) -> list[Ranked]:
    """The models that predict the course's classes, the most accurate first.

    One that never predicted nearly everyone is left out.
    """
    realised, runs = closed.model_trust, last_runs(weeks)
    by_classes = [name for name, run in runs.items() if run.truth == "classes"]
    rows = realised[realised.model.isin(by_classes)]
    overall = rows[rows.scope == "overall"]
    whole = overall[overall.n >= SAME_LEARNERS * overall.groupby("week").n.transform("max")]
    shared = whole[whole.groupby("week").model.transform("size") == whole.model.nunique()]
    levels = rows[rows.scope == "global"].set_index(["model", "week"]).level
    shared = shared.join(levels.rename("global_level"), on=["model", "week"])
    ranked = [
        Ranked(str(model), len(own), float(own.accuracy.mean()), float(own.global_level.mean()))
        for model, own in shared.groupby("model")
    ]
    return sorted(ranked, key=lambda each: -each.accuracy)
