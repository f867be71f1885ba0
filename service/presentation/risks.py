"""The two risks, as pages and reports show them."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd
from markupsafe import Markup

from service.presentation import figures, wording
from trustcast.suppression import shown_risks

MEANINGS = {  # of not passing, by whether results are stated
    True: "Not passing is failing or withdrawing, by the official result.",
    False: (
        "Few or no official results are on record, so not passing here means ending under the "
        "pass mark or withdrawing."
    ),
}
_COUNT = Markup('<span data-risk="{}" data-view="{}" data-week="{}">{}</span>')


@dataclass(frozen=True)
class RiskRow:
    """One risk in one week and view, with small numbers withheld."""

    row: Any

    @property
    def week(self) -> int:
        return int(self.row.week)

    @property
    def known(self) -> bool:
        return bool(self.row.view == "realised")

    @property
    def withheld(self) -> bool:
        return self.value("n") is None

    @property
    def meaning(self) -> str:
        return MEANINGS[bool(self.row.by_result)]

    @property
    def count(self) -> Markup:
        """In whole learners, or a dash. Its markup says which figure it is."""
        if (learners := self.value("n")) is None:
            return Markup(wording.DASH)
        return _COUNT.format(self.row.scope, self.row.view, self.week, f"{round(learners):,}")

    @property
    def range(self) -> str:
        """Such as "45 to 80", or a dash."""
        low, high = self.value("n_low"), self.value("n_high")
        return wording.DASH if low is None or high is None else f"{low:,.0f} to {high:,.0f}"

    def value(self, column: str) -> float | None:
        found = getattr(self.row, column)
        return None if found is None or math.isnan(found) else float(found)


@dataclass(frozen=True)
class RiskWeeks:
    """One risk through a year. Each table has a row for each week, with small numbers withheld."""

    live: pd.DataFrame
    best: pd.DataFrame  # each week in the best view that there is of it

    @classmethod
    def of(cls, table: pd.DataFrame, risk: str) -> "RiskWeeks":
        """From all the rows of a year that stand."""
        rows = table[table.scope == risk]
        views = rows[rows["view"] == "live"], figures.best_rows(rows)
        return cls(*(shown_risks(each).set_index("week", drop=False) for each in views))

    @property
    def realised(self) -> pd.DataFrame:
        return self.best[self.best["view"] == "realised"]

    def in_week(self, week: int) -> tuple[RiskRow, RiskRow] | None:
        """What was said live, and what is known now."""
        if week not in self.live.index:
            return None
        return RiskRow(self.live.loc[week]), RiskRow(self.best.loc[week])
