"""Clicks reduced to the days on which each learner visited."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Keys
from trustcast.course.calendar import Calendar
from trustcast.events.values import truths


def visit_days(
    clicks: Iterable[pa.Table], calendar: Calendar, retracted: Keys
) -> dict[str, set[int]]:
    """Days since the course's start. Reading a click twice changes nothing."""
    found: defaultdict[str, set[int]] = defaultdict(set)
    shared: dict[int, int] = {}  # one object for each day, however many learners have it
    for table in clicks:
        gone = pc.is_in(table["key"], pa.array(retracted, pa.uint64()))
        table = table.filter(truths(pc.greater(table["count"], 0)) & ~truths(gone))
        days = np.floor(calendar.days(table["time"].to_numpy(), truths(table["local"])))
        visits = table.select(["learner"]).append_column("day", pa.array(days.astype(np.int32)))
        distinct = visits.group_by("learner", use_threads=False).aggregate([("day", "distinct")])
        for learner, own in zip(*distinct.to_pydict().values(), strict=True):
            found[learner].update(map(shared.setdefault, own, own))
    return found
