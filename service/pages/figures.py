"""Figures as the pages show them: what rests on too few learners is withheld."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from service.explanations.past import past_years
from trustcast.events.batch import YearId
from trustcast.limits import MIN_CELL_SIZE
from trustcast.results import TRUST_GUIDES, TRUST_VALUES
from trustcast.store.database import Connection
from trustcast.suppression import headcounts

FIGURES = [name for name in (*TRUST_VALUES, *TRUST_GUIDES) if name != "n"]


def past_results(db: Connection, name: YearId) -> list[tuple[str, int, dict[str, int | None]]]:
    """The course's last closed years, but for this one: their names, sizes and headcounts."""
    return [
        (year, sum(counts.values()), headcounts(counts, list(counts)))
        for year, counts in past_years(db, name)
    ]


def withheld(trust: pd.DataFrame, predicted: Mapping[tuple[int, str], int]) -> pd.DataFrame:
    """`predicted` counts by week and class: a precision is about those predicted in the class."""
    trust = trust.copy()
    flagged = np.array([predicted.get(key, 0) for key in zip(trust.week, trust.scope, strict=True)])
    trust.loc[flagged < MIN_CELL_SIZE, "precision"] = np.nan
    trust.loc[~(trust.n >= MIN_CELL_SIZE), [name for name in FIGURES if name != "precision"]] = (
        np.nan
    )
    return trust
