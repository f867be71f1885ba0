"""The weekly step, which the scheduler and a replay both call."""

from collections.abc import Sequence
from dataclasses import replace

from trustcast.alerts import review
from trustcast.calls import at_risk
from trustcast.evaluation import realised
from trustcast.evaluation.revised import comparable, revise
from trustcast.model_names import built_in
from trustcast.models import registry
from trustcast.outside import views as model_views
from trustcast.outside.received import check_served, receive
from trustcast.outside.serving import missed_risks, served_table
from trustcast.outside.watching import watch
from trustcast.prediction.inference import Inference
from trustcast.prediction.table import prediction_table
from trustcast.prediction.training_record import training_record
from trustcast.results import Realised, RunState, WeeklyResult
from trustcast.risks import views as risk_views
from trustcast.state import CourseYear
from trustcast.training.history import History
from trustcast.training.validation import Validation
from trustcast.trust import views
from trustcast.trust.weekly_predictions import WeeklyPredictions, keys
from trustcast.trust.weekly_tallies import Beliefs


def step(
    year: CourseYear,
    week: int,
    history: History,
    earlier: Sequence[WeeklyResult],
    *,
    explain: bool = False,
) -> WeeklyResult:
    """Predictions, trust and alerts, from the state at the end of `week` and earlier results."""
    check_served(year)

    # Q: retrain and recalibrate the outcome estimator.
    inference = Inference.of(year, week, history, earlier)
    beliefs = Beliefs(keys(inference.snapshot.learners), inference.beliefs)

    # P: ask the course's model.
    output = registry.predictor(built_in(year.options.model))(inference.predictor_input)
    predictions = own = prediction_table(inference, output, explain=explain)
    validation = inference.validation(output.held_out)
    training = training_record(year.options.model, inference, output)
    received = receive(year, week, inference.snapshot.learners[inference.scored], earlier)
    memory = inference.memory() | {at_risk.ARTIFACT: at_risk.at_risk_table(inference, own)}
    if training.outside:
        memory |= missed_risks(own, received[training.model])
        predictions = served_table(own, received[training.model], inference)
        validation = Validation.untested(year.grading)

    # Trust: judge this week's P, and every earlier week's, by today's Q.
    classes, between_year_sd = year.grading.classes, inference.between_year_sd
    revised = comparable(earlier, classes)
    tallies = revise(revised, WeeklyPredictions.of(predictions), beliefs)
    weeks = [*(each.week for each in revised), week]
    trust = views.believed_rows(tallies, weeks, between_year_sd, validation.levels, classes)

    # Alerts: check the feeds and the revised trust.
    tallied = [*(len(each.indexed.keys) for each in revised), len(predictions)]
    state = RunState(tallies, tallied, inference.evidence, validation.quality)
    result = WeeklyResult(week, predictions, trust, training, state, memory=memory)
    risks = risk_views.believed(result, earlier, inference.snapshot, inference.risks)
    result = replace(result, risks=risks)
    result = review(result, inference.snapshot, earlier, inference.other_years, year.options)
    return watch(result, received, own, inference, earlier)


def realise(
    year: CourseYear, weeks: Sequence[WeeklyResult], before: Realised | None = None
) -> Realised:
    """A closed year's realised view, for the model that was served and for each outside one."""
    closed = realised.realise(year, weeks, before)
    return replace(closed, model_trust=model_views.realised(weeks, closed))
