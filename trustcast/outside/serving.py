"""The week's table of predictions, when a course serves an outside model."""

import pandas as pd

from trustcast.outside.received import Received
from trustcast.prediction.inference import Inference
from trustcast.prediction.table import class_columns
from trustcast.results.risks import MISSED, RISK_COLUMNS


def served_table(own: pd.DataFrame, received: Received, inference: Inference) -> pd.DataFrame:
    """Its probabilities in place of ours, and no row for a learner whom it missed.

    The grade, its reasons and the risks stay the outcome estimator's.
    """
    rows, table = received.covered, own[received.covered].reset_index(drop=True)
    beliefs = inference.beliefs[inference.scored][rows]
    return table.assign(**class_columns(received.probabilities[rows], beliefs, received.classes))


def missed_risks(own: pd.DataFrame, received: Received) -> dict[str, pd.DataFrame]:
    """For the run's memory: the risks and their reasons, of any learners whom it missed."""
    if received.covered.all():
        return {}
    names = ["learner", *RISK_COLUMNS, *(name for name in own if str(name).startswith("reason_"))]
    return {MISSED: own.loc[~received.covered, names].reset_index(drop=True)}
