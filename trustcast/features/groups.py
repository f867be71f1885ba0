"""The groups of features that contributions are given for. Pages call each a topic."""

from typing import NamedTuple

from trustcast.features import activity, habits, peers, work


class FeatureGroup(NamedTuple):
    label: str
    columns: tuple[str, ...]
    value_column: str  # the column that is published as the group's `value_`


FEATURE_GROUPS = {
    "marks": FeatureGroup("marks so far", work.MARKS + habits.MARKS + peers.MARKS, "mark"),
    "handed_in": FeatureGroup(
        "work handed in", work.HANDING_IN + habits.HANDING_IN + peers.WORK, "missed"
    ),
    "lateness": FeatureGroup("timing of work", work.TIMING + peers.TIMING, "lateness"),
    "recent_activity": FeatureGroup("activity in recent weeks", activity.RECENT, "month_rank"),
    "activity": FeatureGroup("activity since the start", activity.OVERALL, "year_rank"),
    "idle": FeatureGroup("last visit", activity.IDLE + peers.ACTIVITY, "idle"),
}
INPUTS = "record"  # the group of the enrolment attributes that a course names as inputs
LABELS = {name: group.label for name, group in FEATURE_GROUPS.items()} | {
    INPUTS: "record at enrolment"
}
