"""Why a learner was called in a replay: what raised their risk, with the fact as it then stood."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from trustcast.calls.at_risk import idle_days
from trustcast.features import LABELS
from trustcast.features.table import column
from trustcast.prediction.inference import Inference
from trustcast.prediction.reference import reference_features
from trustcast.prediction.risk_reasons import estimator_values, risk_reasons

MOST = 2
NO_REASON = "No single reason stands out"
_LEAST = 0.02  # what a reason must add to the risk of not passing


def main_reasons(inference: Inference, learners: Sequence[str]) -> list[str]:
    """Only these learners are explained, which costs far less than explaining the week."""
    if not learners:
        return []
    rows = pd.Index(inference.snapshot.learners).get_indexer(pd.Index(learners))
    base, values = estimator_values(inference, reference_features(inference), rows)
    added = risk_reasons(inference, base, values)
    facts, found = _Facts(inference), []
    for place, row in enumerate(rows.tolist()):
        points = {topic: added[f"reason_not_pass_{topic}"][place] for topic in facts.topics}
        raising = sorted((x for x in points if points[x] >= _LEAST), key=lambda x: -points[x])
        named = [f"{LABELS[x].capitalize()}: {fact}" for x in raising if (fact := facts.of(x, row))]
        found.append("; ".join(named[:MOST]) or NO_REASON)
    return found


class _Facts:
    """Each gives a learner's fact in words, or nothing where it is not against them."""

    def __init__(self, inference: Inference) -> None:
        self._now, self._features = inference.snapshot, inference.features
        self._idle = idle_days(inference)
        self.topics: dict[str, Callable[[int], str]] = {
            "marks": self._marks,
            "handed_in": self._missing,
            "lateness": self._late,
            "recent_activity": lambda row: self._rank(row, "month_rank"),
            "activity": lambda row: self._rank(row, "year_rank"),
            "idle": self._last_visit,
        }

    def of(self, topic: str, row: int) -> str:
        return self.topics[topic](row)

    def _marks(self, row: int) -> str:
        if not column(self._features, "has_marks")[row]:
            return ""
        scale = self._now.course.grading.scale
        return f"{scale * column(self._features, 'mark')[row]:.1f} out of {scale:g} on average"

    def _missing(self, row: int) -> str:
        now = self._now
        due = (now.due[row] < now.day) & (now.due[row] >= now.start[row]) & ~now.excused[row]
        missing = int((due & np.isnan(now.handed_in[row])).sum())
        return f"nothing on record for {missing} of {due.sum()} due" if missing else ""

    def _late(self, row: int) -> str:
        """Without submissions, a mark's time stands for the hand-in, and says nothing of it."""
        handed_in, marked = self._now.handed_in[row], self._now.marked[row]
        timed = ~np.isnan(handed_in) & ~(handed_in >= marked)
        late = int((timed & (handed_in > np.floor(self._now.due[row]) + 1)).sum())
        return f"{late} of {timed.sum()} late" if late else ""

    def _rank(self, row: int, feature: str) -> str:
        rank = column(self._features, feature)[row]
        if rank < 0.25:
            return "among the least active quarter"
        return "less active than most" if rank < 0.5 else ""

    def _last_visit(self, row: int) -> str:
        if self._now.activity.any() and not self._now.activity[row].any():
            return "never visited"
        days = int(self._idle[row])
        return f"none for {days} days" if days > 1 else ""
