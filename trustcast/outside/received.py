"""What each outside model sent for a week, set against the course's learners and classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats, Ints, Texts
from trustcast.errors import InputError
from trustcast.evaluation.class_labels import loose_key
from trustcast.model_names import MODEL_NAMES
from trustcast.results import WeeklyResult
from trustcast.results.models import NOT_PASS, Truth
from trustcast.state import CourseYear
from trustcast.state.outside import Sent

_SYNONYMS = {"fail": "not_pass", "not_fail": "pass"}


@dataclass(frozen=True)
class Received:
    """Its arrays have a row for each learner whom the week predicts."""

    truth: Truth
    classes: tuple[str, ...]
    probabilities: Floats  # as they were sent; NaN for a learner who was missed
    silent: bool = False  # nothing at all came
    wrong_classes: tuple[str, ...] = ()  # those of some predictions that could not be used
    repeated: bool = False  # they are an earlier week's

    @property
    def covered(self) -> Flags:
        return np.asarray(~np.isnan(self.probabilities[:, 0]))


def check_served(year: CourseYear) -> None:
    """A mistyped name must not publish weeks in which nobody is predicted."""
    model = year.options.model
    if model not in MODEL_NAMES and model not in year.outside.models:
        raise InputError(
            f"{year} has no `prediction` event of the model {model!r}. The models are "
            f"{', '.join([*MODEL_NAMES, *year.outside.models])}"
        )


def receive(
    year: CourseYear, week: int, learners: Texts, earlier: Sequence[WeeklyResult]
) -> dict[str, Received]:
    """The served model, if it is an outside one, and the watched ones from their first week on."""
    before, watch = earlier[-1].models if earlier else {}, year.options.watch
    found = {}
    for model in sorted({*year.outside.models, *before} - set(MODEL_NAMES)):
        served, sent = model == year.options.model, year.outside.of_week(model, week)
        begun = sent is not None or model in before
        if served or (begun and (watch is None or model in watch)):
            usual = before[model].truth if model in before else "classes"
            truths: list[Truth] = ["classes"] if served else [usual, "classes", "not_pass"]
            readings = [_read(sent, truth, year.grading.classes, learners) for truth in truths]
            found[model] = max(readings, key=lambda each: int(each.covered.sum()))
    return found


def _read(
    sent: list[Sent] | None, truth: Truth, classes: tuple[str, ...], learners: Texts
) -> Received:
    classes = classes if truth == "classes" else NOT_PASS
    probabilities, wrong = np.full((len(learners), len(classes)), np.nan), tuple[str, ...]()
    for each in sent or ():
        rows = pd.Index(learners).get_indexer(pd.Index(each.learners))
        columns = class_positions(each.classes, classes)
        if columns is None:
            wrong = each.classes if (rows >= 0).any() else wrong
            continue
        probabilities[rows[rows >= 0]] = 0
        probabilities[np.ix_(rows[rows >= 0], columns)] = each.probabilities[rows >= 0]
    return Received(truth, classes, probabilities, sent is None, wrong)


def class_positions(sent: Sequence[str], classes: tuple[str, ...]) -> Ints | None:
    """Where each class that was sent stands among `classes`. None unless each has its own place.

    >>> class_positions(["High Risk", "success"], ("success", "medium_risk", "high_risk")).tolist()
    [2, 0]
    >>> class_positions(["fail", "not_fail"], ("pass", "fail")).tolist()
    [1, 0]
    """
    places = {loose_key(name): number for number, name in enumerate(classes)}
    if len(classes) == 2:
        places = {f"not_{name}": 1 - number for name, number in places.items()} | places
    if classes == NOT_PASS:
        places |= {word: places[name] for word, name in _SYNONYMS.items()}
    found = [classes.index(n) if n in classes else places.get(loose_key(n)) for n in sent]
    return None if None in found or len(set(found)) < len(found) else np.array(found)
