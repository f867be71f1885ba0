"""Checks on records that take the rest of their year: its scale, and its other assessments."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trustcast import limits
from trustcast.arrays import Flags
from trustcast.course.definition import Course
from trustcast.events import export
from trustcast.events.batch import Refusal, YearId
from trustcast.events.retractions import Retractions
from trustcast.events.values import truths
from trustcast.state.year import UnknownCourseError, course_details

# The types of stored record that the checks read.
CONTEXT = ("course", "retraction", "assessment", "category")
CHECKED = ("outcome", "assessment", "category")
OFF_SCALE = f"`average` is more than {limits.BONUS} times the course's `scale`"
WRONG_SCALE = "it came with many outcomes that are over the course's `scale`, so is on another too"
TOO_MANY = {
    "assessment": f"its year already has {limits.ASSESSMENTS:,} assessments",
    "category": f"its year already has {limits.ASSESSMENTS:,} categories",
}
TOO_MANY_MODELS = f"its year already has predictions of {limits.MODELS} other models"
_WRONG_SCALE_SHARE = 0.25


def admit(name: YearId, known: pa.Table, offered: pa.Table) -> tuple[pa.Table, list[Refusal]]:
    """The offered records that the year can take, and the others. Both tables have one schema."""
    reasons = _off_scale(name, known, offered)
    reasons |= {reason: _over_the_limit(kind, known, offered) for kind, reason in TOO_MANY.items()}
    refused = [
        refusal
        for reason, rows in reasons.items()
        if rows.any()
        for refusal in export.refusals(name, offered.filter(rows), reason)
    ]
    if refused:
        offered = offered.filter(~np.logical_or.reduce(list(reasons.values())))
    return offered, refused


def admit_predictions(
    name: YearId, known: Collection[str], offered: pa.Table
) -> tuple[pa.Table, list[Refusal]]:
    """The same for predictions, given the models that the year has."""
    models = offered["model"].cast(pa.string())
    new = [model for model in pc.unique(models).to_pylist() if model not in known]
    if not (excess := new[max(limits.MODELS - len(known), 0) :]):
        return offered, []
    over = truths(pc.is_in(models, pa.array(excess)))
    return offered.filter(~over), list(export.refusals(name, offered.filter(over), TOO_MANY_MODELS))


def of_types(records: pa.Table, *types: str) -> pa.Table:
    return records.filter(pc.is_in(records["type"], pa.array(types)))


def _off_scale(name: YearId, known: pa.Table, offered: pa.Table) -> dict[str, Flags]:
    """Low percentages fit a scale of 20, so outcomes that come together are judged together."""
    averages = offered["average"].to_numpy()
    stated = ~np.isnan(averages)
    if not stated.any():
        return {}
    both = pa.concat_tables([known, offered])
    try:
        details = course_details(
            name, of_types(both, "course"), Retractions(of_types(both, "retraction"))
        )
    except UnknownCourseError:
        return {}
    over = averages > limits.BONUS * Course.of(details).grading.scale
    together = over.sum() >= max(_WRONG_SCALE_SHARE * stated.sum(), 3)
    return {OFF_SCALE: over, WRONG_SCALE: stated & ~over & together}


def _over_the_limit(kind: str, known: pa.Table, offered: pa.Table) -> Flags:
    if len(known) + len(offered) <= limits.ASSESSMENTS:
        return np.zeros(len(offered), bool)
    announced = [of_types(each, kind)[kind] for each in (known, offered)]
    in_order = pc.unique(
        pa.chunked_array([chunk for each in announced for chunk in each.chunks], pa.string())
    )
    room = max(limits.ASSESSMENTS, len(pc.unique(announced[0])))
    announces = truths(pc.equal(offered["type"], kind))
    return announces & truths(pc.is_in(offered[kind], in_order[room:]))
