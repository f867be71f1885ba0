"""The years that a command works on without storing anything: from files, or from the store."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from consumers.files import sources
from service.presentation.wording import counted
from service.settings import Settings
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.events.batch import Batch, YearId
from trustcast.model_names import MODEL_NAMES

if TYPE_CHECKING:
    from service.context import Context
    from trustcast.state import CourseYear


@dataclass(frozen=True)
class Source:
    """Some files or, with none, the store."""

    paths: Sequence[Path] | None
    settings: Settings

    @cached_property
    def context(self) -> "Context":
        """What was read from files may be saved in a store that does not exist yet."""
        from service.context import Context  # files are read sooner without the store's libraries

        return Context.open(self.settings, create=bool(self.paths))

    @contextmanager
    def years(
        self, *, model: str | None = None, skip_refused: bool = False
    ) -> Iterator[Mapping[YearId, "CourseYear"]]:
        """With `model` in place of each course's own. A refused row is an error unless skipped."""

        def options(course: str) -> CourseOptions:
            own = self.settings.options(course)
            return own.model_copy(update={"model": model} if model else {})

        if self.paths:
            named = {"model": model} if model and model not in MODEL_NAMES else {}
            reading = self.settings.reading.model_copy(update=named)
            batches = sources.read(self.paths, reading, need_ids=False)
            from trustcast.state.in_memory import InMemoryYears  # once the reading has begun

            read = InMemoryYears(_accounted(batches, skip_refused), options)
            list(_accounted([read.left_out], skip_refused))
            yield read
            return
        from trustcast.store.events.loading import StoredYears

        with self.context.store.read() as db:
            yield StoredYears(db, options)

    def synced_years(self) -> set[YearId]:
        """Those in the store that are each a course in Moodle."""
        from trustcast.store.moodle import courses

        with self.context.store.read() as db:
            return set(courses.checked(db))


def _accounted(batches: Iterable[Batch], skip_refused: bool) -> Iterator[Batch]:
    left_out: Counter[tuple[str, str]] = Counter()
    for batch in batches:
        for place, reason, _ in batch.refused:
            if not skip_refused:
                raise InputError(f"{place}: {reason}. Add --skip-refused to go on without it.")
            left_out["Skipped", reason] += 1
        left_out.update({("Ignored", reason): rows for reason, rows in batch.ignored.items()})
        yield batch
    for (verb, reason), rows in (+left_out).most_common():
        print(f"{verb} {counted(rows, 'row')}: {reason}", file=sys.stderr)
