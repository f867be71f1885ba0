"""Which corrections of a `course` event put its published weeks out of date."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trustcast import limits
from trustcast.course.definition import Course
from trustcast.store.runs.revisions import Cause


def changes(old: Course, new: Course) -> Iterator[tuple[Cause, int]]:
    """Each kind of change to a course, with the first week that it touches."""
    if old.grading != new.grading:
        yield "classes", 1
    elif old.pass_share != new.pass_share:
        yield "pass_mark", 1
    if replace(old.calendar, breaks=()) != replace(new.calendar, breaks=()):
        yield "calendar", 1
    else:
        days = np.arange(7.0 * limits.WEEKS + limits.START_DAYS)
        if len(moved := np.flatnonzero(old.calendar.on_break(days) != new.calendar.on_break(days))):
            yield "calendar", int(moved[0]) // 7 + 1
