import json

from kafka import KafkaConsumer

from service.processes import consuming
from tests.support.events import click, clicks_in, plan
from tests.support.running import catch_up, context_of, on_topic, queues, send


def test_a_batch_whose_offset_never_reached_the_broker_is_not_read_again(
    kafka, tmp_path, monkeypatch
):
    uncommitted = []
    monkeypatch.setattr(KafkaConsumer, "commit_async", lambda _, at: uncommitted.append(at))
    context = context_of(f"sqlite:///{tmp_path}/store.db", kafka=on_topic(kafka))
    for events in ([*plan(), click(1)], [click(2)]):
        send(context.settings.kafka, [json.dumps(each).encode() for each in events])
        with consuming(context):
            catch_up(context)
    assert uncommitted
    assert (clicks_in(context.store), queues(context.store).events["repeated"]) == (2, 0)
