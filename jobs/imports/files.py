"""Files into the store."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from consumers.common.options import ReadingOptions
from consumers.files import sources
from trustcast.events.batch import Batch, YearId
from trustcast.store.database import Store
from trustcast.store.events import blocks, imports
from trustcast.store.events.writer import EventWriter, IngestResult

Watcher = Callable[[Iterable[Batch]], Iterable[Batch]]


def batches(store: Store, paths: Sequence[Path], options: ReadingOptions) -> Iterator[Batch]:
    """The sources' events. Gradebooks and course files are compared with what is stored."""

    def stored(year: YearId) -> pa.Table:
        with store.read() as db:
            return blocks.records(db, year)

    return sources.read(paths, options, stored=stored)


def run(
    writer: EventWriter,
    paths: Sequence[Path],
    options: ReadingOptions,
    *,
    dry_run: bool = False,
    watch: Watcher = iter,
) -> tuple[int | None, IngestResult]:
    """Store all of the sources or none. Returns the import's number and what became of them."""
    named = " ".join(map(str, paths)).encode(errors="replace").decode()
    return imports.run(writer, watch(batches(writer.store, paths, options)), named, dry_run=dry_run)
