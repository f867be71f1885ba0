"""A simulated school for tests that run on the real clock."""

from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

from jobs.simulator import years
from jobs.simulator.plan import ZONE
from tests.support.sharing import once_per_run


@once_per_run
def _now():
    return datetime.now(UTC)


NOW = _now()
TODAY = NOW.astimezone(ZoneInfo(ZONE)).date()


def school(**options):
    """The same events on any day and at any hour: five days of the week ended last midnight."""
    return years.school(now=datetime.combine(TODAY, time(), ZoneInfo(ZONE)), days=5, **options)
