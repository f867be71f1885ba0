"""The timetable of one simulated year."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from trustcast.arrays import Floats
from trustcast.course.calendar import Calendar
from trustcast.events.batch import YearId

ZONE = "Europe/Paris"
SCALE = 20
ASSESSMENTS = 10
_HOLIDAYS = ((0.2, 1), (0.43, 2), (0.75, 1))  # how far into the year, and how many weeks


@dataclass(frozen=True)
class SimulatedCourse:
    name: YearId
    calendar: Calendar
    due_day: Floats
    weight: Floats
    ease: Floats  # the mark of an average learner on each assessment, as a fraction

    @classmethod
    def of(
        cls, name: YearId, start: date, weeks: int, rng: np.random.Generator
    ) -> "SimulatedCourse":
        count = min(ASSESSMENTS, weeks)
        return cls(
            name,
            Calendar(start, weeks, ZONE, _breaks(start, weeks)),
            due_day=np.floor(np.arange(1, count + 1) * 7 * (weeks - 0.5) / count),
            weight=np.where(np.arange(count) % 3 == 2, 2.0, 1.0),
            ease=0.66 + rng.normal(0, 0.01) + rng.normal(0, 0.02, count),
        )

    @property
    def assessments(self) -> list[str]:
        return [f"test-{number:02}" for number in range(1, len(self.weight) + 1)]


def joining_weeks(weeks: int) -> int:
    """Learners start during this many weeks."""
    return max(weeks // 6, 1)


def _breaks(start: date, weeks: int) -> tuple[tuple[date, date], ...]:
    firsts = [(start + timedelta(weeks=int(part * weeks)), length) for part, length in _HOLIDAYS]
    kept = firsts if weeks >= 20 else firsts[-1:] if weeks >= 10 else []
    return tuple((first, first + timedelta(weeks=length, days=-1)) for first, length in kept)
