"""The week's table of predictions, each with how far it can be trusted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray

from trustcast.arrays import Flags, Floats, Ints
from trustcast.models.interface import GradeFunction, PredictorOutput
from trustcast.prediction.contributions import contribution_columns, contributions
from trustcast.prediction.inference import Inference
from trustcast.prediction.reference import reference_features
from trustcast.prediction.risk_reasons import GRADE, estimator_values, risk_reasons

COVERAGE = 0.9  # how often a set of classes, or an interval of grades, holds the truth
_ALWAYS_INCLUDED = 0.35  # a class that is believed this likely is in the set


def prediction_table(
    inference: Inference, output: PredictorOutput, *, explain: bool
) -> pd.DataFrame:
    """Probabilities and grades are the predictor's. Their uncertainty is the estimator's."""
    rows, grading = inference.scored, inference.snapshot.course.grading
    forecast, beliefs = inference.forecast[rows], inference.beliefs[rows]
    probabilities, grade = output.predictions.probabilities, output.predictions.grade
    by_class = class_columns(probabilities, beliefs, grading.classes)
    uncertainty = {name: by_class.pop(name) for name in ("trust", "could_be")}
    low, high = forecast.interval(COVERAGE)
    columns = {
        "learner": pd.array(inference.snapshot.learners[rows], dtype="str"),
        **by_class,
        "grade": np.round(grade * grading.scale, 9),
        "grade_low": np.round(np.minimum(low, grade) * grading.scale, 9),
        "grade_high": np.round(np.maximum(high, grade) * grading.scale, 9),
        **uncertainty,
        "risk_not_pass": inference.risks.not_pass[rows],
        "risk_leave": inference.risks.leave[rows],
    }
    if (hidden := inference.snapshot.hidden_labels()) is not None:
        columns["hidden_marks"] = pd.Series(hidden[rows], dtype=str)
    if explain:
        columns |= _explanations(inference, output.grade_function)
        columns |= {"earned": forecast.earned * grading.scale, "open_share": forecast.open_share}
    return pd.DataFrame(columns)


def _explanations(inference: Inference, grade: GradeFunction | None) -> dict[str, Floats]:
    features, reference = inference.features[inference.scored], reference_features(inference)
    base, values = estimator_values(inference, reference)
    scale = inference.snapshot.course.grading.scale
    if grade is None:
        why = contribution_columns(features, base[..., GRADE], values[..., GRADE], scale)
    else:
        why = contributions(grade, features, reference, scale)
    return why | risk_reasons(inference, base, values)


def class_columns(probabilities: Floats, beliefs: Floats, classes: Sequence[str]) -> dict[str, Any]:
    """The columns that depend on a model's probabilities."""
    predicted = probabilities.argmax(axis=1)
    return {
        "predicted": _texts(classes, predicted),
        **{f"p_{name}": probabilities[:, j] for j, name in enumerate(classes)},
        "trust": beliefs[np.arange(len(predicted)), predicted],
        "could_be": _labels(class_sets(beliefs, predicted), classes),
    }


def class_sets(beliefs: Floats, predicted: Ints) -> Flags:
    """The smallest sets that hold the truth for 90% of the week's learners.

    Each has the class predicted and any that is nearly as likely, so none is empty.

    >>> beliefs = np.array([[0.95, 0.05, 0], [0.5, 0.3, 0.2], [0.05, 0.05, 0.9]])
    >>> class_sets(beliefs, beliefs.argmax(axis=1)).astype(int).tolist()
    [[1, 0, 0], [1, 1, 1], [0, 0, 1]]
    """
    inside = (np.arange(beliefs.shape[1]) == predicted[:, None]) | (beliefs >= _ALWAYS_INCLUDED)
    shortfall = COVERAGE * len(beliefs) - beliefs[inside].sum()
    if shortfall > 0:
        others = np.sort(beliefs[~inside])[::-1]
        inside |= beliefs >= others[others.cumsum().searchsorted(shortfall)]
    return np.asarray(inside)


def _labels(sets: Flags, names: Sequence[str]) -> ExtensionArray:
    codes, inverse = np.unique(sets @ (1 << np.arange(len(names))), return_inverse=True)
    labels = ["|".join(n for j, n in enumerate(names) if code >> j & 1) for code in codes]
    return _texts(labels, inverse)


def _texts(distinct: Sequence[str], which: Ints) -> ExtensionArray:
    return pd.array(pa.array(distinct, pa.large_string()).take(which), dtype="str")
