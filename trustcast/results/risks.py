"""The table of trust in the two risks."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from trustcast.trust.views import TRUST_KEYS, TRUST_VALUES

RISKS = ("not_pass", "leave")
RISK_COLUMNS = tuple(f"risk_{name}" for name in RISKS)  # of a week's predictions
MISSED = "missed"  # in a run's memory: the risks of those whom a served outside model missed
LEAVE_WEEKS = 4
FLAGGED_AT = 0.5
# `n` is how many are expected or, in the realised view, how many there were.
RISK_VALUES = (*TRUST_VALUES, "n_low", "n_high")
# What the intervals come from, so that courses can be pooled: the risk's row of the tally of
# variances, and the between-year standard deviation.
RISK_VARIANCES = ("variance", "variance_flagged", "variance_given", "variance_squared", "sd")
# Never published: how many were predicted and flagged, and a live `n` before recalibration.
RISK_TOTALS = ("learners", "flagged", "baseline", *RISK_VARIANCES)
# `by_result`: whether not passing goes by stated results, or by the pass mark and withdrawals.
RISK_TABLE = (*TRUST_KEYS, *RISK_VALUES, *RISK_TOTALS, "by_result")


def no_risks() -> pd.DataFrame:
    return pd.DataFrame(np.empty((0, len(RISK_TABLE))), columns=RISK_TABLE)


def standing(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Runs' tables as one, oldest first, without the realised rows that a later one corrected."""
    rows = pd.concat([each for each in tables if len(each)] or [no_risks()], ignore_index=True)
    corrected = (rows["view"] == "realised") & rows.duplicated(["view", "week", "scope"], "last")
    return rows[~corrected].reset_index(drop=True)
