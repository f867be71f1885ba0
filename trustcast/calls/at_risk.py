"""The learners whom a week's calls are chosen from."""

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats
from trustcast.features.table import column
from trustcast.prediction.inference import Inference
from trustcast.results.risks import RISK_COLUMNS

ARTIFACT = "at_risk"  # the table's name in a run's memory
MIN_NEED = 0.2
REACH_DAYS = 21  # without a visit, after which a learner is long gone
_FIRST_VISIT_DAYS = 14  # after joining, by when someone who has never visited is long gone


def need(rows: pd.DataFrame) -> Floats:
    """The probability that a call is needed. Whoever leaves does not pass."""
    return np.maximum(rows.risk_not_pass.to_numpy(), rows.risk_leave.to_numpy())


def idle_days(inference: Inference) -> Floats:
    """Days of term since each learner's last visit; 0 for all where there is no activity feed."""
    return column(inference.features, "idle")


def can_be_listed(inference: Inference) -> Flags:
    """Of the snapshot's learners: those predicted, whose course goes on and has no result yet.

    A newcomer who has yet to visit is neither within reach nor long gone.
    """
    snapshot, idle = inference.snapshot, idle_days(inference)
    enrolled_days = snapshot.day - np.maximum(snapshot.joined, snapshot.start)
    new = (idle > 0) & ((idle < REACH_DAYS) | (enrolled_days < _FIRST_VISIT_DAYS))
    awaited = new & ~snapshot.activity.any(axis=1)
    going_on = (snapshot.day < snapshot.end) & np.isnan(snapshot.result)
    return np.asarray(inference.scored & going_on & ~awaited)


def at_risk_table(inference: Inference, own: pd.DataFrame) -> pd.DataFrame:
    """Those at risk who can be listed, with their risks, any reasons, and `idle` days.

    `own` is the table of our own predictions, which has the learners that an outside model missed.
    """
    rows = inference.scored
    wanted = can_be_listed(inference)[rows] & (need(own) >= MIN_NEED)
    names = ["learner", *RISK_COLUMNS, *(name for name in own if str(name).startswith("reason_"))]
    columns = {name: own[name].array[wanted] for name in names}
    return pd.DataFrame(columns | {"idle": idle_days(inference)[rows][wanted]})
