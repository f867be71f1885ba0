"""The alert on a count of leavers that is far outside the interval that was given for it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from trustcast.alerts.wording import worded
from trustcast.results import Alert, Facts, WeeklyResult
from trustcast.results.risks import LEAVE_WEEKS
from trustcast.risks.leaving import LeaverCount, counts
from trustcast.state import Snapshot
from trustcast.suppression import too_few

KIND, SCOPE = "leavers", "leave"
_FAR = 2.5  # half-widths of the 90% interval: about four standard errors
_MIN_DIFFERENCE = 5  # learners
_CLOSING = 0.9  # of the course: registries stop taking withdrawals near its end


def review(week: WeeklyResult, now: Snapshot, earlier: Sequence[WeeklyResult]) -> WeeklyResult:
    """The week with this alert added. Once it fires, it lasts until the counts are inside again."""
    before = next((a for run in earlier[-1:] for a in run.firing if a.kind == KIND), None)
    recent = [run for run in earlier if run.week + LEAVE_WEEKS >= week.week]
    outside = _outside(counts(recent, now), week.week, 1 if before else _FAR)
    closed = week.week > _CLOSING * now.course.calendar.weeks
    # Work that is missing from the data makes learners look about to leave.
    inflated = any(alert.is_feed_gap for run in (*recent, week) for alert in run.firing)
    ignore_few = not before and (closed or inflated)
    facts = next((f for f in outside if not (ignore_few and f["cause"] == "few_leavers")), None)
    if facts is None:
        ended = Alert(week.week, "leavers", SCOPE, "resolved", "", {"reason": "leavers_usual"})
        return replace(week, alerts=(*week.alerts, worded(ended))) if before else week
    alert = worded(Alert((before or week).week, "leavers", SCOPE, "firing", "", facts))
    changes = week.alerts if before else (*week.alerts, alert)
    return replace(week, alerts=changes, firing=(*week.firing, alert))


def _outside(recent: Sequence[LeaverCount], week: int, reach: float) -> Iterator[Facts]:
    """Too many is known as soon as they have left; too few only once the four weeks are over."""
    for count in recent:
        root = count.expected**0.5
        half = reach * (count.high**0.5 - root)
        least = min(max(root - half, 0) ** 2, count.expected - _MIN_DIFFERENCE)
        if count.left > max((root + half) ** 2, count.expected + _MIN_DIFFERENCE):
            yield _facts(count, "many")
        elif count.week + LEAVE_WEEKS == week and count.left < least:
            yield _facts(count, "few")


def _facts(count: LeaverCount, side: str) -> Facts:
    facts: Facts = {"reason": f"{side}_leavers_withheld", "judged_week": count.week}
    facts["cause"] = f"{side}_leavers"
    parts = [n for part in (count.left, count.expected) for n in (part, count.learners - part)]
    if not any(n and too_few(n) for n in parts):
        facts |= {"reason": facts["cause"], "observed": count.left, "expected": count.expected}
    return facts
