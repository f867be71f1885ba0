"""Whom a run may learn from: learners who had finished by then, in this course or another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Texts
from trustcast.errors import InputError, NoHistoryError
from trustcast.events.batch import YearId
from trustcast.results import ExcludedYear
from trustcast.state import CourseYear, Snapshot
from trustcast.training.cohort import TrainingCohort
from trustcast.training.evidence import BORROW_BELOW
from trustcast.training.fit import FitCache
from trustcast.trust.weekly_predictions import keys

MIN_LEARNERS = 10  # with fewer finished learners there are no predictions
MAX_YEARS = 5
MAX_CANDIDATES = 40  # years of other courses, so that a run does not read the whole school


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
        """What the run for `week` learns from: the course's latest years, else other courses'."""
        chosen = self._select(self._own(year), year, week)
        if chosen.learners < BORROW_BELOW:
            others = self._select(self._others(year), year, week)
            chosen = Selection(chosen.cohorts + others.cohorts, chosen.excluded + others.excluded)
        if chosen.learners < MIN_LEARNERS:
            raise NoHistoryError(*year.name, *map(str, chosen.excluded))
        return chosen

    def needed(self, year: CourseYear) -> list[CourseYear]:
        """The years that any run of `year` may learn from."""
        own = self._own(year)
        borrows = self._select(own, year, 1).learners < BORROW_BELOW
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

    def _select(self, years: Iterable[CourseYear], served: CourseYear, week: int) -> Selection:
        instant, chosen = served.calendar.week_end(week), Selection([], [])
        cohorts = (self._cohort(year, year.calendar.day(instant), served) for year in years)
        for cohort in map(self._interned, filter(None, cohorts)):
            if cohort.mismatch:
                chosen.excluded.append(ExcludedYear(*cohort.name, cohort.mismatch))
            else:
                chosen.cohorts.append(cohort)
            if len(chosen.cohorts) == MAX_YEARS:
                break
        return chosen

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
