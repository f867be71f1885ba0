"""A simulated school whose courses are each too small to be judged alone."""

from functools import cache

from jobs.simulator.years import school
from tests.support.small_school import NOW
from trustcast.events import export

WEEKS = 10


@cache
def course_events(seed, *, learners=9, week=8, fault=None, weeks=WEEKS, now=NOW):
    """The course `c<seed>`, with no past year. Under ten learners, it can raise no alert."""
    size = {"courses": 1, "past_years": 0, "weeks": weeks, "week": week, "learners": learners}
    batches = school(**size, seed=seed, fault=fault, fault_week=4, now=now)
    found = (event for batch in batches for event in export.events(batch))
    return tuple(event | {"course": f"c{seed}"} for event in found)
