"""Files onto the Kafka topic."""

import time
from collections.abc import Callable, Iterable, Sequence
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
from trustcast.store.events import blocks, offsets

_VERSION_ID = r"^v/\d{8}T\d{6}/"  # as `consumers.exports.versions` gives them
_COMPARED = "A gradebook is compared with the stored marks"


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
    versioned = _versioned_types(sources.read(paths, reading, need_ids=False))
    has_gradebook = bool(versioned - set(course_events.TYPES))
    store = None
    try:
        store = open_store() if versioned else None
    except NoStoreError as missing:
        if has_gradebook:
            raise InputError(f"{_COMPARED}. {missing} Nothing was published.") from None
    if store and has_gradebook:
        _wait_for_consumer(store, kafka, wait_seconds)

    def stored(year: YearId) -> pa.Table:
        assert store
        with store.read() as db:
            return blocks.records(db, year)

    batches = sources.read(paths, reading, stored=stored if store else None)
    events = (event for batch in batches for event in export.events(batch))
    return topic.publish(kafka, events, per_message)


def _versioned_types(batches: Iterable[Batch]) -> set[str]:
    """The types of the events that come from gradebooks and course files. Raises on a refusal."""
    types = set()
    for batch in batches:
        if batch.refused:
            first = batch.refused[0]
            raise InputError(f"{first.place}: {first.reason}. Nothing was published.")
        for _, records, _ in batch.years.values():
            versions = records["type"].filter(pc.match_substring_regex(records["id"], _VERSION_ID))
            types.update(pc.unique(versions).to_pylist())
    return types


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
