"""The weekly step, which the scheduler and a replay both call."""

from collections.abc import Sequence

from trustcast.alerts import review
from trustcast.prediction.inference import Inference
from trustcast.prediction.table import predictions
from trustcast.prediction.validation import Validation
from trustcast.results import WeeklyResult
from trustcast.state import CourseYear
from trustcast.training.history import History
from trustcast.trust import views
from trustcast.trust.realised import realise
from trustcast.trust.weekly_predictions import WeeklyPredictions, keys
from trustcast.trust.weekly_tallies import Beliefs

__all__ = ["realise", "step"]


def step(
    year: CourseYear,
    week: int,
    history: History,
    earlier: Sequence[WeeklyResult],
    *,
    explain: bool = False,
) -> WeeklyResult:
    """From the state at the end of `week` and what earlier weeks said: predictions, trust, alerts.

    Raises `NoHistoryError` when nobody has finished, in this course or any other.
    """
    inference = Inference.of(year, week, history, earlier)  # retrain and recalibrate
    validation = Validation.of(year.options.model, inference)
    predicted = predictions(inference, validation.model, explain=explain)

    classes, beliefs = (
        year.grading.classes,
        Beliefs(keys(inference.now.learners), inference.beliefs),
    )
    revised = views.comparable(earlier, classes)
    book = views.revise(revised, WeeklyPredictions.of(predicted), beliefs)
    weeks = [*(each.week for each in revised), week]
    trust = views.believed_rows(book, weeks, inference.trained.drift, validation.levels, classes)

    notes = {
        "book": book.to_json(),
        "tallied": [*(len(each.predictions) for each in revised), len(predicted)],
        "evidence": inference.evidence.to_json(),
        "quality": validation.to_json(),
    }
    training = inference.training(year.options.model)
    said = WeeklyResult(week, predicted, trust, training, memory=inference.memory(), notes=notes)
    others = [past.snapshot for past in inference.past if past.name != year.name]
    return review(said, inference.now, earlier, others, year.options)
