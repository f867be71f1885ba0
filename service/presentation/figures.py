"""The trust figures that pages and reports show: one value for each, with its view and doubt."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from markupsafe import Markup

from service.presentation import wording
from trustcast.alerts.doubt import Cause, Doubt

# From the best view of a week to the worst.
VIEW_NAMES = {
    "realised": "Checked against final grades",
    "revised": "Estimate, revised with later marks",
    "live": "Live estimate",
}
DOUBT_NAMES = {"data_gap": "Doubtful", "trust_drop": "Trust dropped"}
_FIGURE = Markup('<span data-figure="{}" data-view="{}" data-week="{}" data-scope="{}"{}>{}</span>')


@dataclass(frozen=True)
class WeekFigures:
    """One week in one view. `rows` holds each scope's row of the trust table, as it is shown."""

    week: int
    view: str
    doubt: Cause | None
    rows: Mapping[str, Any]

    @classmethod
    def of(cls, rows: Iterable[Any], doubt: Doubt, as_of_week: int) -> "WeekFigures":
        by_scope = {row.scope: row for row in rows}
        week, view = int(by_scope["overall"].week), by_scope["overall"].view
        return cls(week, view, doubt.of_figures(view, week, as_of_week), by_scope)

    @property
    def classes(self) -> list[str]:
        return [scope for scope in self.rows if scope not in ("overall", "global")]

    @property
    def at_risk(self) -> str:
        return self.classes[-1]

    @property
    def found(self) -> float | None:
        return self.value(self.at_risk, "accuracy")

    @property
    def flags_right(self) -> float | None:
        return self.value(self.at_risk, "precision")

    @property
    def right(self) -> float | None:
        return self.value("overall", "accuracy")

    @property
    def view_name(self) -> str:
        return VIEW_NAMES[self.view]

    def value(self, scope: str, column: str) -> float | None:
        """None where it is withheld or undefined."""
        found = getattr(self.rows.get(scope), column, None)
        return None if found is None or math.isnan(found) else float(found)

    def percent(self, scope: str, column: str) -> Markup:
        """A share for a page, or a dash. Its markup says which figure it is."""
        if (share := self.value(scope, column)) is None:
            return Markup(wording.DASH)
        doubt = Markup(' data-doubt="{}"').format(self.doubt) if self.doubt else ""
        return _FIGURE.format(column, self.view, self.week, scope, doubt, wording.percent(share))

    @property
    def tag(self) -> Markup:
        return doubt_tag(self.doubt)


def doubt_tag(cause: Cause | None) -> Markup:
    tag = Markup('<span class="tag warn">{}</span>')
    return tag.format(DOUBT_NAMES[cause]) if cause else Markup()


def best_rows(trust: pd.DataFrame) -> pd.DataFrame:
    """Each week's rows in the best view that there is of it, as last worked out."""
    ranked = trust.assign(rank=trust.view.map(list(VIEW_NAMES).index))
    ranked = ranked.sort_values(["week", "rank", "as_of_week"], ascending=[True, True, False])
    keys = ["week", "view", "as_of_week"]
    return trust.merge(ranked.drop_duplicates("week")[keys]).sort_values("week", kind="stable")


def by_week(rows: pd.DataFrame, doubt: Doubt) -> dict[int, WeekFigures]:
    """`rows` holds one view of each week, with small numbers withheld."""
    weeks: dict[int, list[Any]] = {}
    for week, row in zip(rows.week.tolist(), rows.itertuples(), strict=True):
        weeks.setdefault(week, []).append(row)
    return {week: WeekFigures.of(own, doubt, own[0].as_of_week) for week, own in weeks.items()}


def opening(weeks: Mapping[int, WeekFigures]) -> WeekFigures | None:
    """The latest week. A closed year opens half-way: by its end, little was left to predict."""
    every = list(weeks.values())
    if not every:
        return None
    return every[(len(every) - 1) // 2 if every[-1].view == "realised" else -1]
