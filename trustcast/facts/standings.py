"""Some learners' stored work as one gradebook, so that their figures are worked out together."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import Literal, NamedTuple, get_args

import numpy as np

from trustcast.arrays import Flags, Floats, Ints
from trustcast.course.gradebook import Gradebook
from trustcast.facts.records import NO_WORK, LearnerRecord, WorkRecord, YearRecord

# "no_mark" is past its date in a course that records no submissions: it may be missing or waiting.
# "left_out" is work of a closed year for which nobody has a mark.
# "not_taken" is extra credit that is past its date.
WorkState = Literal[
    "marked", "waiting", "missing", "no_mark", "due_today", "to_come", "before_start", "excused",
    "left_out", "not_taken",
]  # fmt: skip
STATES: tuple[WorkState, ...] = get_args(WorkState)


class _Cells(NamedTuple):
    """By learner and assessment, or category."""

    due: Floats
    submitted: Floats
    marked: Flags  # or excused
    mark: Floats  # NaN unless it may be shown
    excused: Flags
    hidden: Flags  # from whoever is looking


class Standings:
    """As of `day`. With `own`, as the learners may see it: with no mark that is hidden."""

    def __init__(
        self,
        year: YearRecord,
        learners: Sequence[LearnerRecord],
        day: float,
        length: int,
        *,
        closed: bool,
        own: bool,
    ) -> None:
        self._year, self._learners, self._day, self._closed = year, learners, day, closed
        self.own, self._length = own, length
        self._gradebooks: dict[float, Gradebook] = {}

    @cached_property
    def work(self) -> list[list[WorkRecord]]:
        """By learner and assessment, with the marks that hold on the day."""
        day = self._day
        return [
            [x.on(day) if x.replaced else x for x in learner.work] for learner in self._learners
        ]

    def gradebook(self, unannounced: float) -> Gradebook:
        if unannounced not in self._gradebooks:
            self._gradebooks[unannounced] = self._read(unannounced)
        return self._gradebooks[unannounced]

    @cached_property
    def states(self) -> Ints:
        """Places in STATES, by learner and assessment. The first rule that holds decides."""
        year, work, day = self._year, self._work, self._day
        to_come = self._deadlines > day
        rules: list[tuple[Flags, WorkState]] = [
            (work.marked & work.hidden, "waiting"),
            (work.excused, "excused"),
            (work.marked, "marked"),
            (self._left_out, "left_out"),
            (work.submitted <= day, "waiting"),
            (work.due < self._starts, "before_start"),
            (to_come & (np.ceil(self._deadlines) - 1 == np.floor(day)), "due_today"),
            (to_come, "to_come"),
            (year.scheme.optional[: len(year.items)], "not_taken"),
        ]
        otherwise = STATES.index("missing" if "submission" in year.feeds else "no_mark")
        places = np.full(work.due.shape, otherwise)
        for holds, state in reversed(rules):
            np.copyto(places, STATES.index(state), where=holds)
        return places

    @cached_property
    def counts(self) -> dict[WorkState, list[int]]:
        """By state and learner."""
        return {x: (self.states == place).sum(axis=1).tolist() for place, x in enumerate(STATES)}

    @cached_property
    def timed(self) -> Flags:
        """The work that was asked of them, and handed in at a known time."""
        asked = (self.states != STATES.index("excused")) & (self._work.due >= self._starts)
        return np.asarray(asked & (self._work.submitted <= self._day))

    @cached_property
    def late(self) -> Flags:
        return self.timed & (self._work.submitted > self._deadlines)

    @cached_property
    def timing(self) -> list[tuple[int, int]]:
        timed, late = self.timed.sum(axis=1).tolist(), self.late.sum(axis=1).tolist()
        return list(zip(timed, late, strict=True))

    @cached_property
    def _work(self) -> _Cells:
        return self._cells([piece for row in self.work for piece in row], len(self._year.items))

    @cached_property
    def _starts(self) -> Floats:
        return np.array([learner.start for learner in self._learners], float)[:, None]

    @cached_property
    def _deadlines(self) -> Floats:
        """A date with no time lasts until that day ends."""
        due = self._work.due
        return np.asarray(due + ((due % 1 == 0) & (due != self._starts + self._length)))

    @property
    def _left_out(self) -> Flags:
        found = np.zeros(len(self._year.items), bool)
        found[self._year.unmarked] = self._closed and self._year.graded
        return found

    def _read(self, unannounced: float) -> Gradebook:
        year, work, day = self._year, self._work, self._day
        columns = range(len(year.scheme.categories))
        stated = [learner.totals.get(at, NO_WORK) for learner in self._learners for at in columns]
        totals = self._cells(stated, len(columns))
        gradebook = Gradebook(
            year.scheme,
            work.mark,
            work.excused,
            handed_in=work.marked | (work.submitted <= day),
            past_due=work.due < day,
            override=totals.mark,
            excused_category=totals.excused,
            missing_work=year.missing_work,
            unannounced=unannounced,
        )
        return gradebook.without(self._left_out) if self._closed and year.graded else gradebook

    def _cells(self, pieces: list[WorkRecord], width: int) -> _Cells:
        def field(name: str) -> Floats:
            values = np.array(list(map(attrgetter(name), pieces)), float)
            return values.reshape(len(self._learners), width)

        marked = field("marked") <= self._day
        hidden = field("hidden_until") > self._day if self.own else np.zeros_like(marked)
        mark = np.where(marked & ~hidden, field("mark"), np.nan)
        excused = marked & (field("excused") > 0)
        return _Cells(field("due"), field("submitted"), marked, mark, excused, hidden)
