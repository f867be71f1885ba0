"""Which assessment a change of grade in a log is about: the log gives only an item's number."""

from collections import defaultdict

import pandas as pd

from consumers.course_file.schema import CourseFile
from trustcast.folding import folded

TOTAL_OVERRIDDEN = "total_overridden"
_UNLISTED = ""  # an item that is named, and is none of the course file's assessments


def resolved(facts: pd.DataFrame, actions: pd.DataFrame, course_file: CourseFile) -> pd.DataFrame:
    """The facts with the `assessment` of each change of grade, where the logs tell it."""
    changes = facts.action.isin(["grade_changed", "recalculated"])
    if not changes.any():
        return facts
    saved = actions.dropna(subset="item_type").sort_values("time")
    saved = saved.drop_duplicates("item", keep="last")
    totals = saved["item"][saved.item_type.isin(["course", "category"])]
    on_work = facts[~facts["item"].isin(totals)]
    assessments = _by_name(saved, course_file) | _by_marking(on_work)
    # An old Moodle logs a recalculated total in the name of whoever marked the work.
    alone = ~facts[changes].duplicated(["learner", "time"], keep=False)
    overridden = facts["item"].isin(saved["item"][saved.item_type == "course"])
    overridden &= facts.action.eq("grade_changed") & facts.index.isin(alone.index[alone])
    return facts.assign(
        assessment=facts.assessment.mask(changes, facts["item"].map(assessments).astype("str")),
        action=facts.action.mask(overridden, TOTAL_OVERRIDDEN),
    )


def _by_name(saved: pd.DataFrame, course_file: CourseFile) -> dict[str, str]:
    """The gradebook puts an activity's kind before its name, and the log does not."""
    activities = defaultdict(list)
    for each in course_file.assessments:
        activities[folded(each.name.partition(":")[2])].append(each.identity)
    found = {}
    twins = saved.duplicated(["item_type", "item_name"], keep=False)
    for item, kind, name in saved.loc[~twins, ["item", "item_type", "item_name"]].to_numpy():
        named = course_file.assessment(None, name) if name else None
        matching = activities[folded(name)] if name and kind == "mod" else []
        matching = matching or ([named.identity] if named else [_UNLISTED])
        if len(matching) == 1:
            found[item] = matching[0]
    return found


def _by_marking(facts: pd.DataFrame) -> dict[str, str]:
    """Marking an activity changes its item's grade at the same moment."""
    markings = facts[facts.action.isin(["graded", "attempted"])].dropna(subset="assessment")
    changes = facts.loc[facts.action == "grade_changed", ["learner", "time", "item"]]
    pairs = changes.merge(markings[["learner", "time", "assessment"]], on=["learner", "time"])
    pairs, changes = (
        pairs.drop(columns="time").drop_duplicates(),
        changes.drop_duplicates(["learner", "item"]),
    )
    votes = pairs.value_counts(["item", "assessment"]).reset_index()
    votes = votes[2 * votes["count"] > changes["item"].value_counts()[votes["item"]].to_numpy()]
    votes = votes.drop_duplicates("assessment").drop_duplicates("item")
    return dict(zip(votes["item"], votes.assessment, strict=True))
