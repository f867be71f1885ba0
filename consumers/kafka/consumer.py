"""A member of the consumer group. A batch and its offsets are stored in one transaction."""

import logging
import threading
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from typing import Any

from kafka import (
    ConsumerRebalanceListener,
    KafkaAdminClient,
    KafkaConsumer,
    OffsetAndMetadata,
    TopicPartition,
)
from kafka.errors import KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError

from consumers.common.options import ReadingOptions
from consumers.kafka.options import KafkaOptions
from consumers.kafka.topic import CONSUMER_CONFIG, WAIT_MS, Description, describe, watermarks_of
from consumers.streams import messages
from trustcast import errors
from trustcast.errors import InputError
from trustcast.store.events import offsets
from trustcast.store.events.writer import EventWriter

log = logging.getLogger(__name__)

FETCH_BYTES = 16 * 2**20
BATCH_BYTES, BATCH_OBJECTS = 48 * 2**20, 250_000
BATCH_SECONDS = 0.5
# A write has a cost for each year that it touches, so a backlog is stored in larger batches.
BACKLOG_MESSAGES, BACKLOG_SECONDS = 1000, 15
LONGEST_PAUSE_SECONDS = 15
UNASSIGNED_SECONDS = 600
IDLE_CHECK_SECONDS = 2


@dataclass
class _Polled:
    """The messages of one batch, with where each came from."""

    values: list[bytes | None] = field(default_factory=list)
    partitions: list[TopicPartition] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    size: int = 0
    objects: int = 0  # at most

    def add(self, partition: TopicPartition, records: list[Any]) -> None:
        values = [record.value for record in records]
        self.values += values
        self.partitions += [partition] * len(records)
        self.offsets += [record.offset for record in records]
        text = b"".join(filter(None, values))
        self.size += len(text)
        self.objects += max(text.count(b"{"), len(records))

    @property
    def is_full(self) -> bool:
        return self.size >= BATCH_BYTES or self.objects >= BATCH_OBJECTS

    def place(self, number: int) -> str:
        topic, partition = self.partitions[number]
        return f"{topic}, partition {partition}, offset {self.offsets[number]}"


class TopicDeletedError(InputError):
    """The consumer must start again, with a new client."""


def consume(
    writer: EventWriter, kafka: KafkaOptions, reading: ReadingOptions, stop: threading.Event
) -> None:
    """Store the topic's events until `stop` is set, through outages of the broker or the store."""
    failures = 0
    while not stop.is_set():
        try:
            with Consumer(writer, kafka, reading) as consumer:
                while not stop.is_set():
                    consumer.store_batch()
                    failures = 0
        except Exception as error:
            failures += 1
            pause = min(0.25 * 2 ** min(failures, 10), LONGEST_PAUSE_SECONDS)
            log.warning("The consumer starts again in %g s: %s", pause, errors.describe(error))
            stop.wait(pause)


