"""The weekly step, which the scheduler and a replay both call."""

from collections.abc import Sequence

from trustcast.alerts import review
from trustcast.evaluation.realised import realise
from trustcast.evaluation.revised import comparable, revise
from trustcast.prediction.inference import Inference
from trustcast.prediction.table import predictions
from trustcast.prediction.validation import Validation
from trustcast.results import RunState, WeeklyResult
from trustcast.state import CourseYear
from trustcast.training.history import History
from trustcast.trust import views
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
    """Predictions, trust and alerts, from the state at the end of `week` and earlier results.

    Raises `NoHistoryError` when nobody has finished, in this course or any other.
    """
    inference = Inference.of(year, week, history, earlier)  # retrain and recalibrate
    validation = Validation.of(year.options.model, inference)
    predicted = predictions(inference, validation.model, explain=explain)

    classes, beliefs = (
        year.grading.classes,
        Beliefs(keys(inference.now.learners), inference.beliefs),
    )
    revised = comparable(earlier, classes)
    tallies = revise(revised, WeeklyPredictions.of(predicted), beliefs)
    weeks = [*(each.week for each in revised), week]
    trust = views.believed_rows(tallies, weeks, inference.trained.drift, validation.levels, classes)

    tallied = [*(len(each.predictions) for each in revised), len(predicted)]
    state = RunState(tallies, tallied, inference.evidence, validation.quality)
    training = inference.training(year.options.model)
    result = WeeklyResult(week, predicted, trust, training, state, memory=inference.memory())
    others = [past.snapshot for past in inference.past if past.name != year.name]
    return review(result, inference.now, earlier, others, year.options)
