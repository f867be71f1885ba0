"""Course state straight from batches, with no store."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

import pyarrow as pa

from trustcast.course.options import CourseOptions
from trustcast.events.batch import EVERY_YEAR, Batch, Events, YearId
from trustcast.events.ids import KeySet
from trustcast.state.year import CourseYear

OptionsFor = Callable[[str], CourseOptions]


class InMemoryYears(Mapping[YearId, CourseYear]):
    """The years that some batches hold, each built when first asked for."""

    def __init__(
        self, batches: Iterable[Batch], options: OptionsFor = lambda _: CourseOptions()
    ) -> None:
        self._options = options
        self._parts: dict[YearId, list[Events]] = {}
        self._built: dict[YearId, CourseYear] = {}
        seen: defaultdict[YearId, KeySet] = defaultdict(KeySet)
        for batch in batches:
            for name, events in batch.years.items():
                records = _new(events.records, seen[name])
                part = Events(_new(events.clicks, seen[name]), records)
                self._parts.setdefault(name, []).append(part)
        self._everywhere = self._parts.pop(EVERY_YEAR, [])

    def __getitem__(self, name: YearId) -> CourseYear:
        if name not in self._built:
            parts = self._parts[name]
            records = pa.concat_tables(part.records for part in parts + self._everywhere)
            clicks = (part.clicks for part in parts)
            self._built[name] = CourseYear(name, records, clicks, self._options(name.course))
        return self._built[name]

    def __contains__(self, name: object) -> bool:
        return name in self._parts

    def __iter__(self) -> Iterator[YearId]:
        return iter(sorted(self._parts))

    def __len__(self) -> int:
        return len(self._parts)


def _new(table: pa.Table, seen: KeySet) -> pa.Table:
    """Drop repeated ids. Rows that have no id are all kept."""
    if table["key"].null_count == table.num_rows:
        return table
    named = table["key"].is_valid().to_numpy()
    keep = ~named
    keep[named] = seen.admit(table["key"].drop_null().to_numpy())
    return table if keep.all() else table.filter(keep)
