"""A course's calendar: instants become days since its start, on the wall clock of its zone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats, Times

DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Calendar:
    """Week w covers days 7(w-1) up to, and not including, 7w.

    >>> paris = Calendar(date(2026, 10, 19), 35, "Europe/Paris")
    >>> paris.week_end(1).isoformat()  # the clocks went back that night
    '2026-10-25T23:00:00+00:00'
    """

    start: date
    weeks: int
    timezone: str = "UTC"
    breaks: tuple[tuple[date, date], ...] = ()

    def instant(self, day: float) -> datetime:
        """The moment, in UTC, at which `day` days have passed."""
        midnight = datetime.combine(self.start, time(), ZoneInfo(self.timezone))
        return (midnight + timedelta(days=day)).astimezone(UTC)

    def week_end(self, week: int) -> datetime:
        return self.instant(7 * week)

    def has_ended(self, instant: datetime) -> bool:
        """Whether those who started on time have finished."""
        return self.week_end(self.weeks) <= instant

    def day(self, instant: datetime) -> float:
        """Days since the start; the inverse of `instant`."""
        zone = ZoneInfo(self.timezone)
        elapsed = instant.astimezone(zone) - datetime.combine(self.start, time(), zone)
        return elapsed / timedelta(days=1)

    def date_of(self, instant: datetime) -> date:
        return instant.astimezone(ZoneInfo(self.timezone)).date()

    def days(self, times: Times, local: Flags) -> Floats:
        """Days since the start for UTC times and, where `local`, wall-clock ones."""
        if self.timezone != "UTC" and len(times) and not np.all(local):
            zoned = pd.DatetimeIndex(times, tz=UTC).tz_convert(self.timezone)
            times = np.where(local, times, zoned.tz_localize(None).to_numpy())
        return np.asarray((times - np.datetime64(self.start, "us")) / DAY, float)

    def instants(self, times: Times, local: Flags) -> Times:
        """The same times all in UTC, to tell which came first."""
        if self.timezone == "UTC" or not local.any():
            return times
        zoned = pd.DatetimeIndex(times).tz_localize(
            self.timezone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward"
        )
        return np.where(local, zoned.tz_convert(None).to_numpy(), times)

    def on_break(self, days: Floats) -> Flags:
        """Which days are holidays; a break includes its first and last date."""
        flags = np.zeros(np.shape(days), bool)
        for first, last in self.breaks:
            flags |= (days >= (first - self.start).days) & (days < (last - self.start).days + 1)
        return flags


def weeks_in_words(weeks: Sequence[int]) -> str:
    """Consecutive weeks, by their first and last.

    >>> weeks_in_words([3]), weeks_in_words([3, 4, 5])
    ('week 3', 'weeks 3 to 5')
    """
    return f"week {weeks[0]}" if len(weeks) == 1 else f"weeks {weeks[0]} to {weeks[-1]}"
