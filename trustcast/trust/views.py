"""The live, revised and realised views, as rows of the table of trust."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trustcast.arrays import Floats
from trustcast.trust.indices import indices, scopes, wilson
from trustcast.trust.intervals import intervals
from trustcast.trust.tally import Tally
from trustcast.trust.weekly_tallies import WeeklyTallies

TRUST_KEYS = ("week", "as_of_week", "view", "scope")
TRUST_VALUES = (
    "n", "accuracy", "precision", "level", "margin",
    "accuracy_low", "accuracy_high", "level_low", "level_high",
)  # fmt: skip
# The level that is usual at this point of the course, and the one below which an alert fires.
TRUST_GUIDES = ("expected_level", "alert_bound")


def believed_rows(
    tallies: WeeklyTallies,
    weeks: Sequence[int],
    between_year_sd: float,
    expected: Floats,
    classes: Sequence[str],
) -> pd.DataFrame:
    """The revised rows of every week but the last, and the live ones of that."""
    expected_levels = np.full((len(weeks), len(expected)), np.nan)
    expected_levels[-1] = expected
    figures = intervals(tallies, between_year_sd) | {"expected_level": expected_levels}
    return rows(figures, weeks, weeks[-1], ["revised"] * (len(weeks) - 1) + ["live"], classes)


def realised_rows(tally: Tally, weeks: Sequence[int], classes: Sequence[str]) -> pd.DataFrame:
    found = indices(tally)
    found["accuracy_low"], found["accuracy_high"] = wilson(found["accuracy"], found["n"])
    return rows(found, weeks, max(weeks), "realised", classes)


def rows(
    figures: Mapping[str, Floats],
    weeks: Sequence[int],
    as_of_week: int,
    views: ArrayLike,
    classes: Sequence[str],
) -> pd.DataFrame:
    """A row for each week and scope. `views` is one name, or one for each week."""
    names = scopes(classes)
    undefined = np.full((len(weeks), len(names)), np.nan)
    return pd.DataFrame(
        {
            "week": np.repeat(weeks, len(names)),
            "as_of_week": as_of_week,
            "view": np.broadcast_to(views, len(weeks)).repeat(len(names)).tolist(),
            "scope": names * len(weeks),
        }
        | {name: figures.get(name, undefined).ravel() for name in (*TRUST_VALUES, *TRUST_GUIDES)}
    )
