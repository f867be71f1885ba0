"""Clicks and period totals, folded into counts for each learner and day."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Floats, Ints, Texts
from trustcast.events import ids
from trustcast.events.values import labels
from trustcast.state.snapshot import LEAD
from trustcast.state.timeline import EventTiming, Timeline, latest, positions

_INSTANT = 1e-9


class Activity:
    def __init__(
        self,
        clicks: Iterable[pa.Table],
        totals: pa.Table,
        learners: Texts,
        days: int,
        timing: EventTiming,
    ) -> None:
        self._counts = np.zeros((len(learners), LEAD + days), np.float32, order="F")
        self._timing, index = timing, pd.Index(learners)
        conditional = [
            self._fold(pa.Table.from_batches([part]), index, timing)
            for table in clicks
            for part in table.to_batches()
        ]
        self._conditional = np.concatenate([np.empty((0, 4)), *conditional])
        self._counts.flags.writeable = False
        self._read_totals(totals, learners, timing)

    def _fold(self, clicks: pa.Table, learners: pd.Index, timing: EventTiming) -> Floats:
        """Add the clicks that always count. Return those that came late or were retracted."""
        names = labels(clicks["learner"].chunk(0))
        rows = learners.get_indexer(names.dictionary.to_pandas())[names.indices.to_numpy()]
        day, width = timing.day(clicks), self._counts.shape[1]
        known, targets = timing.known(clicks, day), timing.retractions.numbers(clicks)
        columns = _column(day)
        cells, count = columns * len(learners) + rows, clicks["count"].to_numpy().astype(np.float32)
        wanted = (rows >= 0) & (columns < width)
        plain = (known <= day) & (targets < 0)
        np.add.at(self._counts.ravel("F"), cells[wanted & plain], count[wanted & plain])
        kept = wanted & ~plain
        return np.column_stack([cells[kept], count[kept], known[kept], targets[kept]])

    def _read_totals(self, totals: pa.Table, learners: Texts, timing: EventTiming) -> None:
        # Of two totals that end at once, the one that came later wins; a given id says nothing.
        stated = pc.if_else(pc.starts_with(totals["id"], ids.GIVEN), "", totals["id"])
        totals = totals.append_column("stated", pc.fill_null(stated, ""))
        totals = totals.append_column(
            "arrival", pc.coalesce(*totals.select(["received", "arrived", "time"]))
        )
        self._totals = line = Timeline(totals, timing, ("arrival", "stated", "count"))
        line.known = np.where(line.known > line.day, line.known, line.day - _INSTANT)
        self._total_rows = positions(line.events["learner"], learners)
        self._total_ends = np.ceil(line.day)
        if not len(line.day):
            self._periods = np.empty(0, np.int64)
            return
        periods = line.events.select(["learner", "kind", "days"]).to_pandas()
        periods["end"] = self._total_ends
        self._periods = periods.groupby(list(periods), dropna=False).ngroup().to_numpy()

    def change_days(self) -> Floats:
        """Days after which the counts of earlier days may change."""
        _, _, known, targets = self._conditional.T
        retractions = self._timing.retraction_days if (targets >= 0).any() else ()
        return np.concatenate([known, retractions, self._totals.change_days()])

    def before(self, day: float) -> Floats:
        """Counts for the days before `day`, as known then. A total is spread over its days."""
        width = self._counts.shape[1]
        shown = int(np.clip(np.ceil(day) + LEAD, 0, width))
        cells, count, known, targets = self._conditional.T
        late = (known < day) & ~self._timing.taken_back(targets.astype(int), day)
        if not late.any() and not len(self._periods):
            return self._counts[:, :shown]
        counts = self._counts.copy("F")
        np.add.at(counts.ravel("F"), cells[late].astype(int), count[late].astype(np.float32))
        self._spread_totals(counts, day)
        return counts[:, :shown]

    def _spread_totals(self, counts: Floats, day: float) -> None:
        counting = self._totals.counting(day) & (self._total_rows >= 0)
        winners = latest(self._periods, counting, len(self._periods))
        winners = winners[winners >= 0]
        days = self._totals.numbers("days")[winners].astype(int)
        daily = np.nan_to_num(self._totals.numbers("count")[winners], nan=1) / days
        back = np.arange(days.sum()) - np.repeat(days.cumsum() - days, days)
        columns = _column(np.repeat(self._total_ends[winners], days) - 1 - back)
        cells = columns * len(counts) + np.repeat(self._total_rows[winners], days)
        inside = columns < counts.shape[1]
        amounts = np.repeat(daily, days).astype(np.float32)
        np.add.at(counts.ravel("F"), cells[inside], amounts[inside])


def _column(day: Floats) -> Ints:
    return np.maximum(np.floor(day).astype(np.int64) + LEAD, 0)
