"""A year's submissions and marks, and which of them hold on a day."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from trustcast.arrays import Flags, Floats, Ints, Texts
from trustcast.events.values import truths
from trustcast.state.plans import Plans, hidden_until
from trustcast.state.timeline import Timeline, earliest, latest, pick, positions


class Marks(NamedTuple):
    """By learner and column."""

    marked: Floats
    mark: Floats  # score / out_of
    excused: Flags
    hidden_until: Floats | None  # as each mark states it; None if none of the year's does


class Work:
    def __init__(self, line: Timeline, learners: Texts, plans: Plans) -> None:
        self.line, self._learners, self._width = line, len(learners), plans.width
        events = line.events
        rows, columns = positions(events["learner"], learners), plans.columns(events)
        placed = (rows >= 0) & (columns >= 0)
        self.unenrolled, self.unannounced = int((rows < 0).sum()), int((columns < 0).sum())
        self._cells = np.where(placed, rows * self._width + columns, -1)
        self._size = self._learners * self._width
        self._is_mark = truths(pc.equal(events["type"], "mark"))
        self._clearing, self._excused, self._override = (
            truths(events[name]) & self._is_mark for name in ("cancelled", "excused", "override")
        )
        self._submitters = np.where(placed & ~self._is_mark, rows, -1)
        fractions = line.numbers("score") / line.numbers("out_of")
        self._fractions = np.where(self._excused, np.nan, fractions)
        until = hidden_until(events, line.calendar)
        self._hidden_until = None if np.isnan(until).all() else until

    def counting(self, day: float) -> Flags:
        """A `cancelled` mark takes back those before it; with `override`, only the overrides."""
        counting = self.line.counting(day)
        for some in (self._override, self._is_mark):
            clearing = counting & self._clearing & some
            if clearing.any():
                last = np.append(latest(self._cells, clearing, self._size), -1)[self._cells]
                counting = counting & ~(some & (np.arange(len(some)) <= last))
        return counting

    def cells(self, rows: Ints, columns: Ints) -> Ints:
        return np.asarray(rows * self._width + columns[:, None]).T

    def marks(self, counting: Flags, cells: Ints) -> Marks:
        """The latest override of each cell, or else its latest mark."""
        winners = latest(self._cells, counting & self._is_mark, self._size)[cells]
        if self._override.any():
            overrides = latest(self._cells, counting & self._override, self._size)[cells]
            winners = np.where(overrides >= 0, overrides, winners)
        return Marks(
            pick(self.line.day, winners),
            pick(self._fractions, winners),
            np.append(self._excused, False)[winners],
            None if self._hidden_until is None else pick(self._hidden_until, winners),
        )

    def handed_in(self, counting: Flags, cells: Ints) -> Floats:
        """A mark implies a submission."""
        return earliest(self._cells, counting & ~self._excused, self._size, self.line.day)[cells]

    def first_submitted(self, counting: Flags) -> Floats:
        """By learner."""
        return earliest(self._submitters, counting, self._learners, self.line.day)
