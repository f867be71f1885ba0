"""A learner's facts straight from the events of `tests.support.events`, with no store."""

import numpy as np

from tests.support.events import NAME, at, batch_of, event, mark
from trustcast.course.options import CourseOptions
from trustcast.facts import YearFacts
from trustcast.facts.records import RecordReader
from trustcast.facts.visits import visit_days
from trustcast.state import CourseYear
from trustcast.store.events import blocks


def reader_of(events, arrived=-1):
    records = blocks.arrived(batch_of(events).years[NAME].records, at(arrived))
    return RecordReader(CourseYear(NAME, records, (), CourseOptions()), records)


def facts_of(events, day, learner="ada", arrived=-1, *, own=False, **year):
    reader, clicks = reader_of(events, arrived), batch_of(events).years[NAME].clicks
    shared = YearFacts(reader.year(), at(day), has_clicks=bool(len(clicks)), **year)
    clicks = clicks.set_column(4, "learner", clicks["learner"].cast("string"))
    visits = visit_days([clicks], shared.course.calendar, np.array([], np.uint64))
    records = dict(reader.learners(attributes=False))
    return shared.of_learners(records, {learner: sorted(visits[learner])}, own=own)[learner]


def with_earned(points, open_share):
    """A learner who has earned some points out of 20, and has one piece of work left."""
    done = 1 - open_share
    events = [
        event("course", start="2026-09-07", weeks=10),
        event("enrolment", learner="ada"),
        event("assessment", assessment="t1", weight=done, due_day=20),
        event("assessment", assessment="t2", weight=open_share, due_day=60),
        mark(21, points / done if done else 0),
    ]
    return facts_of(events, 30)
