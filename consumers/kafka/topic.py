"""The topic from outside the group: where it ends, and putting events on it."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

import msgspec
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError

from consumers.kafka.options import KafkaOptions
from trustcast.errors import InputError
from trustcast.store.events.offsets import Watermarks

MESSAGE_BYTES = 512 * 2**10
READING = {"enable_auto_commit": False, "isolation_level": "read_committed"}
_WAIT_MS = 10_000


@contextmanager
def _explained(kafka: KafkaOptions) -> Iterator[None]:
    kafka.require()
    try:
        yield
    except KafkaError as error:
        raise InputError(f"Kafka at {kafka.brokers}, topic {kafka.topic}: {error}") from None


def watermarks(kafka: KafkaOptions) -> Watermarks:
    """Where each partition starts and ends now. A topic that is not there has none."""
    with (
        _explained(kafka),
        closing(KafkaConsumer(**kafka.client(), **READING)) as client,
    ):
        numbers = client.partitions_for_topic(kafka.topic) if kafka.topic in client.topics() else []
        return watermarks_of(client, [TopicPartition(kafka.topic, number) for number in numbers])


def watermarks_of(client: KafkaConsumer, partitions: list[TopicPartition]) -> Watermarks:
    if not partitions:
        return {}
    firsts = client.beginning_offsets(partitions, timeout_ms=_WAIT_MS)
    ends = client.end_offsets(partitions, timeout_ms=_WAIT_MS)
    return {each.partition: (firsts[each], ends[each]) for each in partitions}


def publish(kafka: KafkaOptions, events: Iterable[dict[str, Any]], per_message: int = 100) -> int:
    """Put the events on the topic, and return their number once the broker has them all."""
    failures: list[Exception] = []
    count, remaining = 0, iter(events)
    tuning = {"compression_type": "zstd", "linger_ms": 20, "batch_size": MESSAGE_BYTES // 2}
    with _explained(kafka), closing(KafkaProducer(**kafka.client(), **tuning)) as producer:
        while not failures and (some := list(islice(remaining, per_message))):
            for message in _messages(some):
                producer.send(kafka.topic, message).add_errback(failures.append)
            count += len(some)
            if count % (2000 * per_message) == 0:  # the producer's own buffer has no bound
                producer.flush()
        producer.flush()
        if failures:
            raise failures[0]
    return count


def _messages(events: list[dict[str, Any]]) -> list[bytes]:
    message = msgspec.json.encode(events[0] if len(events) == 1 else events)
    if len(message) <= MESSAGE_BYTES or len(events) == 1:
        return [message]
    return _messages(events[::2]) + _messages(events[1::2])
