"""How many calls a course and a tutor have time for in a week."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from trustcast.events.batch import YearId

TUTOR_DEFAULT = 10
COURSE_SHARE, COURSE_LEAST = 0.05, 3


def course_default(learners: int) -> int:
    """
    >>> course_default(20), course_default(600)
    (3, 30)
    """
    return max(math.ceil(COURSE_SHARE * learners), COURSE_LEAST)


@dataclass
class Capacities:
    """What was set, and how much is used. The defaults hold only where neither was set."""

    of_courses: Mapping[str, int] = field(default_factory=dict)
    of_tutors: Mapping[str, int] = field(default_factory=dict)
    used: Counter[YearId | str | None] = field(default_factory=Counter)

    def is_full(self, year: YearId) -> bool:
        return self.used[year] >= self.of_courses.get(year.course, math.inf)

    def has_room(self, year: YearId, learners: int, caller: str | None) -> bool:
        """A call with no caller counts against its course alone."""
        if caller is not None and caller in self.of_tutors:
            return self.used[caller] < self.of_tutors[caller] and not self.is_full(year)
        if year.course in self.of_courses:
            return not self.is_full(year)
        has_time = caller is None or self.used[caller] < TUTOR_DEFAULT
        return has_time and self.used[year] < course_default(learners)

    def use(self, year: YearId, caller: str | None) -> None:
        self.used.update([year, caller])
