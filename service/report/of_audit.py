"""Anyone's predictions, as the subject of a report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from service.presentation import wording
from service.report.subject import Subject, view
from trustcast.course.grading import Grading
from trustcast.errors import InputError
from trustcast.evaluation import table
from trustcast.evaluation.checks import COMPARED, column_name, labels
from trustcast.evaluation.predictions import Predictions

_RISK_NAMES = ("high_risk", "at_risk", "fail")


def subject(
    frame: pd.DataFrame,
    predictions: Predictions,
    title: str,
    at_risk: str | None,
    by: Sequence[str],
) -> Subject:
    sets = _sets(frame.rename(columns=column_name), predictions, by)
    known, notices = predictions.known, []
    if not known.any():
        notices.append(table.ASSUMPTION)
    elif not known.all():
        notices.append(f"{(~known).sum():,} predictions have no true class, and are left out.")
        predictions = predictions[known]
    if set(predictions.classes) == set(usual := Grading.usual().classes):
        predictions = predictions.ordered(usual)
    weeks = ["week"] if "week" in predictions.keys else []

    def pooled(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(week=rows.week.fillna(predictions.weeks[0]).astype(int))

    facts = {
        "Classes": f"{wording.listing(map(wording.class_name, predictions.classes))}.",
        "Estimates": table.ASSUMPTION,
    }
    if pools := [
        x for x in predictions.keys.columns if x != "week" and predictions.keys[x].nunique() > 1
    ]:
        notices.append(f"Each figure pools every {wording.listing(pools)} of the file.")
    return Subject(
        title=title,
        who="the model",
        predictions=predictions,
        live=view(pooled(table.live(predictions, weeks)), predictions),
        realised=view(pooled(table.realised(predictions, weeks)), predictions)
        if known.any()
        else None,
        risk_class=_risk_class(predictions.classes, at_risk),
        notices=notices,
        facts=facts,
        sets=sets,
    )


def _risk_class(classes: Sequence[str], asked: str | None) -> str | None:
    if asked is None:
        return next(
            (name for name in classes if name.lower().replace(" ", "_") in _RISK_NAMES), None
        )
    if asked not in classes:
        raise InputError(
            f"The class at risk must be {wording.listing(classes, 'or')}, not {asked!r}"
        )
    return asked


def _sets(
    frame: pd.DataFrame, predictions: Predictions, by: Sequence[str]
) -> dict[str, pd.Categorical]:
    """A learner is in the set that their last row gives."""
    asked = [column_name(name) for name in by]
    if missing := [name for name in asked if name not in frame]:
        raise InputError(f"There is no column `{missing[0]}` to compare learners by")
    last = np.zeros(predictions.learner.max() + 1, int)
    last[predictions.learner] = np.arange(len(predictions))
    names = [name for name in (*COMPARED, *asked) if name in frame]
    return {name: labels(frame[[name]].iloc[last, 0]) for name in names}
