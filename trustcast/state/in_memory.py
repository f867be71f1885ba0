"""Course state straight from batches, with no store."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from trustcast.course.options import CourseOptions
from trustcast.events import repeats
from trustcast.events.batch import EVERY_YEAR, Batch, Events, YearId
from trustcast.events.repeats import Verdict
from trustcast.events.values import truths
from trustcast.state import admission
from trustcast.state.year import CourseYear

OptionsFor = Callable[[str], CourseOptions]


class InMemoryYears(Mapping[YearId, CourseYear]):
    """The years that some batches hold, as one import of them would leave them in the store.

    Each is built when first asked for. `left_out` has what such an import would refuse or ignore.
    """

    def __init__(
        self, batches: Iterable[Batch], options: OptionsFor = lambda _: CourseOptions()
    ) -> None:
        self._options, self.left_out = options, Batch()
        self._built: dict[YearId, CourseYear] = {}
        parts: defaultdict[YearId, list[Events]] = defaultdict(list)
        for batch in batches:
            for name, events in batch.years.items():
                parts[name].append(events)
        self._events = {name: self._counting(name, each) for name, each in parts.items()}
        self._everywhere = self._events.pop(EVERY_YEAR, Events()).records

    def _counting(self, name: YearId, parts: list[Events]) -> Events:
        clicks, records, predictions = map(pa.concat_tables, zip(*parts, strict=True))
        records, refused = admission.admit(name, records[:0], records)
        self.left_out.refused += refused
        predictions, refused = admission.admit_predictions(name, (), predictions)
        self.left_out.refused += refused
        offered = (records, clicks, predictions)
        keys = np.concatenate([table["key"].drop_null().to_numpy() for table in offered])
        if not (twice := repeats.repeated(keys)).any():
            return Events(clicks, records, predictions)
        rows = np.flatnonzero(np.concatenate([truths(t["key"].is_valid()) for t in offered]))[twice]
        verdicts = np.full(sum(map(len, offered)), Verdict.NEW, np.int8)
        active = np.ones(len(verdicts), bool)
        prints = repeats.fingerprints(repeats.take(offered, rows))
        verdicts[rows], active[rows] = repeats.resolve(prints, np.ones(len(rows), bool))
        rejected = repeats.rejected(name, offered, verdicts)
        self.left_out.refused += rejected.refused
        self.left_out.ignored += rejected.ignored
        records, clicks, predictions = repeats.take(offered, np.flatnonzero(active))
        return Events(clicks, records, predictions)

    def __getitem__(self, name: YearId) -> CourseYear:
        if name not in self._built:
            clicks, records, predictions = self._events[name]
            records = pa.concat_tables([records, self._everywhere])
            options = self._options(name.course)
            self._built[name] = CourseYear(name, records, [clicks], options, [predictions])
            self._events[name] = Events()  # the clicks are counted, and their memory is free
        return self._built[name]

    def __contains__(self, name: object) -> bool:
        return name in self._events

    def __iter__(self) -> Iterator[YearId]:
        return iter(sorted(self._events))

    def __len__(self) -> int:
        return len(self._events)
