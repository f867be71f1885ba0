import json
import shutil
import subprocess
import time

import pytest
import sqlalchemy as sa
from kafka import KafkaProducer, TopicPartition
from kafka.admin import NewPartitions

from consumers.kafka import topic
from consumers.kafka.consumer import Consumer
from consumers.kafka.options import KafkaOptions
from service.processes import consuming
from tests.support.events import click, clicks_in, plan
from tests.support.running import catch_up, context_of, on_topic, queues, send
from tests.support.waiting import wait_until
from trustcast.errors import InputError
from trustcast.store import tables
from trustcast.store.backup import back_up


def encoded(*events):
    return [json.dumps(each).encode() for each in events]


def drain(context):
    with consuming(context):
        catch_up(context)


@pytest.fixture
def context(kafka, tmp_path):
    return context_of(f"sqlite:///{tmp_path}/store.db", kafka=on_topic(kafka))


def test_every_compression_is_read(context):
    send(context.settings.kafka, encoded(plan()))
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        clicks = encoded(*(click(1) for _ in range(25)))
        send(context.settings.kafka, clicks, compression_type=codec, linger_ms=100)
    drain(context)
    assert clicks_in(context.store) == 100


def test_bad_messages_are_quarantined_with_their_reasons_and_the_partition_moves_on(context):
    bad = [b"not JSON", b"", None, b"[" * 5000, *encoded(click(1, id=None), click(1, time="soon"))]
    send(context.settings.kafka, [*encoded(plan()), *bad, *encoded(click(1))])
    drain(context)
    with context.store.read() as db:
        rows = db.execute(sa.select(tables.quarantine)).all()
    assert sorted(row.place.rpartition("offset ")[2] for row in rows) == list("123456")
    assert len({row.reason for row in rows}) == 6
    assert clicks_in(context.store) == 1


def test_an_aborted_transaction_never_counts_and_holds_back_no_run(context):
    options = context.settings.kafka
    producer = KafkaProducer(**options.client(), transactional_id=options.topic)
    producer.init_transactions()
    for events, end in (
        ([*plan(), click(1)], producer.commit_transaction),
        ([click(2)], producer.abort_transaction),
    ):
        producer.begin_transaction()
        producer.send(options.topic, *encoded(events))
        producer.flush()
        end()
    producer.close()
    drain(context)
    assert clicks_in(context.store) == 1


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_tls_and_sasl_come_from_settings(kafka, tmp_path, mechanism):
    secure = {
        "brokers": kafka.secure_brokers,
        "security_protocol": "SASL_SSL",
        "ssl_ca": kafka.certificate,
    }
    secure |= {"sasl_mechanism": mechanism, "username": kafka.username, "password": kafka.password}
    context = context_of(f"sqlite:///{tmp_path}/store.db", kafka=on_topic(kafka, **secure))
    assert topic.publish(context.settings.kafka, [*plan(), click(1)]) == 6
    drain(context)
    assert clicks_in(context.store) == 1


def test_publishing_with_no_broker_set_says_which_setting_is_missing():
    with pytest.raises(InputError, match="TRUSTCAST_KAFKA__BROKERS"):
        topic.publish(KafkaOptions(), plan())


def test_messages_that_the_broker_has_deleted_are_counted_as_lost(kafka, context):
    options = context.settings.kafka
    send(options, encoded(plan()))
    drain(context)
    send(options, encoded(click(1), click(2), click(3)))
    with kafka.admin() as admin:
        admin.delete_records({TopicPartition(options.topic, 0): 3})
    drain(context)
    assert (queues(context.store).offsets[0].lost, clicks_in(context.store)) == (2, 1)


def test_a_restored_backup_resumes_from_its_own_offsets(kafka, database_url, tmp_path, request):
    context = context_of(database_url, kafka=on_topic(kafka, 2))
    with consuming(context):
        send(context.settings.kafka, encoded(plan(), click(1), click(1)))
        catch_up(context)
        back_up(context.store, tmp_path / "backup")
        send(context.settings.kafka, encoded(*(click(2) for _ in range(8))))
        catch_up(context)

    if database_url.startswith("sqlite"):
        restored = f"sqlite:///{shutil.copy(tmp_path / 'backup', tmp_path / 'restored.db')}"
    else:
        restored = request.getfixturevalue("postgres").database()
        restore = [
            "pg_restore",
            "--no-owner",
            "--dbname",
            restored,
            tmp_path / "backup",
        ]
        subprocess.run(restore, check=True)
    context = context_of(restored, kafka=context.settings.kafka)
    assert clicks_in(context.store) == 2
    drain(context)
    assert clicks_in(context.store) == 10
    assert queues(context.store).events["repeated"] == 0


def test_a_rejoin_that_ends_between_two_polls_is_not_lost(context):
    options = context.settings.kafka
    with Consumer(context.writer, options, context.settings.reading) as consumer:
        while not queues(context.store).offsets:
            consumer.store_batch()
        client, count = consumer._client, len(queues(context.store).offsets)
        consumer._admin.create_partitions({options.topic: NewPartitions(count + 1)})
        wait_until(
            lambda: client.topics() and len(client.partitions_for_topic(options.topic)) > count
        )
        client.poll(timeout_ms=1)  # it starts the join, and does not see it end
        time.sleep(0.5)
        deadline = time.monotonic() + 20
        while len(client.assignment()) <= count:
            assert time.monotonic() < deadline
            consumer.store_batch()
