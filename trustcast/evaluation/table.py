"""The table of trust for any predictions: a row for each course, year, week, view and scope."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from trustcast.arrays import Ints
from trustcast.errors import InputError
from trustcast.evaluation.predictions import Predictions
from trustcast.results import TRUST_KEYS, TRUST_VALUES
from trustcast.trust import views
from trustcast.trust.indices import indices, scopes
from trustcast.trust.intervals import intervals
from trustcast.trust.tally import Tally, one_hot
from trustcast.trust.weekly_tallies import WeeklyTallies

COLUMNS = ("course", "year", *TRUST_KEYS, *TRUST_VALUES)
MOST_CELLS = 20_000_000  # of all the confusion matrices
ASSUMPTION = (
    "The live view is an estimate made without the true classes. It assumes calibrated "
    "probabilities: that of all the learners given a 70% chance of a class, 70% end in it. "
    "If the model is too sure of itself, or its data are wrong, the true figures are lower."
)


def trust_table(said: Predictions) -> pd.DataFrame:
    """Realised where true classes are known; live, over all its rows, for a week that lacks any."""
    by, known = list(said.keys.columns), said.known
    if known.all():
        table, notes = realised(said, by), []
    elif not known.any():
        table, notes = live(said, by), [ASSUMPTION]
    else:
        group = _groups(said, by)[0]
        lacking = np.bincount(group, ~known)[group] > 0
        both = pd.concat([live(said[lacking], by), realised(said[known], by)])
        table = both.sort_values([*by, "view"], kind="stable", ignore_index=True)
        left_out = f"{(~known).sum():,} of {len(said):,} predictions have no `actual`"
        notes = [ASSUMPTION, f"{left_out}, and are left out of the realised view."]
    table.attrs["notes"] = notes
    return table


def realised(said: Predictions, by: Sequence[str]) -> pd.DataFrame:
    """The paper's indices, for predictions whose true classes are all known."""
    (group, keys), m = _groups(said, by), len(said.classes)
    tallies = [
        Tally.of(said.probabilities[rows], one_hot(said.actual[rows], m), said.predicted[rows])
        for rows in _members(group)
    ]
    found = views.realised_rows(Tally.stack(tallies), range(len(keys)), said.classes)
    table = _keyed(found, keys, said)
    years = table.groupby(["course", "year"], dropna=False)
    return table.assign(as_of_week=years.week.transform("max"))


def live(said: Predictions, by: Sequence[str]) -> pd.DataFrame:
    """The same indices, the probabilities taken as beliefs. Intervals allow for chance alone."""
    (group, keys), tallies, doubts = _groups(said, by), [], []
    for rows in _members(group):
        probabilities, predicted = said.probabilities[rows], said.predicted[rows]
        beliefs = probabilities / probabilities.sum(axis=1, keepdims=True)
        tallies.append(Tally.of(probabilities, beliefs, predicted))
        doubts.append(Tally.of(probabilities, beliefs * (1 - beliefs), predicted))
    book = WeeklyTallies(Tally.stack(tallies), Tally.stack(doubts))
    figures = indices(book.tally) | intervals(book, drift=0)
    figures["n"] = figures["n"].round(9)  # a sum of beliefs that is whole should look it
    table = _keyed(views.rows(figures, range(len(keys)), 0, "live", said.classes), keys, said)
    return table.assign(as_of_week=table.week)


def _groups(said: Predictions, by: Sequence[str]) -> tuple[Ints, pd.DataFrame]:
    """The number of each row's group, and each group's keys, in order."""
    group = np.zeros(len(said), np.int64)
    for name in by:
        codes = said.turn if name == "week" else said.keys[name].cat.codes.to_numpy()
        group = pd.factorize(group * (int(codes.max()) + 1) + codes, sort=True)[0]
    member = np.zeros(group.max() + 1, int)
    member[group] = np.arange(len(group))
    if len(member) * len(said.classes) ** 2 > MOST_CELLS:
        raise InputError(
            f"{len(member):,} weeks and courses of {len(said.classes)} classes are too many "
            "for one audit: split the predictions by course"
        )
    return group, said.keys[list(by)].iloc[member]


def _members(group: Ints) -> Iterator[Ints | slice]:
    """Each group's rows. Most files come week by week, and a slice copies nothing."""
    order = np.argsort(group.astype(np.min_scalar_type(group.max())), kind="stable")
    for rows in np.split(order, np.bincount(group).cumsum()[:-1]):
        yield slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows


def _keyed(rows: pd.DataFrame, keys: pd.DataFrame, said: Predictions) -> pd.DataFrame:
    each = keys.iloc[np.arange(len(keys)).repeat(len(scopes(said.classes)))]
    kinds = {"course": "string", "year": "string", "week": "Int64"}
    named = each.reindex(columns=list(kinds)).astype(kinds).reset_index(drop=True)
    return named.join(rows.drop(columns="week"))[list(COLUMNS)]
