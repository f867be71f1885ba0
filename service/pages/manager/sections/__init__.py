"""The sections of a course page. Each is a module that gives the values for its template."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from service.pages.year_status import YearStatus
from service.presentation.figures import WeekFigures
from trustcast.store.database import Connection

Values = dict[str, Any]


@dataclass(frozen=True)
class CoursePage:
    """What every section is given. Small numbers are already withheld."""

    db: Connection
    year: YearStatus
    trust: pd.DataFrame  # every view of every week
    weeks: dict[int, WeekFigures]  # each week in its best view
    figures: WeekFigures | None  # the chosen week, unless nothing was predicted
