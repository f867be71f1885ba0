"""Files onto the Kafka topic."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from consumers.common.options import ReadingOptions
from consumers.course_file import events as course_events
from consumers.files import sources
from consumers.kafka import topic
from consumers.kafka.options import KafkaOptions
from trustcast.errors import InputError
from trustcast.events import export
from trustcast.events.batch import Batch, YearId
from trustcast.store.database import NoStoreError, Store
from trustcast.store.events import blocks, imports, offsets
from trustcast.store.events.spool import Spool
from trustcast.store.events.writer import EventWriter

_VERSION_ID = r"^v/\d{8}T\d{6}/"  # as `consumers.exports.versions` gives them
_COMPARED = "A gradebook is compared with the stored marks"
_ACCOUNTS = "A log's accounts are compared with those of erased learners"


@dataclass
class _Survey:
    versioned: set[str] = field(default_factory=set)  # types from gradebooks and course files
    has_names: bool = False
    has_accounts: bool = False


def run(
    paths: Sequence[Path],
    reading: ReadingOptions,
    kafka: KafkaOptions,
    open_store: Callable[[], Store],
    per_message: int,
    wait_seconds: float,
) -> int:
    """Publish the sources' events, and return their number.

    What is on a topic cannot be taken back, so everything is read once before any of it is sent.
    """
    kafka.require()
    found = _survey(sources.read(paths, reading, need_ids=False))
    has_gradebook = bool(found.versioned - set(course_events.TYPES))
    store = None
    try:
        store = open_store() if found.versioned or found.has_names or found.has_accounts else None
    except NoStoreError as missing:
        if has_gradebook or found.has_accounts:
            why = _COMPARED if has_gradebook else _ACCOUNTS
            raise InputError(f"{why}. {missing} Nothing was published.") from None
    if store and has_gradebook:
        _wait_for_consumer(store, kafka, wait_seconds)

    def stored(year: YearId) -> pa.Table:
        assert store
        with store.read() as db:
            return blocks.records(db, year)

    spool = Spool(sources.read(paths, reading, stored=stored if store else None))
    if store:
        imports.announce(EventWriter(store), spool)
    events = (event for batch in spool.batches() for event in export.events(batch))
    return topic.publish(kafka, events, per_message)


def _survey(batches: Iterable[Batch]) -> _Survey:
    """Raises on a refusal."""
    found = _Survey()
    for batch in batches:
        if batch.refused:
            first = batch.refused[0]
            raise InputError(f"{first.place}: {first.reason}. Nothing was published.")
        found.has_accounts |= bool(batch.accounts)
        for _, records, _ in batch.years.values():
            versions = records["type"].filter(pc.match_substring_regex(records["id"], _VERSION_ID))
            found.versioned.update(pc.unique(versions).to_pylist())
            found.has_names |= records["name"].null_count < len(records)
    return found


def _wait_for_consumer(store: Store, kafka: KafkaOptions, seconds: float) -> None:
    """An earlier gradebook may still be on the topic."""
    watermarks, deadline = topic.watermarks(kafka), time.monotonic() + seconds
    while True:
        with store.read() as db:
            if offsets.has_read(db, kafka.topic, watermarks):
                return
        if time.monotonic() >= deadline:
            raise InputError(
                f"{_COMPARED}, and {store} has not yet read all of {kafka.topic}. Let "
                "`trustcast serve` or `consume` catch up, or use `import`. Nothing was published."
            )
        time.sleep(0.2)
