"""From Kafka, and from HTTP, to stored state. Each side is timed from its first message."""

import gc
import json
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from operator import itemgetter
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import msgspec
import uvicorn
from fastapi import FastAPI
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from benchmarks.measuring import Row, peer_python, run
from benchmarks.peers.plain import PlainStore
from consumers.kafka.consumer import Consumer
from jobs.simulator.years import school
from service.app import create_app
from service.context import Context
from service.dependencies import Body
from tests.support.kafka_server import Kafka
from tests.support.process import HOST, free_port
from tests.support.running import TOKEN, context_of, queues
from tests.support.waiting import wait_until
from trustcast.events import export
from trustcast.store import tables
from trustcast.store.events import blocks

COURSES, LEARNERS, RECENT = 1_000, 60, 330
PARTITIONS, RUNS, HTTP_BATCH, HTTP_EVENTS = 3, 3, 5000, 100_000
Event = dict[str, Any]
Result = tuple[float, int]  # seconds, and the clicks counted


def university(courses: int) -> list[Event]:
    """Copies of one course's plan, enrolments and latest events. The courses take turns."""
    simulated = school(courses=1, learners=LEARNERS, past_years=0, seed=7, fault=None)
    every = sorted((e for batch in simulated for e in export.events(batch)), key=itemgetter("time"))
    opening = [e for e in every if e["type"] in ("course", "assessment", "enrolment")]
    return [
        event
        | {"id": str(uuid.uuid4()), "course": f"course-{course}"}
        | ({"learner": f"{event['learner']}-{course}"} if "learner" in event else {})
        for event in opening + every[-RECENT:]
        for course in range(courses)
    ]


def measure() -> Iterator[Row]:
    events = university(COURSES)
    gc.set_threshold(100_000)  # as the command line does
    gc.freeze()  # the input is no part of either side
    with Kafka(full_speed=True) as kafka, tempfile.TemporaryDirectory() as folder:
        bench = Bench(kafka, Path(folder), events)
        spread = f"over {COURSES:,} courses"
        ours, quix = bench.rates(bench.publish(1), bench.ours, bench.quix)
        yield _row(f"Kafka, one event a message, {spread}", ours, "Quix Streams", quix, "3.5×")
        ours, plain = bench.rates(bench.publish(100), bench.ours, bench.plain)
        yield _row(f"Kafka, 100 events a message, {spread}", ours, "plain loop", plain, "2×")
    latest = events[-HTTP_EVENTS:]
    orders = {
        "each for every course": latest,
        "course by course": sorted(latest, key=itemgetter("course")),
    }
    for order, posted in orders.items():
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(kafka, Path(folder), posted)
            ours, plain = bench.rates("", bench.our_http, bench.plain_http)
        work = f"HTTP, {HTTP_BATCH:,} events a request, {spread}, {order}"
        yield _row(work, ours, "plain loop", plain)


def _row(work: str, ours: float, peer: str, theirs: float, target: str = "2×") -> Row:
    rates = [f"{round(rate, -3):,.0f} events/s" for rate in (ours, theirs)]
    return Row(work, rates[0], f"{peer}: {rates[1]}", f"{ours / theirs:.1f}×", target)


