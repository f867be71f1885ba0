"""Who a gradebook and its logs show to have joined, left and come back."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from consumers.common.implied import ALWAYS
from consumers.course_file.schema import CourseFile
from consumers.exports.mark_timing import NEVER, MarkTiming
from consumers.exports.parsed import among
from consumers.exports.validation import checked
from consumers.exports.versions import Versions
from trustcast.arrays import Flags, Times
from trustcast.events.batch import Batch

# If more than this share of the learners go missing at once, the export is of one group only.
_MAX_LEAVING_SHARE = 0.2
_MIN_GROUP = 3
_PARTIAL = "too many learners are missing for them all to have withdrawn: is it one group's export?"
_SECOND = timedelta(seconds=1)


def joined(
    source: str, rows: pd.DataFrame, course_file: CourseFile, timing: MarkTiming, versions: Versions
) -> Iterator[Batch]:
    """Those in the first export were there from the start, unless a log says when they came."""
    excluded = pa.table({"learner": pa.array(rows.excluded.dropna())})
    yield versions.retract(
        "enrolment", excluded, timing.exported_at, datetime.fromisoformat(ALWAYS)
    )
    rows = rows.dropna(subset="learner").drop_duplicates("learner", keep="last")
    # Not by the course's start, which may be corrected later.
    default = np.datetime64(timing.previous or ALWAYS.removesuffix("Z"), "us")
    # An enrolment that is dated after a withdrawal would undo it.
    first_change = np.fmin(
        *(timing.first(each, rows.learner) for each in ("suspended", "unenrolled"))
    )
    unlogged = np.fmin(default, first_change - np.timedelta64(_SECOND))
    logged = timing.first("enrolled", rows.learner)
    logged = np.where(logged > first_change, NEVER, logged)
    yield from versions.redate(
        "enrolment", rows[["learner"]].assign(time=logged), timing.exported_at
    )
    times = np.where(np.isnat(logged), unlogged, logged)
    people = rows[["row", "learner", "name", "email", "group"]]
    people = people.assign(time=pd.DatetimeIndex(times, tz="UTC"))
    if timing.previous:
        people = people.assign(received=pd.Timestamp(timing.exported_at, tz="UTC"))
    yield versions.assign_ids(checked("enrolment", course_file, source, people), timing.exported_at)


def left(
    source: str,
    rows: pd.DataFrame,
    earlier: pd.DataFrame,
    course_file: CourseFile,
    timing: MarkTiming,
    versions: Versions,
) -> Iterator[Batch]:
    """Those who are suspended, or enrolled `earlier` and no longer listed. The others are back."""
    rows, at = rows.dropna(subset="learner"), timing.exported_at
    # A change from before their last enrolment, or the last export that had them, is not this one.
    exports = (timing.previous, versions.last_read("retraction", before=at))
    last_export = np.datetime64(max(filter(None, exports), default=None), "us")
    stored = versions.before("withdrawal", at).select(["learner", "time"]).to_pandas()
    returned = stored.learner[timing.last("enrolled", stored.learner) > stored.time]
    back = pd.concat([rows.learner[~rows.suspended], returned])
    yield versions.retract("withdrawal", pa.table({"learner": back}), at, at)
    gone = stored[~among(stored.learner, back)]
    gone = gone.assign(time=_logged_leaving(gone.learner, rows.learner, timing))
    yield from versions.redate("withdrawal", gone, at)

    earlier = earlier[~earlier.learner.isin(gone.learner)]
    missing = earlier.learner[~among(earlier.learner, rows.learner)]
    leavers = pd.Series(sorted({*rows.learner[rows.suspended], *missing}), dtype="str")
    is_missing = leavers.isin(missing).to_numpy()
    logged = _logged_leaving(leavers, rows.learner, timing)
    dated = ~np.isnat(logged) & ~((logged <= last_export) & among(leavers, earlier.learner))
    times = pd.DatetimeIndex(np.where(dated, logged, np.datetime64(at, "us")), tz="UTC")
    people = pd.DataFrame({"row": 1, "learner": leavers, "time": times})
    unexplained = is_missing & ~dated
    if _is_partial(earlier, earlier.learner.isin(leavers[unexplained])):
        yield Batch(ignored=Counter({_PARTIAL: int(unexplained.sum())}))
        people = people[~unexplained]
    yield versions.assign_ids(checked("withdrawal", course_file, source, people), at)


def _logged_leaving(
    leavers: "pd.Series[str]", listed: "pd.Series[str]", timing: MarkTiming
) -> Times:
    """When a log shows each one suspended or, if no longer listed, unenrolled.

    Moodle's default export leaves the suspended out too. The log shows only that an enrolment was
    edited, so for someone who is not listed that counts only if they have not been back since.
    """
    suspended, unenrolled, enrolled, clicked = (
        timing.last(each, leavers) for each in ("suspended", "unenrolled", "enrolled", "clicked")
    )
    suspended, unenrolled = (np.where(t <= enrolled, NEVER, t) for t in (suspended, unenrolled))
    unlisted = np.where(
        np.isnat(unenrolled) & ~has_returned(clicked, suspended), suspended, unenrolled
    )
    return np.where(among(leavers, listed), suspended, unlisted)


def has_returned(last_click: Times, suspended: Times) -> Flags:
    """A session that is open outlives a suspension, so clicks on the same day are no return."""
    return np.asarray(last_click > suspended + np.timedelta64(1, "D"))


def _is_partial(enrolled: pd.DataFrame, missing: "pd.Series[bool]") -> bool:
    """Whether too many are missing, or a whole group is, for them to have withdrawn."""
    groups = missing.groupby(enrolled.group).agg(["all", "size"])
    whole_group = (groups["all"] & (groups["size"] >= _MIN_GROUP)).any()
    return bool(whole_group or missing.sum() > max(1, _MAX_LEAVING_SHARE * len(enrolled)))


def logged_changes(facts: pd.DataFrame, *, with_last: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of a log in which a learner is unenrolled, and those in which they come back.

    Someone who is enrolled in two ways stays until both have ended. Unless `with_last`, an
    unenrolment with no return is left for the gradebook to confirm.
    """
    changes = facts[facts.action.isin(["enrolled", "unenrolled"])]
    changes = changes[changes.learner.isin(changes.learner[changes.action == "unenrolled"])]
    left, back = [], []
    newest_first = changes.sort_values(["time", "row"], ascending=[True, False])
    for _, own in newest_first.groupby("learner"):
        ways, gone = int(own.action.iloc[0] == "unenrolled"), None
        for index, action in own.action.items():
            ways = max(0, ways + (1 if action == "enrolled" else -1))
            if not ways and gone is None:
                gone = index
            elif ways and gone is not None:
                left.append(gone)
                back.append(index)
                gone = None
        left += [gone] if with_last and gone is not None else []
    columns = ["row", "learner", "time"]
    return facts.loc[left, columns], facts.loc[back, columns]
