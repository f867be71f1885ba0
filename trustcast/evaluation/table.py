"""The table of trust for any predictions: a row for each course, year, week, view and scope."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from trustcast.arrays import Ints
from trustcast.errors import InputError
from trustcast.evaluation.predictions import Predictions
from trustcast.trust import views
from trustcast.trust.indices import scopes
from trustcast.trust.intervals import intervals
from trustcast.trust.tally import Tally, one_hot
from trustcast.trust.weekly_tallies import WeeklyTallies

COLUMNS = ("course", "year", *views.TRUST_KEYS, *views.TRUST_VALUES)
MOST_CELLS = 20_000_000  # of all the confusion matrices
ASSUMPTION = (
    "The live view is an estimate made without the true classes. It assumes calibrated "
    "probabilities: that of all the learners given a 70% chance of a class, 70% end in it. "
    "If the model is too sure of itself, or its data are wrong, the true figures are lower."
)


def trust_table(predictions: Predictions) -> pd.DataFrame:
    """Realised where true classes are known; live, over all its rows, for a week that lacks any."""
    by, known = list(predictions.keys.columns), predictions.known
    if known.all():
        table, notes = realised(predictions, by), []
    elif not known.any():
        table, notes = live(predictions, by), [ASSUMPTION]
    else:
        group = _groups(predictions, by)[0]
        lacking = np.bincount(group, ~known)[group] > 0
        both = pd.concat([live(predictions[lacking], by), realised(predictions[known], by)])
        table = both.sort_values([*by, "view"], kind="stable", ignore_index=True)
        left_out = f"{(~known).sum():,} of {len(predictions):,} predictions have no `actual`"
        notes = [ASSUMPTION, f"{left_out}, and are left out of the realised view."]
    table.attrs["notes"] = [*notes, *predictions.notes]
    return table


def realised(predictions: Predictions, by: Sequence[str]) -> pd.DataFrame:
    """The paper's indices, for predictions whose true classes are all known."""
    (group, keys), m = _groups(predictions, by), len(predictions.classes)
    tallies = [
        Tally.of(
            predictions.probabilities[rows],
            one_hot(predictions.actual[rows], m),
            predictions.predicted[rows],
        )
        for rows in _members(group)
    ]
    found = views.realised_rows(Tally.stack(tallies), range(len(keys)), predictions.classes)
    table = _keyed(found, keys, predictions)
    years = table.groupby(["course", "year"], dropna=False)
    return table.assign(as_of_week=years.week.transform("max"))


def live(predictions: Predictions, by: Sequence[str]) -> pd.DataFrame:
    """The same indices, the probabilities taken as beliefs. Intervals cover sampling alone."""
    (group, keys), tallies, variances = _groups(predictions, by), [], []
    for rows in _members(group):
        probabilities, predicted = predictions.probabilities[rows], predictions.predicted[rows]
        beliefs = probabilities / probabilities.sum(axis=1, keepdims=True)
        tallies.append(Tally.of(probabilities, beliefs, predicted))
        variances.append(Tally.of(probabilities, beliefs * (1 - beliefs), predicted))
    weekly = WeeklyTallies(Tally.stack(tallies), Tally.stack(variances))
    figures = intervals(weekly, between_year_sd=0)
    figures["n"] = figures["n"].round(9)  # a sum of beliefs that is whole should look it
    table = _keyed(
        views.rows(figures, range(len(keys)), 0, "live", predictions.classes), keys, predictions
    )
    return table.assign(as_of_week=table.week)


def _groups(predictions: Predictions, by: Sequence[str]) -> tuple[Ints, pd.DataFrame]:
    """The number of each row's group, and each group's keys, in order."""
    group, count = np.zeros(len(predictions), np.int64), 1
    for name in by:
        codes = predictions.turn if name == "week" else predictions.keys[name].cat.codes.to_numpy()
        width = int(codes.max()) + 1
        group, count = group * width + codes if count > 1 else codes.astype(np.int64), count * width
        if count > width or name != "week":  # then some numbers may be unused
            group = pd.factorize(group, sort=True)[0]
    member = np.zeros(group.max() + 1, int)
    member[group] = np.arange(len(group))
    if len(member) * len(predictions.classes) ** 2 > MOST_CELLS:
        raise InputError(
            f"{len(member):,} weeks and courses of {len(predictions.classes)} classes are too many "
            "for one audit: split the predictions by course"
        )
    return group, predictions.keys[list(by)].iloc[member]


def _members(group: Ints) -> Iterator[Ints | slice]:
    """Each group's rows. Most files come week by week, and a slice copies nothing."""
    order = np.argsort(group.astype(np.min_scalar_type(group.max())), kind="stable")
    for rows in np.split(order, np.bincount(group).cumsum()[:-1]):
        yield slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows


def _keyed(rows: pd.DataFrame, keys: pd.DataFrame, predictions: Predictions) -> pd.DataFrame:
    each = keys.iloc[np.arange(len(keys)).repeat(len(scopes(predictions.classes)))]
    kinds = {"course": "string", "year": "string", "week": "Int64"}
    named = each.reindex(columns=list(kinds)).astype(kinds).reset_index(drop=True)
    return named.join(rows.drop(columns="week"))[list(COLUMNS)]
