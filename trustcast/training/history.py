"""Whom a run may learn from: learners who had finished by then, in this course or another."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Texts
from trustcast.course.definition import Course
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.models.interface import MIN_LEARNERS
from trustcast.results import ExcludedYear
from trustcast.state import CourseYear, Snapshot
from trustcast.training import likeness
from trustcast.training.cohort import TrainingCohort
from trustcast.training.evidence import BORROW_BELOW
from trustcast.training.fit import FitCache
from trustcast.trust.weekly_predictions import keys

MAX_YEARS = 5  # of its own
MAX_BORROWED_YEARS, ENOUGH_BORROWED = 8, 3_000  # it borrows no more once it has that many learners


class Selection(NamedTuple):
    cohorts: list[TrainingCohort]
    excluded: list[ExcludedYear]  # years that would have been used, but for their outcomes

    @property
    def learners(self) -> int:
        return sum(int(cohort.usable.sum()) for cohort in self.cohorts)


class History:
    """The years of a school, which are read only when a run needs them, and any saved fits."""

    def __init__(self, years: Mapping[YearId, CourseYear], fits: FitCache | None = None) -> None:
        self._years, self.fits = years, fits
        self._latest: dict[YearId, TrainingCohort] = {}
        self._checkpoints: dict[tuple[YearId, float, tuple[str, ...]], TrainingCohort | None] = {}

    def before(self, year: CourseYear, week: int) -> Selection:
        """What the run for `week` learns from: the course's latest years, and like courses'."""
        own = self.own(year, week)
        if own.learners >= BORROW_BELOW:
            return own
        others = self._borrowed(year, week)
        return Selection(own.cohorts + others.cohorts, own.excluded + others.excluded)

    def own(self, year: CourseYear, week: int) -> Selection:
        return _select(self._cohorts(self._own_years(year), year, week), MAX_YEARS)

    def needed(self, year: CourseYear) -> list[CourseYear]:
        """The years that any run of `year` may learn from."""
        weeks = range(1, year.weeks + 1) if self.own(year, 1).learners < BORROW_BELOW else ()
        names = {name for week in weeks for name in self._shortlist(year, week)}
        return [*self._own_years(year), *readable(self._years, sorted(names))]

    def scored(self, snapshot: Snapshot) -> Flags:
        """Who is predicted this week."""
        return snapshot.active

    def _own_years(self, served: CourseYear) -> list[CourseYear]:
        names = (name for name in self._years if name.course == served.name.course)
        return sorted(self._allowed(names), key=lambda year: year.calendar.start, reverse=True)

    def _borrowed(self, served: CourseYear, week: int) -> Selection:
        """Likeness is judged on the first week, so that the choice does not change every week."""
        years = self._allowed(self._shortlist(served, week))
        if cohorts := list(self._cohorts(years, served, week)):
            first_week = served.as_of_week(1)
            cohorts.sort(key=lambda cohort: likeness.distance(first_week, cohort.snapshot))
        return _select(cohorts, MAX_BORROWED_YEARS, ENOUGH_BORROWED)

    def _shortlist(self, served: CourseYear, week: int) -> list[YearId]:
        instant = served.calendar.week_end(week)
        return likeness.shortlist(served.name, served.course, self._courses, instant)

    @cached_property
    def _courses(self) -> Mapping[YearId, Course]:
        if isinstance(self._years, likeness.Catalogue):
            return self._years.courses()
        return {year.name: year.course for year in readable(self._years, self._years)}

    def _allowed(self, names: Iterable[YearId]) -> Iterator[CourseYear]:
        return (y for y in readable(self._years, names) if y.name.year not in y.options.leave_out)

    def _cohorts(
        self, years: Iterable[CourseYear], served: CourseYear, week: int
    ) -> Iterator[TrainingCohort]:
        instant = served.calendar.week_end(week)
        cohorts = (self._cohort(year, year.calendar.day(instant), served) for year in years)
        return map(self._interned, filter(None, cohorts))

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
        self._held_out = _stratified_sample(final, share)
        cohort = TrainingCohort.among(year, final, ~self._is_held_out(final), year.options.inputs)
        if cohort is None or cohort.usable.sum() < MIN_LEARNERS or not len(self._held_out):
            raise InputError(
                f"{year} has too few learners with marks to hold out {share:g} of them"
            )
        if cohort.mismatch:
            raise InputError(str(ExcludedYear(*year.name, cohort.mismatch)))
        self._training = cohort

    def before(self, year: CourseYear, week: int) -> Selection:
        return Selection([self._training], [])

    def scored(self, snapshot: Snapshot) -> Flags:
        return snapshot.active & self._is_held_out(snapshot)

    def _is_held_out(self, snapshot: Snapshot) -> Flags:
        return pd.Index(snapshot.learners).isin(self._held_out)


def _select(cohorts: Iterable[TrainingCohort], years: int, enough: float = np.inf) -> Selection:
    """The first that can be learnt from, up to a number of years or of learners."""
    chosen = Selection([], [])
    for cohort in cohorts:
        if cohort.mismatch:
            chosen.excluded.append(ExcludedYear(*cohort.name, cohort.mismatch))
        else:
            chosen.cohorts.append(cohort)
        if len(chosen.cohorts) == years or chosen.learners >= enough:
            break
    return chosen


def readable(years: Mapping[YearId, CourseYear], names: Iterable[YearId]) -> Iterator[CourseYear]:
    """Those of the years that can be read. The others are refused when they are run themselves."""
    for name in names:
        try:
            year = years[name]
        except InputError:
            continue
        yield year


def _stratified_sample(final: Snapshot, share: float) -> Texts:
    """That share of each class, to the nearest learner, taken evenly by time spent in the course.

    So each week's learners are sampled in about the same proportions, whoever has withdrawn.
    """
    classes = final.course.grading.classify(final.average)
    order = np.lexsort((keys(final.learners), np.nan_to_num(final.left, nan=np.inf), classes))
    sample = []
    for number in np.unique(classes):
        members = order[classes[order] == number]
        size = round(share * len(members))
        sample += list(members[((np.arange(size) + 0.5) * len(members) / max(size, 1)).astype(int)])
    return final.learners[sample]
