"""The topic from outside the group: where it ends, and putting events on it."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError, UnknownTopicOrPartitionError, for_code

from consumers.kafka.options import KafkaOptions
from trustcast.errors import InputError
from trustcast.store.events.offsets import TopicWatermarks

MESSAGE_BYTES = 512 * 2**10
CONSUMER_CONFIG = {"enable_auto_commit": False, "isolation_level": "read_committed"}
WAIT_MS = 10_000


@contextmanager
def _errors_as_input(kafka: KafkaOptions) -> Iterator[None]:
    kafka.require()
    try:
        yield
    except KafkaError as error:
        raise InputError(f"Kafka at {kafka.brokers}, topic {kafka.topic}: {error}") from None


class Description(NamedTuple):
    topic_id: str | None
    partitions: list[TopicPartition]  # none if the topic does not exist


def describe(admin: KafkaAdminClient, topic: str) -> Description:
    """The broker's answer now, not a client's cached metadata."""
    (found,) = admin.describe_topics([topic])
    if found["error_code"] not in (0, UnknownTopicOrPartitionError.errno):
        raise for_code(found["error_code"])(topic)
    partitions = [TopicPartition(topic, each["partition_index"]) for each in found["partitions"]]
    return Description(found.get("topic_id") if partitions else None, partitions)


def watermarks(kafka: KafkaOptions) -> TopicWatermarks:
    """Where each partition starts and ends now."""
    with (
        _errors_as_input(kafka),
        closing(KafkaAdminClient(**kafka.client())) as admin,
        closing(KafkaConsumer(**kafka.client(), **CONSUMER_CONFIG)) as client,
    ):
        return watermarks_of(client, describe(admin, kafka.topic))


def watermarks_of(client: KafkaConsumer, topic: Description) -> TopicWatermarks:
    if not topic.partitions:
        return TopicWatermarks(None, {})
    firsts = client.beginning_offsets(topic.partitions, timeout_ms=WAIT_MS)
    ends = client.end_offsets(topic.partitions, timeout_ms=WAIT_MS)
    bounds = {each.partition: (firsts[each], ends[each]) for each in topic.partitions}
    return TopicWatermarks(topic.topic_id, bounds)


def publish(kafka: KafkaOptions, events: Iterable[dict[str, Any]], per_message: int = 100) -> int:
    """Put the events on the topic, and return their number once the broker has them all."""
    failures: list[Exception] = []
    count, remaining = 0, iter(events)
    tuning = {"compression_type": "zstd", "linger_ms": 20, "batch_size": MESSAGE_BYTES // 2}
    with _errors_as_input(kafka), closing(KafkaProducer(**kafka.client(), **tuning)) as producer:
        while not failures and (chunk := list(islice(remaining, per_message))):
            for message in _messages(chunk):
                producer.send(kafka.topic, message).add_errback(failures.append)
            count += len(chunk)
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
