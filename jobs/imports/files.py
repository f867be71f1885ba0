"""Files into the store."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from consumers.common.options import ReadingOptions
from consumers.files import sources
from trustcast.events.batch import Batch
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.events import imports
from trustcast.store.events.writer import EventWriter, IngestResult

Watcher = Callable[[Iterable[Batch]], Iterable[Batch]]
_ATTEMPTS = 5


def run(
    writer: EventWriter,
    paths: Sequence[Path],
    options: ReadingOptions,
    *,
    dry_run: bool = False,
    watch: Watcher = iter,
    log: Recorder | None = None,
) -> tuple[int | None, IngestResult]:
    """Store all of the sources or none. Returns the import's number and what became of them.

    Gradebooks and course files are compared with what is stored, and read again if that changes.
    """

    def attempt() -> tuple[int | None, IngestResult]:
        compared = imports.ComparedRecords(writer.store)
        batches = watch(sources.read(paths, options, stored=compared))
        return imports.run(writer, batches, named, dry_run=dry_run, compared=compared, log=log)

    named = " ".join(map(str, paths)).encode(errors="replace").decode()
    for _ in range(_ATTEMPTS - 1):
        with suppress(imports.StaleReadError):
            return attempt()
    return attempt()
