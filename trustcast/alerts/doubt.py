"""Which of a year's predictions and trust figures its alerts put in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from trustcast.alerts.changes import doubtful_weeks, unresolved_gaps
from trustcast.results import Alert

Cause = Literal["data_gap", "trust_drop"]


@dataclass(frozen=True)
class Doubt:
    gap_weeks: frozenset[int] = frozenset()  # predicted from data that seemed missing or wrong
    drop_weeks: frozenset[int] = frozenset()  # predicted while a trust drop fired
    gap_unresolved: bool = False

    @classmethod
    def of(cls, changes: Sequence[Alert], last_week: int) -> "Doubt":
        if not changes:
            return cls()
        return cls(
            frozenset(doubtful_weeks(changes, last_week)),
            frozenset(doubtful_weeks(changes, last_week, "trust_drop")),
            bool(unresolved_gaps(changes)),
        )

    def of_predictions(self, week: int) -> Cause | None:
        return self.of_figures("live", week, week)

    def of_figures(self, view: str, week: int, as_of_week: int) -> Cause | None:
        """A gap spoils the weeks predicted in it, and every judgement made during it.

        A drop shows that the live estimate was too hopeful. The later views are its evidence.

        >>> doubt = Doubt(gap_weeks=frozenset({5}), drop_weeks=frozenset({2}))
        >>> [doubt.of_figures("revised", 2, now) for now in (4, 5, 6)]
        [None, 'data_gap', None]
        >>> doubt.of_figures("live", 2, 2)
        'trust_drop'
        """
        if week in self.gap_weeks or as_of_week in self.gap_weeks:
            return "data_gap"
        return "trust_drop" if view == "live" and week in self.drop_weeks else None
