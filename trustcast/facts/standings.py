"""Some learners' stored work as one gradebook, so that their figures are worked out together."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.course.gradebook import Gradebook
from trustcast.facts.records import NO_WORK, LearnerRecord, WorkRecord, YearRecord


class Standings:
    """As of `day`. With `own`, as the learners may see it: with no mark that is hidden."""

    def __init__(
        self,
        year: YearRecord,
        learners: Sequence[LearnerRecord],
        day: float,
        *,
        closed: bool,
        own: bool,
    ) -> None:
        self._year, self._learners, self._day, self._closed = year, learners, day, closed
        self.own = own
        self._gradebooks: dict[float, Gradebook] = {}

    @cached_property
    def work(self) -> list[list[WorkRecord]]:
        """By learner and assessment, with the marks that hold on the day."""
        day = self._day
        return [[piece.on(day) for piece in learner.work] for learner in self._learners]

    def gradebook(self, unannounced: float) -> Gradebook:
        if unannounced not in self._gradebooks:
            self._gradebooks[unannounced] = self._read(unannounced)
        return self._gradebooks[unannounced]

    def _read(self, unannounced: float) -> Gradebook:
        year, count, day = self._year, len(self._year.items), self._day
        pieces = [piece for row in self.work for piece in row]
        columns = range(len(year.scheme.categories))
        totals = [learner.totals.get(at, NO_WORK) for learner in self._learners for at in columns]
        mark, excused, marked = self._marks(pieces, count)
        override, excused_category, _ = self._marks(totals, len(columns))
        due = np.array([piece.due for piece in pieces], float).reshape(mark.shape)
        submitted = np.array([piece.submitted for piece in pieces], float).reshape(mark.shape)
        gradebook = Gradebook(
            year.scheme,
            mark,
            excused,
            handed_in=marked | (submitted <= day),
            past_due=due < day,
            override=override,
            excused_category=excused_category,
            missing_work=year.missing_work,
            unannounced=unannounced,
        )
        if not (self._closed and year.graded):
            return gradebook
        return gradebook.without(np.isin(np.arange(count), year.unmarked))

    def _marks(self, pieces: list[WorkRecord], width: int) -> tuple[Floats, Flags, Flags]:
        """The marks that may be shown, what is excused, and what has been marked or excused."""
        shape = (len(self._learners), width)
        marked = np.array([piece.marked for piece in pieces], float).reshape(shape) <= self._day
        mark = [None if self.own and each.is_hidden(self._day) else each.mark for each in pieces]
        excused = np.array([piece.excused for piece in pieces], bool).reshape(shape)
        shown = np.where(marked, np.array(mark, float).reshape(shape), np.nan)
        return shown, excused & marked, marked
