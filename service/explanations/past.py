"""How a course's last few years ended."""

from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from trustcast import clock
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.store.events import loading
from trustcast.store.tables import years

YEARS = 3


class PastYear(NamedTuple):
    year: str
    counts: dict[str, int]  # learners who stayed to the end, by class from best to worst


# Reading a year is slow, so its counts are kept for as long as its records stay the same.
_KEPT: dict[tuple[str, str, str], tuple[Any, PastYear]] = {}


def past_years(db: sa.Connection, name: YearId) -> list[PastYear]:
    """The latest first."""
    closed = (
        years.c.course == name.course,
        years.c.year != name.year,
        years.c.events > 0,
        years.c.closes_at <= clock.now(),
    )
    query = sa.select(*years.c["year", "first_stored", "records_version", "rewritten"]).where(
        *closed
    )
    found = []
    for year, *version in db.execute(query.order_by(years.c.starts_at.desc()).limit(YEARS)).all():
        key = (str(db.engine.url), name.course, year)
        if key not in _KEPT or _KEPT[key][0] != version:
            _KEPT[key] = version, _ended(db, YearId(name.course, year))
        found.append(_KEPT[key][1])
    return found


def _ended(db: sa.Connection, name: YearId) -> PastYear:
    year = loading.load(db, name, CourseOptions(), clicks=False)
    final, classes = year.final(), year.grading.classes
    reached = year.grading.classify(final.average[np.isnan(final.left)])
    counts = np.bincount(reached, minlength=len(classes)).tolist()
    return PastYear(name.year, dict(zip(classes, counts, strict=True)))
