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
MAX_OVERDUE_DAYS = 42

_DEFAULT_MARK = 0.7  # the mean mark of a cohort that has no marks yet
_TELLING_SHARE, _TELLING_LEARNERS = 0.25, 5  # with marks, for the cohort's mean to count in full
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
    expected: Flags  # False where it fell due before the learner joined
    days_past_due: Floats  # 0 until it is due
    recency: Floats  # 1 until it is due, then fading over about three weeks
    peer_rate: Floats  # the share of classmates who handed it in, once it is due

    @classmethod
    def of(cls, snapshot: Snapshot) -> "WorkFeatures":
        columns = np.asarray(snapshot.share.any(axis=0))
        mark, due = snapshot.mark.T[columns], snapshot.due.T[columns]
        handed_in_on = snapshot.handed_in.T[columns]
        marked, handed_in = ~np.isnan(mark), ~np.isnan(handed_in_on)
        # Until anybody's work is in, it is the data that are missing, and nothing is overdue.
        days_past_due = np.maximum(snapshot.day - due, 0) * handed_in.any()
        expected = ~due_before_joining(snapshot, due, handed_in_on)
        counted = (days_past_due > 0) & expected & np.isnan(snapshot.left)
        return cls(
            columns=columns,
            marked=marked,
            mark=np.where(marked, mark, 0),
            handed_in=handed_in,
            late=np.clip(np.where(handed_in & expected, handed_in_on - due, 0), -14, 28),
            due=days_past_due > 0,
            expected=expected,
            days_past_due=days_past_due,
            recency=np.exp(-np.minimum(days_past_due / 20, 50)),
            peer_rate=_mean(handed_in.T, counted.T, 0)[:, None],
        )

    def extract(self, share: Floats) -> dict[str, Floats]:
        """Under a snapshot's `share`, or another that gives weight to the same assessments."""
        share = share.T[self.columns]
        return self._marks(share) | self._handing_in(share) | self._open(share)

    def _marks(self, share: Floats) -> dict[str, Floats]:
        """The gaps are to classmates' marks on the same work, so they allow for its difficulty."""
        mark, weight = self.mark, share * self.marked
        cohort_mean = _cohort_mean(mark, weight)
        prior = _PRIOR_MARKS * cohort_mean
        by_assessment = (mark.sum(axis=1) + prior) / (self.marked.sum(axis=1) + _PRIOR_MARKS)
        gap = mark - by_assessment[:, None]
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
        """Habits, from the work expected of the learner. A rare miss counts for more."""
        owed, root = self.due & self.expected, np.sqrt(share)
        missing, handed = owed & ~self.handed_in, root * self.handed_in
        unusual, due, timed = missing * self.peer_rate, root * owed, handed * self.expected
        damped_late = self.late / np.sqrt(1 + abs(self.late))
        return {
            "done": np.sqrt((self.handed_in & (share > _MINOR_SHARE)).sum(axis=0)),
            "ahead": np.sign((handed * ~self.due).sum(axis=0)),
            "due_share": (share * self.due).sum(axis=0),
            "overdue_for": _mean(
                np.minimum(self.days_past_due, MAX_OVERDUE_DAYS), share * missing, 0
            ),
            "missed": _mean(missing, share * owed, 0),
            "missed_last": _mean(unusual, due * self.recency, 0),
            "behind": _mean(unusual * (1 - self.recency), due, 0),
            "lateness": _mean(self.late, timed, 0),
            "last_lateness": _mean(damped_late, timed * self.recency, 0),
        }

    def _open(self, share: Floats) -> dict[str, Floats]:
        """What the weight that is not marked yet is made of.

        Work due before a learner joined is overdue here, since it counts as 0 unless excused.
        """
        part = share * ~self.marked / np.maximum(1 - (share * self.marked).sum(axis=0), 1e-9)
        overdue = part * (self.due & ~self.handed_in)
        return {
            "waiting": (part * self.handed_in).sum(axis=0),
            "overdue": overdue.sum(axis=0),
            "long_overdue": (overdue * (1 - self.recency)).sum(axis=0),
            "largest": part.max(axis=0, initial=0),
            "lumpiness": (part**2).sum(axis=0),
        }


def due_before_joining(snapshot: Snapshot, due: Floats, handed_in_on: Floats) -> Flags:
    """Work that fell due before a learner's start, or before they joined a class under way.

    An enrolment's date counts only if most classmates were enrolled by the due date and the
    learner had handed nothing in yet. Otherwise it is the roster that came late.
    """
    if not due.size:
        return np.zeros(due.shape, bool)
    joined = np.where((handed_in_on < snapshot.joined).any(axis=0), -np.inf, snapshot.joined)
    under_way = np.median(snapshot.joined) <= due
    return np.asarray((due < snapshot.start) | ((due < joined) & under_way))


def _cohort_mean(mark: Floats, weight: Floats) -> Floats:
    """It stands in for everyone who has no mark yet, so the first few marks must not set it."""
    enough = max(_TELLING_SHARE * weight.shape[1], _TELLING_LEARNERS)
    credibility = min(weight.any(axis=0).sum() / enough, 1) ** 2
    mean = _mean(mark.ravel(), weight.ravel(), _DEFAULT_MARK)
    return np.asarray(mean + (1 - credibility) * (_DEFAULT_MARK - mean))


def _mean(values: Floats | Flags, weights: Floats | Flags, default: Floats | float) -> Floats:
    total = weights.sum(axis=0)
    weighted = np.einsum("i...,i...->...", values, weights, dtype=float)
    return np.where(total > 0, weighted / (total + (total == 0)), default)
