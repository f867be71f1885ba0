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
from trustcast.training.fit import FitCache
from trustcast.trust.weekly_predictions import keys

MIN_LEARNERS = 10  # with fewer finished learners there are no predictions
BORROW_BELOW = 100  # with fewer of its own, a course borrows
MAX_YEARS = 5
MAX_CANDIDATES = 40  # years of other courses, so that a run does not read the whole school


class History:
    """The years of a school, which are read only when a run needs them, and any saved fits."""

    def __init__(self, years: Mapping[YearId, CourseYear], fits: FitCache | None = None) -> None:
        self._years, self.fits = years, fits
        self._latest: dict[YearId, TrainingCohort] = {}
        self._checkpoints: dict[tuple[YearId, float, tuple[str, ...]], TrainingCohort | None] = {}

    def before(self, year: CourseYear, week: int) -> list[TrainingCohort]:
        """What the run for `week` learns from: the course's latest years, else other courses'."""
        cohorts = self._cohorts(self._own(year), year, week)
        if _size(cohorts) < BORROW_BELOW:
            cohorts += self._cohorts(self._others(year), year, week)
        if _size(cohorts) < MIN_LEARNERS:
            raise NoHistoryError(*year.name)
        return cohorts

    def needed(self, year: CourseYear) -> list[CourseYear]:
        """The years that any run of `year` may learn from."""
        own = self._own(year)
        borrows = _size(self._cohorts(own, year, 1)) < BORROW_BELOW
        return [*own, *(self._others(year) if borrows else ())]

    def scored(self, snapshot: Snapshot) -> Flags:
        """Who is predicted this week."""
        return snapshot.active

    def _own(self, served: CourseYear) -> list[CourseYear]:
        names = (name for name in self._years if name.course == served.name.course)
        return sorted(self._allowed(names), key=lambda year: year.calendar.start, reverse=True)

    def _others(self, served: CourseYear) -> Iterator[CourseYear]:
        """Other courses' years, round-robin by the year's name, since some have not ended."""
        by_year = defaultdict(list)
        for name in sorted(self._years):
            if name.course != served.name.course:
                by_year[name.year].append(name)
        columns = (by_year[label] for label in sorted(by_year, reverse=True))
        names = filter(None, chain.from_iterable(zip_longest(*columns)))
        return self._allowed(islice(names, MAX_CANDIDATES))

    def _allowed(self, names: Iterable[YearId]) -> Iterator[CourseYear]:
        return (y for y in readable(self._years, names) if y.name.year not in y.options.leave_out)

    def _cohorts(
        self, years: Iterable[CourseYear], served: CourseYear, week: int
    ) -> list[TrainingCohort]:
        instant = served.calendar.week_end(week)
        cohorts = (self._cohort(year, year.calendar.day(instant), served) for year in years)
        return [self._interned(cohort) for cohort in islice(filter(None, cohorts), MAX_YEARS)]

    def _interned(self, cohort: TrainingCohort) -> TrainingCohort:
        """Last week's object if it is equal, so that its cached properties are reused."""
        if self._latest.get(cohort.name) != cohort:
            self._latest[cohort.name] = cohort
        return self._latest[cohort.name]

    def _cohort(self, year: CourseYear, day: float, served: CourseYear) -> TrainingCohort | None:
        """The year as of `day` or, if only a few results have changed since, as of a checkpoint.

        The checkpoints are its closing and the served year's first run. They avoid weekly refits.
        """
        current = TrainingCohort.of(year, day, served)
        first_run = year.calendar.day(served.calendar.week_end(1))
        for checkpoint in sorted((first_run, 7 * year.weeks + year.options.grace_days)):
            if current and checkpoint < day and year.name != served.name:
                key = (year.name, checkpoint, served.options.inputs)
                if key not in self._checkpoints:
                    self._checkpoints[key] = TrainingCohort.of(year, checkpoint, served)
                earlier = self._checkpoints[key]
                if earlier and earlier.approximates(current):
                    return earlier
        return current


class Holdout(History):
    """The paper's experiment: learn from most of a finished year's learners, and score the rest."""

    def __init__(self, year: CourseYear, share: float) -> None:
        super().__init__({})
        if not 0 < share < 1:
            raise InputError("The share to hold out must lie between 0 and 1, such as 0.2")
        final = year.final()
        order = np.argsort(keys(final.learners))
        self._held_out: Texts = final.learners[order[: round(share * len(order))]]
        cohort = TrainingCohort.among(year, final, ~self._is_held_out(final), year.options.inputs)
        if cohort is None or _size([cohort]) < MIN_LEARNERS or not len(self._held_out):
            raise InputError(
                f"{year} has too few learners with marks to hold out {share:g} of them"
            )
        self._training = cohort

    def before(self, year: CourseYear, week: int) -> list[TrainingCohort]:
        return [self._training]

    def scored(self, snapshot: Snapshot) -> Flags:
        return snapshot.active & self._is_held_out(snapshot)

    def _is_held_out(self, snapshot: Snapshot) -> Flags:
        return pd.Index(snapshot.learners).isin(self._held_out)


def readable(years: Mapping[YearId, CourseYear], names: Iterable[YearId]) -> Iterator[CourseYear]:
    """Those of the years that can be read. The others are refused when they are run themselves."""
    for name in names:
        try:
            year = years[name]
        except InputError:
            continue
        yield year


def _size(cohorts: Iterable[TrainingCohort]) -> int:
    return sum(int(cohort.usable.sum()) for cohort in cohorts)
