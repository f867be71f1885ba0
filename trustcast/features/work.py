"""Features of a learner's graded work. Work that carries no weight says nothing reliable."""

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

_MIDDLING = 0.7  # stands for the mark of a cohort that has none yet
_FEW = 5  # an assessment's mean mark starts as the cohort's, with the weight of this many marks
_MINOR = 0.025  # a share under which an assessment is no milestone


@dataclass(frozen=True)
class WorkFeatures:
    """Rows are the assessments that carry weight, and columns are learners."""

    columns: Flags  # which of the snapshot's assessments those are
    marked: Flags
    mark: Floats
    handed_in: Flags
    late: Floats  # in days
    due: Flags
    since: Floats  # days since it fell due
    fresh: Floats  # 1 until it is due, then fading over about three weeks
    by_peers: Floats  # the share of classmates who handed it in, once it is due

    @classmethod
    def of(cls, now: Snapshot) -> "WorkFeatures":
        columns = np.asarray(now.share.any(axis=0))
        mark, handed_in, due = (each.T[columns] for each in (now.mark, now.handed_in, now.due))
        marked, handed, since = ~np.isnan(mark), ~np.isnan(handed_in), np.maximum(now.day - due, 0)
        late = np.clip(np.where(handed, handed_in - due, 0), -14, 28)
        by_peers = _mean(handed.T, ((since > 0) & np.isnan(now.left)).T, 0)[:, None]
        fresh = np.exp(-np.minimum(since / 20, 50))
        mark = np.where(marked, mark, 0)
        return cls(columns, marked, mark, handed, late, since > 0, since, fresh, by_peers)

    def describe(self, share: Floats) -> dict[str, Floats]:
        """Under a snapshot's `share`, or another that gives weight to the same assessments."""
        share = share.T[self.columns]
        return self._marks(share) | self._handing_in(share) | self._open(share)

    def _marks(self, share: Floats) -> dict[str, Floats]:
        """The gaps are to classmates' marks on the same work, so they allow for its difficulty."""
        mark, weight = self.mark, share * self.marked
        usual = _mean(mark.ravel(), weight.ravel(), _MIDDLING)
        gap = mark - ((mark.sum(axis=1) + _FEW * usual) / (self.marked.sum(axis=1) + _FEW))[:, None]
        mean, recent = _mean(mark, weight, usual), np.sqrt(weight * self.fresh)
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
        """Missing what most classmates handed in says more than missing what nobody did."""
        missing, root = self.due & ~self.handed_in, np.sqrt(share)
        unusual, due, handed = missing * self.by_peers, root * self.due, root * self.handed_in
        return {
            "done": np.sqrt((self.handed_in & (share > _MINOR)).sum(axis=0)),
            "ahead": np.sign((handed * ~self.due).sum(axis=0)),
            "due_share": (share * self.due).sum(axis=0),
            "overdue_for": _mean(np.minimum(self.since, 42), share * missing, 0),
            "missed": _mean(missing, share * self.due, 0),
            "missed_last": _mean(unusual, due * self.fresh, 0),
            "behind": _mean(unusual * (1 - self.fresh), due, 0),
            "lateness": _mean(self.late, handed, 0),
            "last_lateness": _mean(self.late / np.sqrt(1 + abs(self.late)), handed * self.fresh, 0),
        }

    def _open(self, share: Floats) -> dict[str, Floats]:
        """What the weight that is not marked yet is made of."""
        part = share * ~self.marked / np.maximum(1 - (share * self.marked).sum(axis=0), 1e-9)
        overdue = part * (self.due & ~self.handed_in)
        return {
            "waiting": (part * self.handed_in).sum(axis=0),
            "overdue": overdue.sum(axis=0),
            "long_overdue": (overdue * (1 - self.fresh)).sum(axis=0),
            "largest": part.max(axis=0, initial=0),
            "lumpiness": (part**2).sum(axis=0),
        }


def _mean(values: Floats | Flags, weights: Floats | Flags, otherwise: Floats | float) -> Floats:
    total = weights.sum(axis=0)
    return np.where(total > 0, (values * weights).sum(axis=0) / (total + (total == 0)), otherwise)
