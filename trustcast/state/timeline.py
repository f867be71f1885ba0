"""Events placed on a course's calendar, with the days between which each one counts."""

from collections.abc import Iterable
from functools import reduce
from operator import or_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Flags, Floats, Ints, Texts
from trustcast.course.calendar import Calendar
from trustcast.events import ids, values
from trustcast.events.retractions import Retractions
from trustcast.events.values import truths


class EventTiming:
    """When events happened, when they became known, and whether they are taken back."""

    def __init__(self, calendar: Calendar, delay_hours: float, retractions: Retractions) -> None:
        self.calendar, self.retractions, self._delay = calendar, retractions, delay_hours / 24
        self.retraction_days = self.known(retractions.events, self.day(retractions.events))

    def day(self, events: pa.Table) -> Floats:
        return self.calendar.days(events["time"].to_numpy(), truths(events["local"]))

    def known(self, events: pa.Table, day: Floats) -> Floats:
        """A run is due some hours after its week, and sees what was received by then."""
        if events["received"].null_count == events.num_rows:
            return day
        received = self.calendar.days(events["received"].to_numpy(), np.zeros(len(day), bool))
        return np.asarray(np.fmax(day, received - self._delay))

    def taken_back(self, targets: Ints, day: float) -> Flags:
        """Which events, given by `Retractions.numbers`, are retracted for a run at `day`."""
        return self.retractions.taken_back(self.retraction_days < day)[targets]


class Timeline:
    """Events of one type, oldest first: by time, then by id."""

    def __init__(
        self, events: pa.Table, timing: EventTiming, ties: Iterable[str] = ("id",)
    ) -> None:
        instants = timing.calendar.instants(events["time"].to_numpy(), truths(events["local"]))
        self.events = events.append_column("instant", pa.array(instants))
        if len(events) > 1:
            order = [(name, "ascending") for name in ("instant", *ties)]
            self.events = taken(self.events, pc.sort_indices(self.events, order))
        self.calendar, self.day = timing.calendar, timing.day(self.events)
        self.known = timing.known(self.events, self.day)
        self._timing, self._targets = timing, [timing.retractions.numbers(self.events)]

    def also_known_as(self, aliases: pa.Array) -> None:
        """Let a retraction of an event's alias take it back too."""
        self._targets.append(self._timing.retractions.numbers(pa.table({"key": ids.keys(aliases)})))

    def numbers(self, name: str) -> Floats:
        return np.asarray(self.events[name].to_numpy(), float)

    def distinct(self, name: str) -> Texts:
        return np.sort(pc.unique(self.events[name]).drop_null().to_numpy(zero_copy_only=False))

    def counting(self, day: float) -> Flags:
        """Which events count for a run that sees everything before `day`."""
        retracted = (self._timing.taken_back(targets, day) for targets in self._targets)
        return (self.known < day) & ~reduce(or_, retracted)

    def change_days(self) -> Floats:
        """Days after which `counting` may change."""
        retracted = any((targets >= 0).any() for targets in self._targets)
        return np.r_[self.known, self._timing.retraction_days] if retracted else self.known

    def stated_days(self, name: str) -> Floats:
        """The day of each time that a field states."""
        return stated_days(self.events[name], self.calendar)


def taken(events: pa.Table, rows: pa.Array | Ints) -> pa.Table:
    """Like `Table.take`, but it copies no column that is empty, as most are."""
    rows, size = pa.array(rows), len(rows)
    columns = [
        column.slice(0, size) if column.null_count == len(column) >= size else column.take(rows)
        for column in events.columns
    ]
    return pa.Table.from_arrays(columns, schema=events.schema)


def stated_days(column: pa.ChunkedArray, calendar: Calendar) -> Floats:
    """The day of each time that is kept as text; NaN where there is none."""
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    times, local = values.time(column.combine_chunks())
    return calendar.days(times.to_numpy(zero_copy_only=False), local)


def positions(column: pa.ChunkedArray | pa.Array, among: Texts) -> Ints:
    """Where each name stands in `among`; -1 if it is not there."""
    if column.null_count == len(column):
        return np.full(len(column), -1, np.int64)
    found = pc.index_in(column, pa.array(among, pa.string()))
    return np.asarray(pc.fill_null(found, -1).to_numpy(), np.int64)


def latest(slots: Ints, counting: Flags, size: int) -> Ints:
    """For each of `size` slots, the last of its events that counts; -1 if none does."""
    winners = np.full(size, -1)
    rows = np.flatnonzero(counting & (slots >= 0))
    np.maximum.at(winners, slots[rows], rows)
    return winners


def earliest(slots: Ints, counting: Flags, size: int, days: Floats) -> Floats:
    """For each slot, the first day among its events that count; NaN if none does."""
    first = np.full(size, np.nan)
    rows = counting & (slots >= 0)
    np.fmin.at(first, slots[rows], days[rows])
    return first


def pick(numbers: Floats, winners: Ints) -> Floats:
    """The winners' values, and NaN for -1."""
    return np.append(numbers, np.nan)[winners]
