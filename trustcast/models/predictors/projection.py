"""The default model: it serves the outcome estimator's own forecast."""

from trustcast.models.interface import Predictions, PredictorInput, PredictorOutput


def predict(week: PredictorInput) -> PredictorOutput:
    estimator = week.estimator
    forecast = estimator.forecast(week.features)
    return PredictorOutput(
        predictions=Predictions(forecast.probabilities(week.grading), forecast.mean),
        held_out=week.past,
        grade_function=lambda features: estimator.forecast(features).mean,
        training_rows=week.estimator_rows,
        parameters=(estimator.persistence, estimator.marking),
    )
