"""A year's assessments, categories and due dates, as they stood on any day."""

from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trustcast import limits
from trustcast.arrays import Flags, Floats, Ints, Texts
from trustcast.course.calendar import Calendar
from trustcast.course.scheme import NEVER, ROOT, Node, Scheme
from trustcast.events.values import truths
from trustcast.state.timeline import Timeline, earliest, latest, positions, stated_days


def hidden_until(events: pa.Table, calendar: Calendar) -> Floats:
    """The day until which each event keeps something from learners; NaN where it does not."""
    stated = stated_days(events["hidden_until"], calendar)
    return np.where(truths(events["hidden"]) & np.isnan(stated), NEVER, stated)


class Announcements:
    """The events of one type, `assessment` or `category`. A later one replaces an earlier one."""

    def __init__(self, line: Timeline, kind: str) -> None:
        self.line, self._kind = line, kind
        self._gone = np.append(truths(line.events["cancelled"]), True)
        self.names, self.excess = self._within_limit(line.distinct(kind))
        self._slots = positions(line.events[kind], self.names)
        self._hidden_until = hidden_until(line.events, line.calendar)
        self._nodes: dict[int, Node] = {}  # by event

    def _within_limit(self, names: Texts) -> tuple[Texts, int]:
        """Those to read, and how many that stand are left out: the last to be stored."""
        if len(names) <= limits.ASSESSMENTS:
            return names, 0
        line = self.line
        slots = positions(line.events[self._kind], names)
        gone = self._gone[latest(slots, line.counting(np.inf), len(names))]
        arrived = pc.coalesce(line.events["arrived"], line.events["time"]).cast(pa.int64())
        first = earliest(slots, slots >= 0, len(names), arrived.to_numpy().astype(float))
        kept = np.lexsort((first, gone))[: limits.ASSESSMENTS]
        return names[np.sort(kept)], max(int((~gone).sum()) - limits.ASSESSMENTS, 0)

    def standing(self, day: float) -> tuple[Ints, Ints, tuple[Node, ...]]:
        """Those that are not cancelled: their places in `names`, their events and their nodes."""
        counting = self.line.counting(day)
        events = latest(self._slots, counting, len(self.names))
        slots = np.flatnonzero(~self._gone[events])
        rows = events[slots].tolist()
        if new := [row for row in rows if row not in self._nodes]:
            stated = self.line.events.take(new).to_pylist()
            self._nodes.update(zip(new, map(Node.of, stated), strict=True))
        nodes = [self._nodes[row] for row in rows]
        until = self._released(counting)[slots]
        for place in np.flatnonzero(~np.isnan(until)):
            nodes[place] = msgspec.structs.replace(nodes[place], hidden_until=float(until[place]))
        return slots, events[slots], tuple(nodes)

    def _released(self, counting: Flags) -> Floats:
        """The day until which each was last hidden: its own date, or that of the next event."""
        until = np.full(len(self.names), np.nan)
        if not np.isnan(self._hidden_until).all():
            rows = np.flatnonzero(counting & (self._slots >= 0))
            rows = rows[np.argsort(self._slots[rows], kind="stable")]
            slots = self._slots[rows]
            replaced = np.where(np.diff(slots, append=-1), np.inf, np.roll(self.line.day[rows], -1))
            np.fmax.at(until, slots, np.minimum(self._hidden_until[rows], replaced))
        return until


class Plan(NamedTuple):
    scheme: Scheme
    columns: Ints  # of each of the scheme's nodes, among all that the year ever has
    events: Ints  # the one that describes each assessment


class Plans:
    """Columns number every assessment that the year ever has, then every category."""

    def __init__(self, assessments: Timeline, categories: Timeline, extensions: Timeline) -> None:
        self.assessments = Announcements(assessments, "assessment")
        self.categories = Announcements(categories, "category")
        names = self.categories.names
        self._categories = names if ROOT in names else np.append(names, np.array([ROOT], object))
        self.width = len(self.assessments.names) + len(self._categories)
        self._dues, self._extensions = assessments.stated_days("due"), extensions
        self._extended = positions(extensions.events["assessment"], self.assessments.names)
        cancelled = truths(extensions.events["cancelled"])
        self._extended_to = np.where(cancelled, np.nan, extensions.stated_days("due"))
        self.unannounced_extensions = int((self._extended < 0).sum())
        self.has_group_dates = extensions.events["group"].null_count < len(extensions.day)

    def columns(self, work: pa.Table) -> Ints:
        """The column that each submission or mark is for; -1 if there is none."""
        columns = positions(work["assessment"], self.assessments.names)
        if work["category"].null_count == len(work):
            return columns
        totals = positions(work["category"], self._categories)
        return np.where(totals >= 0, len(self.assessments.names) + totals, columns)

    def as_of(self, day: float) -> Plan:
        slots, events, items = self.assessments.standing(day)
        scheme = Scheme(items, self.categories.standing(day)[2])
        totals = positions(pa.array(scheme.categories), self._categories)
        return Plan(scheme, np.r_[slots, len(self.assessments.names) + totals], events)

    def due(self, plan: Plan, start: Floats, length: int) -> Floats:
        """By learner and assessment, before any extension. With no date, their scheduled end."""
        own = np.nan_to_num(self.assessments.line.numbers("due_day")[plan.events], nan=length)
        dues = self._dues[plan.events]
        return np.where(np.isnan(dues)[:, None], start + own[:, None], dues[:, None]).T

    def extend(self, due: Floats, plan: Plan, day: float, field: str, whose: Texts) -> None:
        """Apply to `due` the extensions by `learner` or by `group`. `whose` has each row's."""
        line, count = self._extensions, len(plan.events)
        if line.events[field].null_count == len(line.day):
            return
        names = line.distinct(field)
        owners = positions(line.events[field], names)
        places = np.full(self.width + 1, -1)
        places[plan.columns[:count]] = np.arange(count)
        columns = places[self._extended]
        cells = np.where((owners >= 0) & (columns >= 0), owners * count + columns, -1)
        winners = latest(cells, line.counting(day), len(names) * count)
        dates = np.append(self._extended_to, np.nan)[winners].reshape(len(names), count)
        own = positions(pa.array(whose, pa.string(), from_pandas=True), names)
        rows = np.flatnonzero(own >= 0)
        due[rows] = np.where(np.isnan(dates[own[rows]]), due[rows], dates[own[rows]])
