"""Event ids as 64-bit keys. Keys are stored, so how they are made must never change."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Flags, Ints, Keys
from trustcast.events.batch import Batch, Events, YearId
from trustcast.events.values import labels, truths

# The id given to a row that had none is this prefix and its key in hexadecimal.
GIVEN = "row-"
# An enrolment that a reader infers from a learner's activity has this prefix and their id.
IMPLIED_ENROLMENT = "enrolment/"
# A learner whom only Moodle's exported log shows has this prefix and their user id.
MOODLE_ALIAS = "moodle-"
_SHORT_RUN = 512  # keys; sorting them again costs less than searching one more run


def keys(ids: pa.Array) -> pa.Array:
    """The key of each id; null where there is none."""
    ids = ids.cast(pa.string())
    hashed = _hash(pc.fill_null(ids, ""))
    if pc.starts_with(ids, GIVEN).true_count:
        given = truths(pc.match_substring_regex(ids, f"^{GIVEN}[0-9a-f]{{16}}$"))
        digits = "".join(ids.filter(given).to_pylist()).replace(GIVEN, "")
        hashed[given] = np.frombuffer(bytes.fromhex(digits), ">u8")
    return pa.array(hashed, mask=truths(ids.is_null()) if ids.null_count else None)


def given_ids(numbers: Keys) -> pa.Array:
    """Ids that have these keys.

    >>> keys(given_ids(np.array([7], np.uint64))).to_pylist()
    [7]
    """
    digits = np.frombuffer(numbers.astype(">u8").tobytes().hex().encode(), "S16")
    return pc.binary_join_element_wise(GIVEN, pa.array(digits).cast(pa.string()), "")


def _hash(words: pa.Array) -> Keys:
    encoded = words.cast(pa.binary()).to_numpy(zero_copy_only=False)  # text would be encoded again
    return pd.util.hash_array(encoded, categorize=False)


class KeySet:
    """Keys in a few sorted runs: eight bytes a key, and look-ups by the batch."""

    def __init__(self, keys: Keys | None = None) -> None:
        self._runs: list[Keys] = [] if keys is None else [np.sort(keys)]

    def __len__(self) -> int:
        return sum(map(len, self._runs))

    def contains(self, batch: Keys) -> Flags:
        found = np.zeros(len(batch), bool)
        if len(self):
            order = np.argsort(batch)  # a search for sorted keys stays in the processor's cache
            ranked = batch[order]
            for run in filter(len, self._runs):
                found[order] |= run[np.minimum(run.searchsorted(ranked), len(run) - 1)] == ranked
        return found

    def add(self, new: Keys) -> None:
        run = np.sort(new)
        while self._runs and len(self._runs[-1]) <= min(2 * len(run) + _SHORT_RUN, 2**24):
            run = np.concatenate([self._runs.pop(), run])
            run.sort()
        self._runs.append(run)

    def occurrences(self, batch: Keys) -> Ints:
        """How often each key was met before, here or earlier in the batch."""
        order = batch.argsort()
        ranked = batch[order]
        repeat = ranked[1:] == ranked[:-1]
        before = np.zeros(len(batch), np.int64)
        if np.count_nonzero(repeat):
            first = np.maximum.accumulate(np.where(np.r_[False, repeat], 0, np.arange(len(batch))))
            order = np.sort(first * len(batch) + order) % len(batch)  # equal keys, as they came
            before += np.arange(len(batch)) - first
        for run in filter(len, self._runs):
            left = run.searchsorted(ranked)
            (found,) = (run.take(left, mode="clip") == ranked).nonzero()
            if len(found):
                before[found] += run.searchsorted(ranked[found], "right") - left[found]
        counts = np.empty_like(before)
        counts[order] = before
        return counts

    def admit(self, batch: Keys) -> Flags:
        """Add the batch, and say which of its keys are new."""
        new: Flags = self.occurrences(batch) == 0
        self.add(batch[new])
        return new


class Numbering:
    """Gives ids to one file's rows that have none.

    The id is a hash of the row and of how many identical rows came before it in the file. So a
    second import finds only repeats, yet identical rows within the file all count.
    """

    def __init__(self) -> None:
        self._met: defaultdict[YearId, KeySet] = defaultdict(KeySet)

    def __call__(self, batch: Batch) -> Batch:
        years = {
            year: Events(*(self._number(table, self._met[year]) for table in events))
            for year, events in batch.years.items()
        }
        return Batch(years, batch.refused, batch.ignored)

    def _number(self, table: pa.Table, met: KeySet) -> pa.Table:
        if not table["key"].null_count:
            return table
        missing = truths(table["key"].is_null())
        content = row_hashes(table if missing.all() else table.filter(missing))
        numbers = pc.fill_null(table["key"], 0).to_numpy().copy()
        numbers[missing] = pd.util.hash_array(content + met.occurrences(content).astype(np.uint64))
        met.add(content)
        table = table.set_column(0, "key", pa.array(numbers))
        if "id" in table.column_names:
            named = pc.coalesce(table["id"], given_ids(numbers))
            table = table.set_column(table.column_names.index("id"), "id", named)
        return table


def row_hashes(table: pa.Table) -> Keys:
    """A hash of each row's fields that are set, so that a new field changes no old key."""
    total = np.zeros(table.num_rows, np.uint64)
    for name in table.column_names:
        column = table[name].combine_chunks()
        if name == "received" or column.null_count == len(column):
            continue
        if pa.types.is_string(column.type) or pa.types.is_dictionary(column.type):
            words = labels(column)
            hashed = _hash(words.dictionary)[pc.fill_null(words.indices, 0).to_numpy()]
        else:
            plain = column.view(pa.int64()) if name == "time" else column
            hashed = plain.cast(pa.float64(), safe=False).to_numpy(False).view(np.uint64)
        mixed = pd.util.hash_array(hashed ^ _hash(pa.array([name])))
        total += mixed * truths(column.is_valid()) if column.null_count else mixed
    return total
