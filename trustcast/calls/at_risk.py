"""The learners whom a week's calls are chosen from."""

import numpy as np
import pandas as pd

from trustcast.arrays import Floats
from trustcast.features.table import column
from trustcast.prediction.inference import Inference
from trustcast.results.risks import RISK_COLUMNS

ARTIFACT = "at_risk"  # the table's name in a run's memory
MIN_NEED = 0.2


def need(rows: pd.DataFrame) -> Floats:
    """The probability that a call is needed. Whoever leaves does not pass."""
    return np.maximum(rows.risk_not_pass.to_numpy(), rows.risk_leave.to_numpy())


def at_risk_table(inference: Inference, own: pd.DataFrame) -> pd.DataFrame:
    """Those at risk whose course goes on, with their risks, any reasons, and `idle` days.

    `own` is the table of our own predictions, which has the learners that an outside model missed.
    """
    snapshot, rows = inference.snapshot, inference.scored
    # A late joiner could not visit before they joined. Like everyone, they get a week's lead.
    enrolled_days = snapshot.day - np.maximum(snapshot.joined, snapshot.start) + 7
    never_seen = ~snapshot.activity.any(axis=1)
    idle = column(inference.features, "idle")
    idle = np.where(never_seen, np.minimum(idle, enrolled_days), idle)
    still_open = (snapshot.day < snapshot.end) & np.isnan(snapshot.result)
    wanted = still_open[rows] & (need(own) >= MIN_NEED)
    names = ["learner", *RISK_COLUMNS, *(name for name in own if str(name).startswith("reason_"))]
    return own.loc[wanted, names].assign(idle=idle[rows][wanted]).reset_index(drop=True)