class Consumer(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, writer: EventWriter, kafka: KafkaOptions, reading: ReadingOptions) -> None:
        self._writer, self._reading, self._topic = writer, reading, kafka.topic
        self._kafka = kafka
        self._topic_id: str | None = None
        self._stored: dict[int, int] = {}
        self._needs_seek = False  # whether the client's positions may differ from the store's
        session_ms = int(kafka.session_timeout_seconds * 1000)
        self._client = KafkaConsumer(
            **kafka.client(),
            **CONSUMER_CONFIG,
            group_id=kafka.group,
            auto_offset_reset="none",
            max_poll_records=10_000,
            fetch_max_bytes=FETCH_BYTES,
            fetch_max_wait_ms=200,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(session_ms // 4, 3000),
            metadata_max_age_ms=10_000,
            reconnect_backoff_max_ms=5000,
        )
        self._join_timeout = 2 * kafka.session_timeout_seconds + 10
        self._joining_since: float | None = None
        self._last_owned = self._last_checked = time.monotonic()
        self._resources = ExitStack()

    def __enter__(self) -> "Consumer":
        try:
            if not self._client.partitions_for_topic(self._topic):
                raise InputError(f"the topic {self._topic} does not exist yet")
            admin = KafkaAdminClient(**self._kafka.client(), request_timeout_ms=WAIT_MS)
            self._admin = self._resources.enter_context(closing(admin))
            self._topic_id = describe(admin, self._topic).topic_id
        except BaseException:
            self.__exit__()
            raise
        self.on_partitions_revoked(())
        self._client.subscribe([self._topic], listener=self)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(KafkaError), self._resources:
            self._client.close(autocommit=False, timeout_ms=2000)

    def on_partitions_revoked(self, partitions: object) -> None:
        self._needs_seek, self._joining_since = True, self._joining_since or time.monotonic()

    def on_partitions_assigned(self, partitions: object) -> None:
        self._needs_seek, self._joining_since = True, None

    on_partitions_lost = on_partitions_revoked

    def store_batch(self) -> None:
        try:
            if self._joining_since:
                self._join(self._joining_since)
            elif self._needs_seek:
                self._resume()
            else:
                self._store(self._poll())
        except (offsets.MovedError, NoOffsetForPartitionError, OffsetOutOfRangeError):
            self._needs_seek = True
        if self._stored:
            self._last_owned = time.monotonic()
        elif time.monotonic() - self._last_owned > UNASSIGNED_SECONDS:
            raise TimeoutError("it has no partition, and asks the group again")

    def _join(self, since: float) -> None:
        if time.monotonic() - since > self._join_timeout:
            raise TimeoutError("the group has not given it partitions")
        # kafka-python forgets a join that new metadata began, if it ends between two polls.
        self._client._coordinator.request_rejoin()
        self._client.poll(timeout_ms=500, max_records=1)

    def _resume(self) -> None:
        """Go to the store's positions, whatever the group's committed offsets say."""
        self._needs_seek = False
        topic = self._same_topic()
        watermarks = watermarks_of(self._client, topic)
        assigned = sorted(each.partition for each in self._client.assignment())
        # The broker deletes a group's offsets with their topic, so any one shows it is the same.
        commits = (self._client.committed(each, timeout_ms=WAIT_MS) for each in topic.partitions)
        is_unproven = all(offset is None for offset in commits)
        with self._writer.store.write() as db:
            offsets.note(db, self._topic, watermarks)
            if topic.topic_id:
                offsets.identify(db, self._topic, watermarks, rewind=is_unproven)
            stored = offsets.positions(db, self._topic)
            for partition in assigned:
                old, (first, end) = stored[partition], watermarks[partition]
                if not first <= old <= end:  # deleted before it was read, or the log was truncated
                    lost = max(first - old, 0)
                    offsets.move(db, self._topic, partition, old, first, end=end, lost=lost)
                    stored[partition] = first
                    log.warning(
                        "Partition %d no longer has offset %d: reading from %d, %d messages lost",
                        *(partition, old, first, lost),
                    )
        self._stored = {partition: stored[partition] for partition in assigned}
        for each in self._client.assignment():
            if each.partition in self._stored:
                self._client.seek(each, self._stored[each.partition])

    def _same_topic(self) -> Description:
        """Fetches go by name, so they would read a recreated topic from the old one's offsets."""
        topic, self._last_checked = describe(self._admin, self._topic), time.monotonic()
        if not topic.partitions or topic.topic_id != self._topic_id:
            raise TopicDeletedError(f"the topic {self._topic} was deleted or recreated")
        return topic

    def _poll(self) -> _Polled:
        """Poll until the batch is full, or old, or the topic has no more."""
        polled, started = _Polled(), time.monotonic()
        unread: dict[TopicPartition, int] = {}
        while not polled.is_full and not self._needs_seek:
            is_behind = sum(unread.values()) > BACKLOG_MESSAGES
            if time.monotonic() - started > (BACKLOG_SECONDS if is_behind else BATCH_SECONDS):
                break
            records = self._client.poll(timeout_ms=2000 if is_behind else 100)
            if polled.values and not records:
                break
            for partition, more in records.items():
                polled.add(partition, more)
                unread[partition] = (self._client.highwater(partition) or 0) - more[-1].offset
        return polled

    def _store(self, polled: _Polled) -> None:
        if self._needs_seek:
            return
        # A position also moves past transaction markers and aborted messages, with no record.
        reached = {each: self._client.position(each, 1000) for each in self._client.assignment()}
        if self._needs_seek or None in reached.values():
            self._needs_seek = True
            return
        moved = {each: at for each, at in reached.items() if at != self._stored[each.partition]}
        if not moved:
            if time.monotonic() - self._last_checked > IDLE_CHECK_SECONDS:
                self._same_topic()
            return
        batch = messages.read(polled.values, polled.place, self._reading)
        try:
            self._same_topic()
        except TopicDeletedError:
            self._writer.append(batch)  # it may be the deleted topic's last, and cannot be reread
            raise
        with self._writer.transaction() as transaction:
            transaction.append(batch)
            for each, at in sorted(moved.items()):
                old, end = self._stored[each.partition], self._client.highwater(each) or 0
                offsets.move(
                    transaction.db,
                    self._topic,
                    each.partition,
                    old,
                    at,
                    end=end,
                    topic_id=self._topic_id,
                )
        self._stored |= {each.partition: at for each, at in moved.items()}
        # Only so that the broker's own tools show the group's lag.
        self._client.commit_async(
            {each: OffsetAndMetadata(at, "", -1) for each, at in moved.items()}
        )
