"""The learners whom a week's calls are chosen from."""

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats
from trustcast.features.table import column
from trustcast.prediction.inference import Inference
from trustcast.results.risks import RISK_COLUMNS
from trustcast.state import Snapshot

ARTIFACT = "at_risk"  # the table's name in a run's memory
NOBODY = pd.DataFrame(columns=["learner", *RISK_COLUMNS, "idle"], dtype=float).astype(
    {"learner": str}
)
MIN_NEED = 0.2
REACH_DAYS = 21  # without a visit, after which a learner is long gone
_FIRST_VISIT_DAYS = 7  # of term, after which a newcomer who is out of reach is a no-show


def need(rows: pd.DataFrame) -> Floats:
    """The probability that a call is needed. Whoever leaves does not pass."""
    return np.maximum(rows.risk_not_pass.to_numpy(), rows.risk_leave.to_numpy())


def idle_days(inference: Inference) -> Floats:
    """Days of term since each learner's last visit; 0 for all where there is no activity feed."""
    return column(inference.features, "idle")


def can_be_listed(inference: Inference) -> Flags:
    """Of the snapshot's learners: those within reach or long gone, which a newcomer is not."""
    return _going_on(inference) & ~_awaited(inference)


def no_shows(inference: Inference) -> Flags:
    """Newcomers with no visit in their first week of term, where most of the class has come."""
    snapshot, going_on = inference.snapshot, _going_on(inference)
    most_came = 2 * (snapshot.seen & going_on).sum() >= going_on.sum()
    late = _days_of_term(snapshot) >= _FIRST_VISIT_DAYS
    return np.asarray(going_on & _awaited(inference) & late & most_came)


def _going_on(inference: Inference) -> Flags:
    """Those predicted, whose course goes on and has no result yet."""
    snapshot = inference.snapshot
    return np.asarray(inference.scored & (snapshot.day < snapshot.end) & np.isnan(snapshot.result))


def _awaited(inference: Inference) -> Flags:
    """Those who are out of reach, but have not been enrolled for long enough to be long gone."""
    snapshot, idle = inference.snapshot, idle_days(inference)
    out_of_reach = (idle >= REACH_DAYS) | ((idle > 0) & ~snapshot.seen)
    return np.asarray(out_of_reach & (np.minimum(idle, _days_of_term(snapshot)) < REACH_DAYS))


def _days_of_term(snapshot: Snapshot) -> Floats:
    """Since each learner joined or started, whichever was later."""
    days = np.arange(snapshot.day, dtype=float)
    term = days[~snapshot.course.calendar.on_break(days)]
    since = np.floor(np.maximum(snapshot.joined, snapshot.start))
    return np.asarray(len(term) - term.searchsorted(since), float)


def at_risk_table(inference: Inference, own: pd.DataFrame) -> pd.DataFrame:
    """Those at risk who can be listed, with their risks, any reasons, and `idle` days.

    A no-show has no visit in term to count from, so their `idle` is NaN.
    `own` is the table of our own predictions, which has the learners that an outside model missed.
    """
    rows, no_show = inference.scored, no_shows(inference)
    wanted = (can_be_listed(inference) | no_show)[rows] & (need(own) >= MIN_NEED)
    names = ["learner", *RISK_COLUMNS, *(name for name in own if str(name).startswith("reason_"))]
    columns = {name: own[name].array[wanted] for name in names}
    idle = np.where(no_show, np.nan, idle_days(inference))
    return pd.DataFrame(columns | {"idle": idle[rows][wanted]})
