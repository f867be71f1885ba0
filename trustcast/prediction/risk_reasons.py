"""Why a learner has each risk: the exact Shapley value of each group of features."""

import numpy as np

from trustcast.arrays import Floats, Ints, expit
from trustcast.prediction.contributions import feature_groups, shapley_values
from trustcast.prediction.inference import Inference
from trustcast.results.risks import RISKS
from trustcast.risks import inputs
from trustcast.risks.beliefs import leave_risk

GRADE = len(RISKS)  # its place among the outputs


def estimator_values(
    inference: Inference, reference: Floats, only: Ints | None = None
) -> tuple[Floats, Floats]:
    """`shapley_values` of the RISKS and of the estimator's grade, which rest on one forecast.

    They have a row for each learner who is scored, or for `only` some rows of the snapshot.
    """
    rows, beliefs, width = inference.scored, inference.risks, len(reference)
    stage, pass_share = beliefs.stage[rows], inference.snapshot.course.pass_share

    def outputs(table: Floats) -> Floats:
        features = table[:, :width]
        forecast = inference.estimator.forecast(features)
        design = inputs.design(features, table[:, width:], forecast, pass_share)
        progress, reaches = table[:, width + inputs.PROGRESS], forecast.reaches(pass_share)
        log_odds = inference.trained.fit.risks.log_odds(design, progress, reaches)
        leave = leave_risk(log_odds[:, 1] + beliefs.leave_shift, features, beliefs.clearing_scale)
        return np.column_stack([expit(log_odds[:, 0]), leave, forecast.mean])

    groups = feature_groups(width)
    topics = np.array(list(inputs.CIRCUMSTANCES.values()))
    columns = [np.r_[own, topics == name] for name, own in groups.items()]
    typical = np.median(stage, axis=0) if len(stage) else np.zeros(stage.shape[1])
    explained = rows if only is None else only
    table = np.hstack([inference.features[explained], beliefs.stage[explained]])
    return shapley_values(outputs, table, np.r_[reference, typical], np.array(columns))


def risk_reasons(inference: Inference, base: Floats, values: Floats) -> dict[str, Floats]:
    """The `reason_<risk>_<topic>` columns, which add up from `reason_<risk>_base` to the risk."""
    groups = feature_groups(inference.features.shape[1])
    return {
        f"reason_{risk}_{topic}": each[:, number]
        for number, risk in enumerate(RISKS)
        for topic, each in (("base", base), *zip(groups, values.swapaxes(0, 1), strict=True))
    }
