"""The topic is recreated or replaced, or the group's offsets are lost."""

import json

import pytest
import sqlalchemy as sa
from kafka import OffsetAndMetadata, TopicPartition

from consumers.kafka import topic
from consumers.kafka.consumer import Consumer, TopicDeletedError
from service.processes import consuming
from tests.support.events import click, clicks_in, plan
from tests.support.running import catch_up, context_of, on_topic, queues, send
from tests.support.waiting import wait_until
from trustcast.store import tables
from trustcast.store.events import offsets


@pytest.fixture
def context(kafka, tmp_path):
    return started(kafka, f"sqlite:///{tmp_path}/store.db")


def started(kafka, url, partitions=1):
    context = context_of(url, kafka=on_topic(kafka, partitions))
    send(context.settings.kafka, [json.dumps(plan()).encode()])
    return context


def send_clicks(context, count):
    send(context.settings.kafka, [json.dumps(click(1)).encode() for _ in range(count)])


def drain(context, clicks):
    with consuming(context):
        wait_until(lambda: queues(context.store).events["stored"] > clicks, 60, "the clicks")
        catch_up(context)
    assert clicks_in(context.store) == clicks


def recreate(kafka, context, partitions=1):
    kafka.delete(context.settings.kafka.topic)
    kafka.topic(partitions, name=context.settings.kafka.topic)


def note(context):
    """What the scheduler does at each tick. Returns what a run would wait for."""
    options = context.settings.kafka
    watermarks = topic.watermarks(options)
    with context.store.write() as db:
        offsets.note(db, options.topic, watermarks)
    return {options.topic: {str(p): end for p, (_, end) in watermarks.items()}}


def reached(context, ends):
    with context.store.read() as db:
        return offsets.reached(db, ends)


def forget_topic_id(context):
    with context.store.write() as db:
        db.execute(sa.update(tables.offsets).values(topic_id=None))


def test_a_topic_recreated_while_the_consumer_is_stopped_is_read_whole(kafka, database_url):
    context = started(kafka, database_url)
    send_clicks(context, 150)
    drain(context, 150)
    recreate(kafka, context)
    send_clicks(context, 400)
    drain(context, 550)
    assert [(each.lag, each.lost) for each in queues(context.store).offsets] == [(0, 0)]


def test_a_topic_recreated_between_two_polls_is_read_whole(kafka, context):
    send_clicks(context, 150)
    with Consumer(context.writer, context.settings.kafka, context.settings.reading) as consumer:
        while not queues(context.store).events["stored"] > 150:
            consumer.store_batch()
        recreate(kafka, context)
        send_clicks(context, 400)
        with pytest.raises(TopicDeletedError):
            wait_until(consumer.store_batch, 30, "the consumer to notice")
    drain(context, 550)


def test_a_running_consumer_follows_a_topic_recreated_with_fewer_partitions(kafka, tmp_path):
    context = started(kafka, f"sqlite:///{tmp_path}/store.db", 3)
    with consuming(context):
        send_clicks(context, 30)
        catch_up(context)
        recreate(kafka, context)
        send_clicks(context, 80)
        wait_until(lambda: clicks_in(context.store) == 110, 60, "the new topic's clicks")
    assert [each.partition for each in queues(context.store).offsets] == [0]


@pytest.mark.parametrize("recreated", [True, False])
def test_positions_stored_with_no_topic_id_lose_and_repeat_nothing(kafka, context, recreated):
    send_clicks(context, 15)
    drain(context, 15)
    forget_topic_id(context)
    if recreated:
        recreate(kafka, context)
    send_clicks(context, 40)
    note(context)
    drain(context, 55)
    assert queues(context.store).events["repeated"] == 0


def test_a_run_waits_only_for_what_a_recreated_topic_holds(kafka, database_url):
    context = started(kafka, database_url, 3)
    send_clicks(context, 30)
    awaited = note(context)
    assert not reached(context, awaited)
    kafka.delete(context.settings.kafka.topic)
    note(context)
    assert reached(context, awaited)

    kafka.topic(1, name=context.settings.kafka.topic)
    send(context.settings.kafka, [json.dumps([*plan(), click(1)]).encode()])
    assert not reached(context, note(context))
    drain(context, 1)
    assert reached(context, awaited)
    assert [each.lost for each in queues(context.store).offsets] == [31]


def test_a_topic_that_was_left_has_no_lag_holds_back_no_run_and_keeps_its_place(kafka, context):
    send_clicks(context, 3)
    drain(context, 3)
    send_clicks(context, 5)
    awaited = note(context)
    moved = context_of(context.store.url, kafka=on_topic(kafka))
    note(moved)
    assert [each.topic for each in queues(context.store).offsets] == [moved.settings.kafka.topic]
    assert reached(context, awaited)
    drain(context, 8)
    assert queues(context.store).events["repeated"] == 0


def test_the_store_s_position_holds_when_the_group_s_offset_is_behind(kafka, context):
    send_clicks(context, 2)
    drain(context, 2)
    options = context.settings.kafka
    with kafka.admin() as admin:
        start = {TopicPartition(options.topic, 0): OffsetAndMetadata(0, "", -1)}
        admin.alter_group_offsets(options.group, start)
        assert [
            each.offset for each in admin.list_group_offsets(options.group)[options.group].values()
        ] == [0]
    send_clicks(context, 1)
    drain(context, 3)
    assert queues(context.store).events["repeated"] == 0
