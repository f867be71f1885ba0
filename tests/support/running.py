"""Setting the service up inside a test, and watching it."""

from kafka import KafkaProducer

from consumers.kafka import topic
from service.context import Context
from service.settings import Settings
from tests.support import stores
from tests.support.waiting import wait_until
from trustcast.store import overview
from trustcast.store.events import offsets

TOKEN = "a-token-for-tests-only"


def context_of(database_url, **settings):
    url = stores.migrated(database_url)
    return Context.open(Settings(database_url=url, token=TOKEN, **settings), create=True)


def on_topic(kafka, partitions=1, **more):
    """Kafka settings for a new topic, with a group of its own."""
    topic = kafka.topic(partitions)
    return {"brokers": kafka.brokers, "topic": topic, "group": topic} | more


def mailing(smtp):
    """Settings that send every course's alerts to the sink."""
    manager = {"recipients": ["manager@school.example"]}
    return {"smtp": {"host": smtp.host, "port": smtp.port}, "defaults": manager}


def send(options, messages, **producer):
    """Put messages on the topic as they are."""
    client = KafkaProducer(**options.client(), **producer)
    for message in messages:
        client.send(options.topic, message, key=b"key" if message is None else None)
    client.close()


def catch_up(context, seconds=90):
    """Wait until all that is on the topic is in the store."""
    options = context.settings.kafka
    ends = {partition: end for partition, (_, end) in topic.watermarks(options).items()}

    def stored():
        with context.store.read() as db:
            return offsets.positions(db, options.topic) == ends

    wait_until(stored, seconds, "the topic to be stored")


def queues(store):
    with store.read() as db:
        return overview.queues(db)
