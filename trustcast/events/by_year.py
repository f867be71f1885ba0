"""The events of many years in the same tables, so that work on them has no cost for each year."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa

from trustcast.arrays import Flags, Ints, Keys
from trustcast.events import repeats
from trustcast.events.batch import Events, YearId

_PARTS = ("records", "clicks", "predictions")
_EMPTY = [getattr(Events(), part) for part in _PARTS]


class EventsByYear(Mapping[YearId, Events]):
    """`tables` are the records, clicks and predictions, with years in the order of `names`.

    `sizes` has a row for each table and a column for each year. Events are numbered through all
    three tables, which within a year is the order in which they are offered.
    """

    def __init__(self, names: Sequence[YearId], tables: Sequence[pa.Table], sizes: Ints) -> None:
        self.names, self.tables, self.sizes = names, tables, sizes

    @classmethod
    def of(cls, years: Mapping[YearId, Events]) -> "EventsByYear":
        if isinstance(years, cls):
            return years
        parts = [[getattr(each, part) for each in years.values()] for part in _PARTS]
        sizes = np.array([list(map(len, part)) for part in parts], np.int64)
        return cls(list(years), list(map(_concatenated, parts, _EMPTY)), sizes)

    @classmethod
    def joined(cls, each: Iterable[Mapping[YearId, Events]]) -> "EventsByYear":
        pieces = list(map(cls.of, filter(None, each)))
        if len(pieces) < 2:
            return pieces[0] if pieces else cls.of({})
        names = list(dict.fromkeys(chain.from_iterable(pieces)))
        number = {name: at for at, name in enumerate(names)}
        numbers = np.array([number[name] for piece in pieces for name in piece])
        tables, sizes = [], []
        for part, empty in enumerate(_EMPTY):
            owners = numbers.repeat(np.concatenate([piece.sizes[part] for piece in pieces]))
            table = _concatenated([piece.tables[part] for piece in pieces], empty)
            is_sorted = (owners[:-1] <= owners[1:]).all()
            tables.append(table if is_sorted else table.take(owners.argsort(kind="stable")))
            sizes.append(np.bincount(owners, minlength=len(names)))
        return cls(names, tables, np.array(sizes))

    def __getitem__(self, name: YearId) -> Events:
        at = self._numbers[name]
        runs = zip(self.tables, self._starts[:, at], self.sizes[:, at], _EMPTY, strict=True)
        records, clicks, predictions = (
            table.slice(start, size) if size else empty for table, start, size, empty in runs
        )
        return Events(clicks, records, predictions)

    def __iter__(self) -> Iterator[YearId]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def size(self) -> int:
        return sum(map(len, self.tables))

    @property
    def records(self) -> pa.Table:
        return self.tables[0]

    @cached_property
    def owners(self) -> Ints:
        """For each event, the position of its year in `names`."""
        years = np.arange(len(self), dtype=np.int32)
        return np.tile(years, len(self.tables)).repeat(self.sizes.ravel())

    def event_keys(self) -> Keys:
        keys = (table["key"].to_numpy() for table in self.tables if len(table))
        return np.concatenate([np.empty(0, np.uint64), *keys])

    def rows_of(self, year: int) -> Ints:
        """The numbers of the events of the year at that position."""
        before = np.cumsum([0, *map(len, self.tables[:-1])]) + self._starts[:, year]
        return np.concatenate(list(map(np.arange, before, before + self.sizes[:, year])))

    def years_with(self, flags: Flags) -> list[int]:
        """The positions of the years of some events. The flags may end after any table."""
        found: list[int] = np.unique(self.owners[: len(flags)][flags]).tolist()
        return found

    def where(self, flags: Flags) -> "EventsByYear":
        if flags.all():
            return self
        parts = repeats.split(flags, self.tables)
        owners = zip(repeats.split(self.owners, self.tables), parts, strict=True)
        sizes = np.array([np.bincount(own[kept], minlength=len(self)) for own, kept in owners])
        return EventsByYear(self.names, list(map(repeats.where, self.tables, parts)), sizes)

    @cached_property
    def _numbers(self) -> dict[YearId, int]:
        return {name: at for at, name in enumerate(self.names)}

    @cached_property
    def _starts(self) -> Ints:
        return np.asarray(self.sizes.cumsum(axis=1) - self.sizes)


def _concatenated(tables: Sequence[pa.Table], empty: pa.Table) -> pa.Table:
    filled = list(filter(len, tables)) or [empty]
    return pa.concat_tables(filled) if filled[1:] else filled[0]
