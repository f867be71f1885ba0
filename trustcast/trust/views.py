"""The live, revised and realised views, as rows of the table of trust."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trustcast.arrays import Floats
from trustcast.results import TRUST_GUIDES, TRUST_VALUES, WeeklyResult
from trustcast.trust.indices import indices, scopes, wilson
from trustcast.trust.intervals import intervals
from trustcast.trust.tally import Tally
from trustcast.trust.weekly_predictions import WeeklyPredictions, keys
from trustcast.trust.weekly_tallies import Beliefs, WeeklyTallies


def comparable(weeks: Sequence[WeeklyResult], classes: Sequence[str]) -> list[WeeklyResult]:
    """The weeks that can still be scored: not those from before the number of classes changed."""
    return [week for week in weeks if week.indexed.probabilities.shape[1] == len(classes)]


def revise(
    earlier: Sequence[WeeklyResult], said: WeeklyPredictions, beliefs: Beliefs
) -> WeeklyTallies:
    """The earlier weeks and this one under today's beliefs, carried on from last week's tallies."""
    live = WeeklyTallies.of([said], beliefs)
    if not earlier:
        return live
    last, weeks = earlier[-1], [week.indexed for week in earlier]
    remembered = last.memory["beliefs"]
    before = Beliefs(keys(remembered.learner), remembered.iloc[:, 1:].to_numpy())
    # An erased learner's rows are gone, and with them the difference that they made.
    if last.notes["tallied"] != [len(week.keys) for week in weeks]:
        return WeeklyTallies.of([*weeks, said], beliefs)
    return (
        WeeklyTallies.from_json(last.notes["book"])
        .revised(weeks, before, beliefs)
        .followed_by(live)
    )


def believed_rows(
    book: WeeklyTallies,
    weeks: Sequence[int],
    drift: float,
    expected: Floats,
    classes: Sequence[str],
) -> pd.DataFrame:
    """The revised rows of every week but the last, and the live ones of that."""
    guide = np.full((len(weeks), len(expected)), np.nan)
    guide[-1] = expected
    figures = indices(book.tally) | intervals(book, drift) | {"expected_level": guide}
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
