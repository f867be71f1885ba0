"""Features of a learner's graded work. Assessments of weight 0 are left out."""

from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.state import Snapshot

MARKS = ("mark", "last_mark", "mark_gap", "last_gap")
HANDING_IN = (
    "marked", "has_marks", "evidence", "done", "ahead", "waiting", "largest", "lumpiness",
    "due_share", "overdue", "long_overdue", "overdue_for", "missed", "missed_last", "behind",
)  # fmt: skip
TIMING = ("lateness", "last_lateness")
NAMES = (*MARKS, *HANDING_IN, *TIMING)

_DEFAULT_MARK = 0.7  # the mean mark of a cohort that has no marks yet
_PRIOR_MARKS = 5  # an assessment's mean is shrunk to the cohort's, as if by this many marks
_MINOR_SHARE = 0.025  # an assessment with a smaller share is not counted in `done`


@dataclass(frozen=True)
class WorkFeatures:
    """Rows are the assessments that carry weight, and columns are learners."""

    columns: Flags  # which of the snapshot's assessments those are
    marked: Flags
    mark: Floats
    handed_in: Flags
    late: Floats  # in days
    due: Flags
    days_past_due: Floats  # 0 until it is due
    recency: Floats  # 1 until it is due, then fading over about three weeks
    peer_rate: Floats  # the share of classmates who handed it in, once it is due

    @classmethod
    def of(cls, snapshot: Snapshot) -> "WorkFeatures":
        columns = np.asarray(snapshot.share.any(axis=0))
        mark, handed_in, due = (
            each.T[columns] for each in (snapshot.mark, snapshot.handed_in, snapshot.due)
        )
        marked, handed, days_past_due = (
            ~np.isnan(mark),
            ~np.isnan(handed_in),
            np.maximum(snapshot.day - due, 0),
        )
        late = np.clip(np.where(handed, handed_in - due, 0), -14, 28)
        peer_rate = _mean(handed.T, ((days_past_due > 0) & np.isnan(snapshot.left)).T, 0)[:, None]
        recency = np.exp(-np.minimum(days_past_due / 20, 50))
        mark = np.where(marked, mark, 0)
        return cls(
            columns,
            marked,
            mark,
            handed,
            late,
            days_past_due > 0,
            days_past_due,
            recency,
            peer_rate,
        )

    def extract(self, share: Floats) -> dict[str, Floats]:
        """Under a snapshot's `share`, or another that gives weight to the same assessments."""
        share = share.T[self.columns]
        return self._marks(share) | self._handing_in(share) | self._open(share)

    def _marks(self, share: Floats) -> dict[str, Floats]:
        """The gaps are to classmates' marks on the same work, so they allow for its difficulty."""
        mark, weight = self.mark, share * self.marked
        cohort_mean = _mean(mark.ravel(), weight.ravel(), _DEFAULT_MARK)
        gap = (
            mark
            - (
                (mark.sum(axis=1) + _PRIOR_MARKS * cohort_mean)
                / (self.marked.sum(axis=1) + _PRIOR_MARKS)
            )[:, None]
        )
        mean, recent = _mean(mark, weight, cohort_mean), np.sqrt(weight * self.recency)
        total = np.round(weight.sum(axis=0), 12)
        return {
            "mark": mean,
            "last_mark": _mean(mark, recent, mean),
            "mark_gap": _mean(gap, np.sqrt(weight), 0),
            "last_gap": _mean(gap, recent, 0),
            "marked": total,
            "has_marks": np.sign(total),
            "evidence": np.sqrt(total),
        }

    def _handing_in(self, share: Floats) -> dict[str, Floats]:
        """Missed work is weighted by the share of classmates who handed it in."""
        missing, root = self.due & ~self.handed_in, np.sqrt(share)
        unusual, due, handed = missing * self.peer_rate, root * self.due, root * self.handed_in
        return {
            "done": np.sqrt((self.handed_in & (share > _MINOR_SHARE)).sum(axis=0)),
            "ahead": np.sign((handed * ~self.due).sum(axis=0)),
            "due_share": (share * self.due).sum(axis=0),
            "overdue_for": _mean(np.minimum(self.days_past_due, 42), share * missing, 0),
            "missed": _mean(missing, share * self.due, 0),
            "missed_last": _mean(unusual, due * self.recency, 0),
            "behind": _mean(unusual * (1 - self.recency), due, 0),
            "lateness": _mean(self.late, handed, 0),
            "last_lateness": _mean(
                self.late / np.sqrt(1 + abs(self.late)), handed * self.recency, 0
            ),
        }

    def _open(self, share: Floats) -> dict[str, Floats]:
        """What the weight that is not marked yet is made of."""
        part = share * ~self.marked / np.maximum(1 - (share * self.marked).sum(axis=0), 1e-9)
        overdue = part * (self.due & ~self.handed_in)
        return {
            "waiting": (part * self.handed_in).sum(axis=0),
            "overdue": overdue.sum(axis=0),
            "long_overdue": (overdue * (1 - self.recency)).sum(axis=0),
            "largest": part.max(axis=0, initial=0),
            "lumpiness": (part**2).sum(axis=0),
        }


def _mean(values: Floats | Flags, weights: Floats | Flags, default: Floats | float) -> Floats:
    total = weights.sum(axis=0)
    return np.where(total > 0, (values * weights).sum(axis=0) / (total + (total == 0)), default)
