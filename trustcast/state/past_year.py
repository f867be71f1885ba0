"""What training needs of a year. A `CourseYear` has it, and so has one that the store has saved."""

from typing import Protocol

import pandas as pd

from trustcast.course.calendar import Calendar
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.state.snapshot import Snapshot


class PastYear(Protocol):
    name: YearId
    calendar: Calendar
    weeks: int
    options: CourseOptions

    @property
    def settled_from(self) -> float: ...

    def unchanged_since(self, day: float) -> float: ...

    def as_of(self, day: float) -> Snapshot: ...

    def attributes(self, day: float) -> pd.DataFrame: ...
