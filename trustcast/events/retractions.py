"""Which events are taken back. A retraction that is itself taken back restores its target."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Flags, Ints, Keys
from trustcast.events import ids


class Retractions:
    """The `retraction` events among some records. Each distinct target has a number."""

    def __init__(self, records: pa.Table) -> None:
        self.events = records.filter(pc.equal(records["type"], "retraction"))
        keys = ids.keys(self.events["target"].combine_chunks()).to_numpy()
        self._target_of, targets = pd.factorize(keys)
        self._targets = pd.Index(targets)
        self._own = self.numbers(self.events)
        self._chained = self._in_order_of_effect(np.flatnonzero(self._own >= 0).tolist())

    def numbers(self, events: pa.Table) -> Ints:
        """Each event's number as a target; -1 if no retraction names it."""
        if self._targets.empty:
            return np.full(events.num_rows, -1)
        return self._targets.get_indexer(pd.Index(pc.fill_null(events["key"], 0).to_numpy()))

    def taken_back(self, counting: Flags | bool = True) -> Flags:
        """By number, whether a target is retracted, given which retractions count so far.

        The last entry, which the number -1 reads, is False.
        """
        counting = np.broadcast_to(counting, len(self._own))
        retracted = np.zeros(len(self._targets) + 1, bool)
        retracted[self._target_of[counting & (self._own < 0)]] = True
        for row in self._chained:
            retracted[self._target_of[row]] |= counting[row] and not retracted[self._own[row]]
        return retracted

    def retracted_keys(self) -> Keys:
        """The keys of the events that are taken back in the end."""
        return np.asarray(self._targets[self.taken_back()[:-1]], np.uint64)

    def _in_order_of_effect(self, rows: list[int]) -> list[int]:
        """Each after those that name it. Retractions that name each other in a ring are dropped."""
        named = Counter(self._target_of[rows].tolist())
        by_number = defaultdict(list)
        for row in rows:
            by_number[self._own[row]].append(row)
        ordered = [row for row in rows if not named[self._own[row]]]
        for row in ordered:  # it grows as it is read
            named[target := self._target_of[row]] -= 1
            if not named[target]:
                ordered += by_number[target]
        return ordered
