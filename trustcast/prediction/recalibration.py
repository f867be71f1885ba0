"""Corrects the outcome estimator by how this year's work has compared with its forecasts.

No final average is known while a year runs. So each week the estimator also forecasts how much
of their next work learners will hand in, and its marks, and later weeks check both.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from trustcast.arrays import Floats
from trustcast.models.estimator import OutcomeEstimator
from trustcast.results import WeeklyResult, WorkEvidence
from trustcast.state import Snapshot
from trustcast.state.timeline import positions
from trustcast.training import next_work

_PERSISTENCE_SD = 0.25  # between years, in log-odds
_HALF_WEIGHT_SHARE = 0.05  # of a year's work: with this much due, a residual counts for half
_MARKING_GAIN = 0.7  # the relative change of the rate for a unit residual in the marks
_MAX_MARKING = 0.15
_NOVELTY = 4  # how much more a course differs from others than from its own past
_ALERT_LAG_WEEKS = 2  # a fault begins before its alert fires


def gather_evidence(snapshot: Snapshot, earlier: Sequence[WeeklyResult]) -> WorkEvidence:
    """Adds this week's residuals, unless an alert is firing: that would learn the fault."""
    healthy = _before_the_alerts(earlier)
    evidence = healthy[-1].state.evidence if healthy else WorkEvidence()
    no_work_yet = np.isnan(snapshot.handed_in).all()  # then it is the data that are missing
    if not earlier or len(healthy) < len(earlier) or no_work_yet:
        return evidence
    observed = next_work.marks(snapshot, 7 * earlier[-1].week, snapshot.day)
    mark, weight, points = _aligned(earlier[-1], "mark", snapshot, observed)
    evidence = replace(
        evidence,
        marked=evidence.marked + float(weight.sum()),
        extra_points=evidence.extra_points + float((points - weight * mark).sum()),
    )
    for week in earlier:
        if 7 * (week.week + next_work.horizon(snapshot)) == snapshot.day:
            observed = next_work.handed_in(snapshot, 7 * week.week)
            share, due, done = _aligned(week, "handing_in", snapshot, observed)
            evidence = replace(
                evidence,
                due=evidence.due + float(due.sum()),
                extra_handed_in=evidence.extra_handed_in + float((done - due * share).sum()),
                variance=evidence.variance + float((due * share * (1 - share)).sum()),
            )
    return evidence


def recalibrate(
    estimator: OutcomeEstimator, evidence: WorkEvidence, snapshot: Snapshot, foreign_share: float
) -> OutcomeEstimator:
    """Each residual is shrunk towards 0: more so when learners are few, or little work is in.

    It is shrunk less as far as the forecast rests on the starter or on other courses.
    """
    novelty = 1 + _NOVELTY * foreign_share**2
    learners = max(int((~(snapshot.left < snapshot.start)).sum()), 1)
    persistence = 0.0
    if evidence.variance > 0:
        share_due = evidence.due / learners / next_work.horizon(snapshot)
        information = learners * evidence.variance / evidence.due * max(1, np.sqrt(6 * share_due))
        noise = 1 / (information * _PERSISTENCE_SD**2) + _HALF_WEIGHT_SHARE / share_due
        shift = evidence.extra_handed_in / evidence.variance / (1 + noise / novelty)
        persistence = float(np.clip(shift, -1, 1))
    residual = evidence.extra_points / (evidence.marked + (0.2 * learners + 10) / novelty)
    marking = 1 + float(np.clip(_MARKING_GAIN * residual, -_MAX_MARKING, _MAX_MARKING))
    return replace(estimator, persistence=persistence, marking=marking)


def _aligned(week: WeeklyResult, column: str, snapshot: Snapshot, observed: Floats) -> Floats:
    """Three rows: one of a week's forecasts, and the weight and the points observed since."""
    forecasts = week.memory["next_work"]
    rows = positions(pa.array(forecasts["learner"], pa.string()), snapshot.learners)
    return np.vstack([forecasts[column].to_numpy()[rows >= 0], observed[rows[rows >= 0]].T])


def _before_the_alerts(earlier: Sequence[WeeklyResult]) -> Sequence[WeeklyResult]:
    """Every week or, while alerts are firing, those from a little before they began."""
    if not earlier or not _in_doubt(earlier[-1]):
        return earlier
    quiet = max((count for count, week in enumerate(earlier, 1) if not _in_doubt(week)), default=0)
    return earlier[: max(quiet + 1 - _ALERT_LAG_WEEKS, 0)]


def _in_doubt(week: WeeklyResult) -> bool:
    """No alert that rests on an outside model's predictions may reach the beliefs."""
    return bool(week.state.alerts.gaps if week.training.outside else week.firing)
