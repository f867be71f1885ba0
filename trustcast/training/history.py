"""Whom a run may learn from: learners who had finished by then, in this course or another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, zip_longest

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Texts
from trustcast.errors import InputError, NoHistoryError
from trustcast.events.batch import YearId
from trustcast.state import CourseYear, Snapshot
from trustcast.training.cohort import TrainingCohort
from trustcast.trust.weekly_predictions import keys

FEWEST_FINISHED = 10  # learners; with fewer there are no predictions
ENOUGH = 100  # with fewer of its own, a course borrows
MOST_YEARS = 5
MOST_LOOKED_AT = 40  # years of other courses, so that a run does not read the whole school


class History:
    """The years of a school. They are read only when a run needs them."""

    def __init__(self, years: Mapping[YearId, CourseYear]) -> None:
        self._years = years
        self._latest: dict[YearId, TrainingCohort] = {}
        self._kept: dict[tuple[YearId, float, tuple[str, ...]], TrainingCohort | None] = {}

    def before(self, year: CourseYear, week: int) -> list[TrainingCohort]:
        """What the run for `week` learns from: the course's latest years, else other courses'."""
        found = self._finished(self._own(year), year, week)
        if _learners(found) < ENOUGH:
            found += self._finished(self._others(year), year, week)
        if _learners(found) < FEWEST_FINISHED:
            raise NoHistoryError(*year.name)
        return found

    def needed(self, year: CourseYear) -> list[CourseYear]:
        """The years that any run of `year` may learn from."""
        own = self._own(year)
        borrows = _learners(self._finished(own, year, 1)) < ENOUGH
        return [*own, *(self._others(year) if borrows else ())]

    def scored(self, now: Snapshot) -> Flags:
        """Who is predicted this week."""
        return now.active

    def _own(self, served: CourseYear) -> list[CourseYear]:
        names = (name for name in self._years if name.course == served.name.course)
        return sorted(self._allowed(names), key=lambda year: year.calendar.start, reverse=True)

    def _others(self, served: CourseYear) -> Iterator[CourseYear]:
        """Other courses' years, taking each year's name in turn, since some have not ended."""
        by_year = defaultdict(list)
        for name in sorted(self._years):
            if name.course != served.name.course:
                by_year[name.year].append(name)
        columns = (by_year[label] for label in sorted(by_year, reverse=True))
        names = filter(None, chain.from_iterable(zip_longest(*columns)))
        return self._allowed(islice(names, MOST_LOOKED_AT))

    def _allowed(self, names: Iterable[YearId]) -> Iterator[CourseYear]:
        return (y for y in readable(self._years, names) if y.name.year not in y.options.leave_out)

    def _finished(
        self, years: Iterable[CourseYear], served: CourseYear, week: int
    ) -> list[TrainingCohort]:
        instant = served.calendar.week_end(week)
        found = (self._past(year, year.calendar.day(instant), served) for year in years)
        return [self._same_as_before(past) for past in islice(filter(None, found), MOST_YEARS)]

    def _same_as_before(self, past: TrainingCohort) -> TrainingCohort:
        """Last week's object if nothing has changed, since what is worked out from it is kept."""
        if self._latest.get(past.name) != past:
            self._latest[past.name] = past
        return self._latest[past.name]

    def _past(self, year: CourseYear, day: float, served: CourseYear) -> TrainingCohort | None:
        """The year as of `day` or, where a few stragglers are all that is new, as it was before.

        That is when it closed, or at the served year's first run. It saves a fit a week.
        """
        today = TrainingCohort.of(year, day, served)
        first_run = year.calendar.day(served.calendar.week_end(1))
        for earlier in sorted((first_run, 7 * year.weeks + year.options.grace_days)):
            if today and earlier < day and year.name != served.name:
                key = (year.name, earlier, served.options.inputs)
                if key not in self._kept:
                    self._kept[key] = TrainingCohort.of(year, earlier, served)
                then = self._kept[key]
                if then and then.stands_for(today):
                    return then
        return today


class Holdout(History):
    """The paper's experiment: learn from most of a finished year's learners, and score the rest."""

    def __init__(self, year: CourseYear, share: float) -> None:
        super().__init__({})
        if not 0 < share < 1:
            raise InputError("The share to hold out must lie between 0 and 1, such as 0.2")
        final = year.final()
        order = np.argsort(keys(final.learners))
        self._held: Texts = final.learners[order[: round(share * len(order))]]
        past = TrainingCohort.among(year, final, ~self._is_held(final), year.options.inputs)
        if past is None or _learners([past]) < FEWEST_FINISHED or not len(self._held):
            raise InputError(
                f"{year} has too few learners with marks to hold out {share:g} of them"
            )
        self._rest = past

    def before(self, year: CourseYear, week: int) -> list[TrainingCohort]:
        return [self._rest]

    def scored(self, now: Snapshot) -> Flags:
        return now.active & self._is_held(now)

    def _is_held(self, now: Snapshot) -> Flags:
        return pd.Index(now.learners).isin(self._held)


def readable(years: Mapping[YearId, CourseYear], names: Iterable[YearId]) -> Iterator[CourseYear]:
    """Those of the years that can be read. The others are refused when they are run themselves."""
    for name in names:
        try:
            year = years[name]
        except InputError:
            continue
        yield year


def _learners(found: Iterable[TrainingCohort]) -> int:
    return sum(int(past.usable.sum()) for past in found)
