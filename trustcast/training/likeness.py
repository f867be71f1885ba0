"""Which other courses are most like one that has to borrow their history.

A shortlist is drawn from the courses' definitions alone, so that a run does not read the whole
school. The years on it are then read, and ranked by their plans and their learners too.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from trustcast.course.definition import Course
from trustcast.events.batch import YearId
from trustcast.state import Snapshot

SHORTLIST = 20  # years


@runtime_checkable
class Catalogue(Protocol):
    """Years whose definitions can be had without reading their events."""

    def courses(self) -> Mapping[YearId, Course]: ...

    def names_in(self, course: str) -> list[YearId]: ...


def shortlist(
    name: YearId, served: Course, courses: Mapping[YearId, Course], instant: datetime
) -> list[YearId]:
    """The other courses' years that had ended by `instant` and are nearest, in that order."""
    alike = defaultdict(list)  # a school's years share few definitions
    for other, course in courses.items():
        if other.course != name.course:
            alike[course].append(other)
    ended = [
        (apart, other)
        for course, names in alike.items()
        if course.calendar.has_ended(instant)
        for apart in [course_distance(served, course)]
        for other in names
    ]
    return [other for _, other in heapq.nsmallest(SHORTLIST, ended)]


def course_distance(served: Course, other: Course) -> float:
    """One unit is about half as long again, or other classes, or the other season, or 5 years."""
    length = abs(math.log(served.calendar.weeks / other.calendar.weeks))
    years = abs((served.calendar.start - other.calendar.start).days) / 365.25
    season = min(years % 1, 1 - years % 1)
    return 2.5 * length + (served.grading != other.grading) + 2 * season + years / 5


def distance(served: Snapshot, other: Snapshot) -> float:
    """The same, and how far apart their plans, feeds and learners are."""
    total = course_distance(served.course, other.course)
    if len(served.weight) and len(other.weight):
        total += 2 * abs(math.log(_pieces(served) / _pieces(other)))
    total += served.activity.any() != other.activity.any()
    shared = int(pd.Index(served.learners).isin(other.learners).sum())
    return float(total - shared / max(len(served.learners), 1))


def _pieces(snapshot: Snapshot) -> float:
    """The number of equal assessments that would spread the weight as evenly."""
    weight = snapshot.weight if snapshot.weight.any() else np.ones_like(snapshot.weight)
    return float(weight.sum() ** 2 / (weight**2).sum())
