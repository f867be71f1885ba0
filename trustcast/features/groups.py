"""The groups of features that contributions are given for. Pages call each a topic."""

from collections.abc import Callable
from typing import NamedTuple

from trustcast.features import activity, work


class FeatureGroup(NamedTuple):
    label: str
    columns: tuple[str, ...]
    value_column: str  # the column whose value is shown for the group
    formatter: Callable[[float, float], str]  # from that value and the course's scale


def _mark(value: float, scale: float) -> str:
    return f"{value * scale:.1f} out of {scale:g}"


def _missed(value: float, _: float) -> str:
    return f"{value:.0%} of the work due is missing" if value else "nothing is missing"


def _days(days: float) -> str:
    return "1 day" if round(days) == 1 else f"{days:.0f} days"


def _lateness(value: float, _: float) -> str:
    if not round(value):
        return "on time"
    return f"{_days(abs(value))} {'late' if value > 0 else 'early'} on average"


def _rank(value: float, _: float) -> str:
    if value < 0.05:
        return "among the least active"
    return f"busier than {min(round(10 * value), 9)} in 10"


def _idle(value: float, _: float) -> str:
    return _days(value) if value else "none"


FEATURE_GROUPS = {
    "marks": FeatureGroup("marks so far", work.MARKS, "mark", _mark),
    "handed_in": FeatureGroup("work handed in", work.HANDING_IN, "missed", _missed),
    "lateness": FeatureGroup("timing of work", work.TIMING, "lateness", _lateness),
    "recent_activity": FeatureGroup(
        "activity in recent weeks", activity.RECENT, "month_rank", _rank
    ),
    "activity": FeatureGroup("activity since the start", activity.OVERALL, "year_rank", _rank),
    "idle": FeatureGroup("days since the last visit", activity.IDLE, "idle", _idle),
}
INPUTS = "record"  # the group of the enrolment attributes that a course names as inputs
LABELS = {name: group.label for name, group in FEATURE_GROUPS.items()} | {
    INPUTS: "record at enrolment"
}


def in_words(topic: str, value: float, scale: float) -> str:
    """A `value_<topic>` for people. It is empty where there is no value to show.

    >>> in_words("marks", 0.62, 20), in_words("lateness", -3, 20)
    ('12.4 out of 20', '3 days early on average')
    """
    return FEATURE_GROUPS[topic].formatter(value, scale) if value == value else ""
