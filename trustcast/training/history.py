"""Whom a run may learn from: learners who had finished by then, in this course or another."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Texts
from trustcast.course.definition import Course
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.models.interface import MIN_LEARNERS
from trustcast.results import ExcludedYear
from trustcast.state import CourseYear, Snapshot
from trustcast.state.past_year import PastYear
from trustcast.training import likeness
from trustcast.training.cohort import TrainingCohort
from trustcast.training.evidence import BORROW_BELOW
from trustcast.training.fit import FitCache
from trustcast.trust.weekly_predictions import keys

_Year = TypeVar("_Year")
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
        self._lasting: dict[tuple[YearId, float, tuple[str, ...]], TrainingCohort | None] = {}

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
        own = [each.name for each in self._own_years(year)]
        return list(readable(self._years, [*own, *sorted(names)]))

    def scored(self, snapshot: Snapshot) -> Flags:
        """Who is predicted this week."""
        return snapshot.active

    def _names_in(self, course: str) -> list[YearId]:
        if isinstance(self._years, likeness.Catalogue):
            return self._years.names_in(course)
        return [name for name in self._years if name.course == course]

    def _past(self, name: YearId) -> PastYear:
        return self._years[name]

    def _lasting_snapshot(self, year: PastYear, day: float) -> Snapshot:
        """One that later runs will ask for too."""
        return year.as_of(day)

    def _own_years(self, served: CourseYear) -> list[PastYear]:
        names = self._names_in(served.name.course)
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

    def _allowed(self, names: Iterable[YearId]) -> Iterator[PastYear]:
        return (y for y in _readable(self._past, names) if y.name.year not in y.options.leave_out)

    def _cohorts(
        self, years: Iterable[PastYear], served: CourseYear, week: int
    ) -> Iterator[TrainingCohort]:
        instant = served.calendar.week_end(week)
        cohorts = (self._cohort(year, year.calendar.day(instant), served) for year in years)
        return map(self._interned, filter(None, cohorts))

    def _interned(self, cohort: TrainingCohort) -> TrainingCohort:
        """Last week's object if it is equal, so that its cached properties are reused."""
        if self._latest.get(cohort.name) != cohort:
            self._latest[cohort.name] = cohort
        return self._latest[cohort.name]

    def _cohort(self, year: PastYear, day: float, served: CourseYear) -> TrainingCohort | None:
        """The year as of `day` or, if only a few results have changed since, as of a checkpoint.

        The checkpoints are its closing and the served year's first run. They avoid weekly refits.
        """
        if year.name != served.name and day >= year.settled_from:
            day = year.settled_from
            current = self._lasting_cohort(year, day, served)
        else:
            alike = day if year.name == served.name else year.unchanged_since(day)
            current = TrainingCohort.of(year, year.as_of(alike), served)
        first_run = year.calendar.day(served.calendar.week_end(1))
        for checkpoint in sorted((first_run, 7 * year.weeks + year.options.grace_days)):
            if current and checkpoint < day and year.name != served.name:
                earlier = self._lasting_cohort(year, checkpoint, served)
                if earlier and earlier.approximates(current):
                    return earlier
        return current

    def _lasting_cohort(
        self, year: PastYear, day: float, served: CourseYear
    ) -> TrainingCohort | None:
        key = (year.name, day, served.options.inputs)
        if key not in self._lasting:
            self._lasting[key] = TrainingCohort.of(year, self._lasting_snapshot(year, day), served)
        return self._lasting[key]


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
    return _readable(years.__getitem__, names)


def _readable(read: Callable[[YearId], _Year], names: Iterable[YearId]) -> Iterator[_Year]:
    for name in names:
        try:
            year = read(name)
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
