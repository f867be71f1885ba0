"""Who a gradebook shows to have joined, and to have left."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa

from consumers.common.implied import ALWAYS
from consumers.course_file.schema import CourseFile
from consumers.exports.mark_timing import MarkTiming
from consumers.exports.validation import checked
from consumers.exports.versions import Versions
from trustcast.events.batch import Batch

# If more than this share of the learners go missing at once, the export is of one group only.
_MAX_LEAVING_SHARE = 0.2
_PARTIAL = "too many learners are missing for them all to have withdrawn: is it one group's export?"


def joined(
    source: str, rows: pd.DataFrame, course_file: CourseFile, timing: MarkTiming, versions: Versions
) -> Iterator[Batch]:
    """Those in the first export were there from the start, unless a log says when they came."""
    excluded = pa.table({"learner": pa.array(rows.excluded.dropna())})
    yield versions.retract("enrolment", excluded, timing.taken, datetime.fromisoformat(ALWAYS))
    rows = rows.dropna(subset="learner").drop_duplicates("learner", keep="last")
    eve = course_file.calendar.instant(-1).replace(tzinfo=None)
    unlogged = np.datetime64(timing.previous or eve, "us")
    logged = timing.last("enrolled", rows.learner)
    times = pd.DatetimeIndex(np.where(np.isnat(logged), unlogged, logged), tz="UTC")
    people = rows[["row", "learner", "name", "email", "group"]].assign(time=times)
    if timing.previous:
        people = people.assign(received=pd.Timestamp(timing.taken, tz="UTC"))
    yield versions.assign_ids(checked("enrolment", course_file, source, people), timing.taken)


def left(
    source: str, rows: pd.DataFrame, course_file: CourseFile, timing: MarkTiming, versions: Versions
) -> Iterator[Batch]:
    """Those who are suspended, or no longer listed. Whoever is listed again is back."""
    rows, at = rows.dropna(subset="learner"), timing.taken
    active = pa.table({"learner": pa.array(rows.learner[~rows.suspended])})
    yield versions.retract("withdrawal", active, at, at)
    enrolled, gone = (
        set(versions.before(kind, at)["learner"].to_pylist())
        for kind in ("enrolment", "withdrawal")
    )
    missing = enrolled - gone - set(rows.learner.tolist())
    if len(missing) > max(1, _MAX_LEAVING_SHARE * len(enrolled - gone)):
        yield Batch(ignored=Counter({_PARTIAL: len(missing)}))
        missing = set()
    leavers = pd.Series(sorted({*rows.learner[rows.suspended], *missing}), dtype="str")
    times = pd.Series(timing.last("suspended", leavers)).where(~leavers.isin(missing)).fillna(at)
    people = pd.DataFrame({"row": 1, "learner": leavers, "time": times.dt.tz_localize("UTC")})
    yield versions.assign_ids(checked("withdrawal", course_file, source, people), at)