class Bench:
    def __init__(self, kafka: Kafka, folder: Path, events: list[Event]) -> None:
        self.kafka, self.events = kafka, events
        self.files = (folder / str(number) for number in count())
        self.clicks = sum(event["count"] for event in events if event["type"] == "activity")
        self.messages = 0

    def rates(self, topic: str, *sides: Callable[[str], Result]) -> list[float]:
        """The sides take turns, and each must have counted every click."""
        rounds = [[side(topic) for side in sides] for _ in range(RUNS)]
        assert {clicks for each in rounds for _, clicks in each} == {self.clicks}
        return [len(self.events) / median(s for s, _ in side) for side in zip(*rounds, strict=True)]

    def _groups(self, size: int) -> list[list[Event]]:
        return [self.events[n : n + size] for n in range(0, len(self.events), size)]

    def publish(self, per_message: int) -> str:
        topic, groups = self.kafka.topic(PARTITIONS), self._groups(per_message)
        producer = KafkaProducer(
            bootstrap_servers=self.kafka.brokers, linger_ms=20, batch_size=2**18
        )
        for some in groups:
            key = some[0].get("learner", "").encode()
            producer.send(topic, msgspec.json.encode(some if per_message > 1 else some[0]), key)
        producer.close()
        self.messages = len(groups)
        return topic

    def _context(self, **settings: Any) -> Context:
        return context_of(f"sqlite:///{next(self.files)}", **settings)

    def ours(self, topic: str) -> Result:
        group = {"brokers": self.kafka.brokers, "topic": topic, "group": uuid.uuid4().hex}
        context = self._context(kafka=group)
        with Consumer(context.writer, context.settings.kafka, context.settings.reading) as consumer:
            while not queues(context.store).offsets:  # until it has joined its group
                consumer.store_batch()
            started = time.perf_counter()
            while queues(context.store).events["stored"] < len(self.events):
                consumer.store_batch()
            return time.perf_counter() - started, _clicks(context)

    def quix(self, topic: str) -> Result:
        python, script = peer_python("quix", "quixstreams"), Path(__file__).parent / "peers/quix.py"
        said = run(python, script, self.kafka.brokers, topic, next(self.files), self.messages)
        seconds, clicks = said.printed.split()
        return float(seconds), int(clicks)

    def _polls(self, topic: str, use: Callable[[dict[TopicPartition, list[Any]]], object]) -> float:
        client = KafkaConsumer(
            bootstrap_servers=self.kafka.brokers, enable_auto_commit=False,
            auto_offset_reset="earliest", max_poll_records=10_000,
        )  # fmt: skip
        with closing(client):
            client.assign([TopicPartition(topic, number) for number in range(PARTITIONS)])
            for partition in client.assignment():
                client.position(partition)
            left, started = self.messages, time.perf_counter()
            while left:
                if polled := client.poll(timeout_ms=100):
                    use(polled)
                    left -= sum(map(len, polled.values()))
            return time.perf_counter() - started

    def plain(self, topic: str) -> Result:
        def use(polled: dict[TopicPartition, list[Any]]) -> None:
            said = (json.loads(record.value) for part in polled.values() for record in part)
            events = (e for one in said for e in (one if isinstance(one, list) else [one]))
            plain.store(events, [(p.partition, part[-1].offset + 1) for p, part in polled.items()])

        plain = PlainStore(next(self.files))
        return self._polls(topic, use), plain.clicks()

    def our_http(self, _: str) -> Result:
        context = self._context()
        return self._post(create_app(context)), _clicks(context)

    def plain_http(self, _: str) -> Result:
        app, plain = FastAPI(), PlainStore(next(self.files))

        @app.post("/api/events")
        def post(body: Body) -> None:
            plain.store(json.loads(body))

        return self._post(app), plain.clicks()

    def _post(self, app: FastAPI) -> float:
        bodies = [msgspec.json.encode(some) for some in self._groups(HTTP_BATCH)]
        with _served(app) as client:
            started = time.perf_counter()
            for body in bodies:
                client.post("/api/events", content=body).raise_for_status()
            return time.perf_counter() - started


@contextmanager
def _served(app: FastAPI) -> Iterator[httpx.Client]:
    server = uvicorn.Server(uvicorn.Config(app, HOST, free_port(), log_level="error"))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_until(lambda: server.started)
        address, key = f"http://{HOST}:{server.config.port}", {"Authorization": f"Bearer {TOKEN}"}
        with httpx.Client(base_url=address, headers=key) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


def _clicks(context: Context) -> int:
    with context.store.read() as db:
        stored = map(blocks.active_table, blocks.each(db, tables.blocks.c.part == "clicks"))
        return sum(int(table["count"].to_numpy().sum()) for table in stored)
