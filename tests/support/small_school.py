"""Small and lopsided simulated courses."""

import os
from datetime import UTC, datetime, timedelta
from unittest import mock

from jobs.simulator.years import school
from tests.support import events
from trustcast.events import export
from trustcast.events.batch import YearId

NOW = datetime(2026, 11, 18, 12, tzinfo=UTC)
WEEKS = 8
CLOSED = WEEKS + 7  # weeks from the start, by when a year has closed


def at(moment=NOW):
    return mock.patch.dict(os.environ, TRUSTCAST_NOW=moment.isoformat())


def add_course(context, course, learners, week, *, started=None, year="2026", **simulation):
    """A year that has had `week` weeks, and a past one. Only `started` learners have begun."""
    settings = {"courses": 1, "past_years": 1, "weeks": WEEKS, "week": week, "fault": None}

    def simulated(size, name):
        batches = school(learners=size, now=NOW, **settings | simulation)
        found = (event for batch in batches for event in export.events(batch))
        return [event | {"course": course} for event in found if event["year"] == name]

    latest = []
    for event in simulated(learners, "2026"):
        if started is None or int(event.get("learner", "0")[-4:]) <= started:
            latest.append(event | {"year": year})
        elif event["type"] == "enrolment":
            latest.append(event | {"year": year, "start": "2026-11-30"})
    with at(NOW - timedelta(weeks=week)):  # a year that is first stored after its end is not run
        context.writer.append(events.batch_of(latest[:1]))
    with at():
        context.writer.append(events.batch_of(simulated(80, "2025") + latest[1:]))
    return YearId(course, year)
