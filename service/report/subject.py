"""What a report is about, whether a year of ours or someone else's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from service.presentation import charts, palette, wording
from service.presentation.figures import WeekFigures
from service.presentation.models import Comparison
from service.report.calls import YearCalls
from service.report.risks import YearRisks
from trustcast import limits, suppression
from trustcast.alerts.doubt import Doubt
from trustcast.arrays import Flags, Floats
from trustcast.evaluation.predictions import Predictions
from trustcast.results import TRUST_VALUES, Alert
from trustcast.trust.indices import scopes

# One view: for each scope, a row for each week. What is withheld is NaN.
# Beside the columns of the table of trust, `right` counts the members who were predicted right.
View = dict[str, pd.DataFrame]


class RiskClass(NamedTuple):
    number: int
    scope: str
    name: str
    look: palette.Look

    @property
    def place(self) -> str:
        return wording.in_class(self.name)


@dataclass(frozen=True)
class Subject:
    title: str
    who: str  # made the predictions: "we", or "the model"
    predictions: Predictions
    live: View
    realised: View | None
    risk_class: str | None  # the class that matters most to find
    notices: Sequence[str]  # what changes the meaning of every figure
    facts: dict[str, str]
    sets: dict[str, pd.Categorical]  # for each way to compare learners, each learner's set
    revised: View | None = None  # of an open year: each week as it is known now
    doubt: Doubt = field(default_factory=Doubt)
    as_of_week: int = 0  # the last week that was run
    alerts: Sequence[Alert] | None = None  # None where alerts were not looked for
    idle: Flags | None = None  # for each prediction: no activity in the 7 days before it
    promises: dict[str, float] = field(default_factory=dict)  # how often each 90% claim held
    risks: YearRisks | None = None
    calls: YearCalls | None = None  # of a replay that was asked for them
    models: Comparison | None = None  # where the school's own models sent predictions

    @property
    def best(self) -> View:
        """Each week in the best view that there is of it, as on the course's page."""
        return self.realised or self.revised or self.live

    def figures(self, week: int) -> WeekFigures:
        """One week of `best`, with its view and its doubt."""
        estimate = "revised" if self.revised and week < self.as_of_week else "live"
        view = "realised" if self.realised else estimate
        rows = {scope: table.loc[week] for scope, table in self.best.items()}
        return WeekFigures(week, view, self.doubt.of_figures(view, week, self.as_of_week), rows)

    @cached_property
    def weeks_in_doubt(self) -> list[int]:
        weeks = self.predictions.weeks.tolist() if self.alerts else []
        return [week for week in weeks if self.figures(week).doubt]

    def by_week(self, traces: Sequence[charts.Trace], **layout: Any) -> charts.Figure:
        """A chart of shares by week, in which the weeks in doubt are marked."""
        shapes = [*charts.in_doubt(self.weeks_in_doubt), *layout.pop("shapes", [])]
        layout.setdefault("yaxis", charts.SHARES)
        return charts.figure(traces, shapes=shapes, **layout)

    @property
    def weekly(self) -> bool:
        return len(self.predictions.weeks) > 1

    @property
    def followed(self) -> bool:
        """Whether a learner can be told from one week to the next."""
        return self.predictions.count_learners() < len(self.predictions)

    @cached_property
    def classes(self) -> list[RiskClass]:
        """Best first, as far as is known: the class at risk comes last."""
        names = self.predictions.classes
        looks = palette.looks(sorted(names, key=lambda name: name == self.risk_class))
        return [
            RiskClass(names.index(x), x, wording.class_name(x), look) for x, look in looks.items()
        ]

    @cached_property
    def drawn(self) -> list[RiskClass]:
        """The classes that charts have room for: the one at risk, and the largest."""
        size = {each: self.best[each.scope].n.sum() for each in self.classes}
        ranked = sorted(size, key=lambda each: (each != self.risk, -size[each]))
        return [each for each in self.classes if each in ranked[: limits.CLASSES]]

    def size_shown(self, each: RiskClass) -> bool:
        """Whether some week shows the class's size. If none does, no figure of the year may."""
        return bool(self.best[each.scope].n.notna().any())

    @property
    def risk(self) -> RiskClass | None:
        return None if self.risk_class is None else self.classes[-1]


def view(
    rows: pd.DataFrame, predictions: Predictions, headcounts: suppression.Predicted | None = None
) -> View:
    """Rows of the table of trust, one for each week and scope, with small numbers withheld."""
    if headcounts is None:
        headcounts = {
            (int(predictions.weeks[turn]), predictions.classes[number]): int(count)
            for (turn, number), count in np.ndenumerate(predicted_counts(predictions))
        }
    names, columns = pd.Index(scopes(predictions.classes)), pd.Index([*TRUST_VALUES, "right"])
    rows = suppression.shown_trust(rows[rows.week.isin(predictions.weeks)], headcounts)
    cells = names.get_indexer(pd.Index(rows.scope)), predictions.weeks.searchsorted(rows.week)
    table = np.full((len(columns), len(names), len(predictions.weeks)), np.nan)
    table[:-1, *cells] = rows[list(TRUST_VALUES)].to_numpy(float).T
    figures = dict(zip(columns, table, strict=True))
    figures["right"][:] = figures["n"] * np.nan_to_num(figures["accuracy"])
    return {
        x: pd.DataFrame(table[:, at].T, predictions.weeks, columns) for at, x in enumerate(names)
    }


def predicted_counts(predictions: Predictions) -> Floats:
    """[week, class]: the number of learners predicted in it."""
    shape = len(predictions.weeks), len(predictions.classes)
    cells = predictions.turn * shape[1] + predictions.predicted
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def spaced(weeks: Sequence[int], most: int) -> list[int]:
    """Every week or, if there are over `most`, every fifth, tenth and so on, and the last."""
    step = 1 if len(weeks) <= most else 5 * -(-len(weeks) // (5 * most))
    return [*weeks[step - 1 : -1 : step], weeks[-1]]
