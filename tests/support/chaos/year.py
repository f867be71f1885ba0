"""A university's year on a running deployment, with nothing broken."""

import random
import time
from collections import Counter
from itertools import chain

import msgspec
import sqlalchemy as sa

from consumers.kafka import topic
from consumers.kafka.options import KafkaOptions
from tests.releases.stores import RELEASES, ReleasedStore
from tests.support.chaos import contents, growth, stream
from tests.support.chaos.deployment import ROLES, Deployment
from tests.support.chaos.moodle import Moodle
from tests.support.running import TOKEN, mailing, on_topic, queues
from trustcast.store import outbox, tables
from trustcast.store.database import Store
from trustcast.store.events import offsets
from trustcast.store.moodle import progress

PARTITIONS = 6
HOUR = 1 / 24
_ROUND_SECONDS = 125  # a lease lasts 120
_MOST_ROUNDS = 25
_POSTED = ("submission", "withdrawal")
_WORK = ("revision", "weekly run", "calls", "programs", "facts", "mail")


class UndisturbedYear:
    """`servers` has `kafka`, `postgres` and `smtp`. The store's database at `url` is empty."""

    replicas = dict.fromkeys(ROLES, 1)

    def __init__(self, university, url, servers, folder, *, patience=300, report=print):
        self.university, self.url, self.servers, self.report = university, url, servers, report
        self.random, self.moodle = random.Random(0), Moodle(servers.postgres)
        kafka = on_topic(servers.kafka, PARTITIONS, session_timeout_seconds=3)
        self.kafka = KafkaOptions(**kafka)
        settings = mailing(servers.smtp) | {
            "database_url": url,
            "kafka": kafka,
            "moodle": {"database_url": self.moodle.url},
            "programs": {"first faculty": {"courses": ["faculty000-*"]}},
            "public_url": "http://127.0.0.1:8000",
            "token": TOKEN,
            "weekly_email": True,
        }
        self.deployment = Deployment(folder, settings, self.replicas, patience)
        self.timing, self.wait_until = self.deployment.timing, self.deployment.wait_until
        self.erased, self.measurements, self.result = [], [], folder / "result"
        self._sent, self.this_week = Counter(), []
        self._fed_at, self._started = None, time.monotonic()

    def run(self):
        """Save how it ends in the folder `self.result`."""
        weeks = self.university.weeks
        ReleasedStore(RELEASES[0], self.url.partition(":")[0]).install(self.url)
        self.store = Store(self.url, migrate=False)
        with self.deployment:
            self.jump(0, 14)
            self.migrate()
            self._refused = queues(self.store).events["refused"]  # by the release
            self.deployment.start()
            self._begin()
            for week in range(1, weeks + 1):
                self.week(week)
            self._close()
        self._lost = list(self._missing())
        contents.save(self.store, self.servers.smtp.messages, self.erased, self.result)
        self.store.engine.dispose()

    def migrate(self):
        self.deployment.run("migrate")

    def _begin(self):
        years = self.university.years
        self.moodle.announce(year for year in years if year.in_moodle)
        self.send([x for year in years if not year.in_moodle for x in stream.announcement(year)])
        self.moodle.record(each for each in self.university.history() if each[0].in_moodle)
        self._fed_at = self.timing.now()
        past = (each for each in self.university.history() if not each[0].in_moodle)
        self.publish(chain.from_iterable(self._events([each]) for each in past), 100)
        self.settle()
        self.progress("past years")

    def week(self, week):
        self.monday(week)
        self.wednesday(week)
        self.answer("GET", "/metrics")
        self.answer("GET", "/api/courses")
        if not self.erased:
            assert queues(self.store).events["refused"] == self._refused
        self.measurements.append(growth.measure(self.store, self.deployment.processes))
        self.progress(f"week {week}", growth.describe(self.measurements[-1]))

    def monday(self, week):
        """The week's data come before its run is due, and the run starts while they are stored."""
        self.jump(7 * week, 1)
        leaving = self._to_erase(week)
        events = self._record(self.university.on_time(week), but=leaving)
        self.this_week = events
        self.send_first_half(events[::2])
        if leaving:
            self.deployment.begin("learner", "erase", *leaving, "--yes")
            self.erased += leaving
        self.rounds(self._is_synced)
        self.deployment.finish_commands()
        self.jump(7 * week, 7)
        self.send(events[1::2])
        self.run_week(week)

    def send_first_half(self, events):
        self.send(events)

    def run_week(self, week):
        self.settle()

    def wednesday(self, week):
        self.jump(7 * week + 2, 12)
        events = self._record(self.university.late(week))
        if week == self.university.weeks // 2:
            events.append(stream.holiday(self.university.running[0], week))
            self._sent[None] += 1
        self.send(events)
        self.settle()

    def _close(self):
        self.jump(7 * self.university.weeks + 30, 12)
        self.send(self._record(self.university.after_the_end()))
        self.settle()
        self.timing.skip(3600)  # the oldest years have just been sealed, which a sync then notes
        self.settle()
        self.progress("closed")

    def _to_erase(self, week):
        """Every other week, a present learner and a past one. Their sources go on sending."""
        if week % 2:
            return []
        chosen = self.university.running[week % len(self.university.running)]
        past = next(year for year in self.university.years if year.course == chosen.course)
        return [chosen.learner(week), past.learner(week)]

    def _record(self, heard, but=()):
        """Put Moodle's part in Moodle, and return the rest as events.

        `but` are about to be erased. Whether an event of theirs was stored first would be chance.
        """
        heard = [(y, [x for x in own if y.learner(x.learner) not in but]) for y, own in heard]
        self.moodle.record(each for each in heard if each[0].in_moodle)
        self._fed_at = self.timing.now()
        events = self._events(each for each in heard if not each[0].in_moodle)
        self.random.shuffle(events)
        return events

    def _events(self, heard):
        events = [event for each in heard for event in stream.events(*each)]
        self._sent.update(event["learner"] for event in events)
        return events

    def send(self, events):
        self.publish([event for event in events if event["type"] not in _POSTED])
        self.post(events)

    def post(self, events):
        posted = [event for event in events if event["type"] in _POSTED]
        for first in range(0, len(posted), 1000):
            body = msgspec.json.encode(posted[first : first + 1000])
            self.answer("POST", "/api/events", content=body)

    def publish(self, events, per_message=10):
        topic.publish(self.kafka, events, per_message)

    def answer(self, method, path, **request):
        """From any web process, as a client that tries again would get it."""
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}

        def ask():
            web = self.random.choice(self.deployment.roles["web"])
            return self.deployment.ask(web, method, path, headers=headers, **request)

        return self.wait_until(ask, path)

    def jump(self, day, hour):
        self.timing.jump_to(self.university.calendar.instant(day + hour * HOUR))

    def round(self):
        """Returns whether the schedulers did any work in it."""
        before = self._work()
        self.deployment.begin_round()
        self.deployment.finish_round()
        self.timing.skip(_ROUND_SECONDS)
        return self._work() != before

    def _work(self):
        return sum(map(self.deployment.kills.passed, _WORK))

    def rounds(self, condition):
        for _ in range(_MOST_ROUNDS):
            if condition():
                return
            self.round()
        raise AssertionError(f"The schedulers do not finish: {self.deployment.errors()}")

    def settle(self):
        """Until everything is stored, and then a round finds nothing to do."""
        self.round()
        self.catch_up()
        self.rounds(self._is_synced)
        self.rounds(lambda: not self.is_owing() and not self.round() and not self.is_owing())

    def catch_up(self):
        ends = topic.watermarks(self.kafka)

        def is_stored():
            with self.store.read() as db:
                return offsets.has_read(db, self.kafka.topic, ends)

        self.wait_until(is_stored, "the topic to be stored")

    def _is_synced(self):
        with self.store.read() as db:
            last = progress.status(db)
        return bool(last and last.succeeded_at and last.succeeded_at >= self._fed_at)

    def is_owing(self):
        return (
            self.count(tables.runs, tables.runs.c.state != "published")
            or self.count(tables.pending_notices)
            or self.count(tables.outbox, outbox.PENDING)
        )

    def count(self, table, *conditions):
        with self.store.read() as db:
            return db.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions))

    def _missing(self):
        """By the university's own count, in case both runs lose the same."""
        runs, years = tables.runs, tables.years
        published = self.count(runs, runs.c.course.like("faculty%"), runs.c.state == "published")
        if published != (due := len(self.university.running) * self.university.weeks):
            yield f"{published:,} weeks were published, of {due:,}"
        streamed = [year for year in self.university.years if not year.in_moodle]
        announced = Counter(x.get("learner") for y in streamed for x in stream.announcement(y))
        sent = sum(n for who, n in (self._sent + announced).items() if who not in self.erased)
        own = years.c.course.in_({year.plan.name.course for year in streamed})
        with self.store.read() as db:
            if (stored := db.scalar(sa.select(sa.func.sum(years.c.events)).where(own))) != sent:
                yield f"{stored:,} streamed events are stored, of {sent:,}"

    def progress(self, step, *figures):
        minutes = (time.monotonic() - self._started) / 60
        mails = f"{len(self.servers.smtp.messages):,} messages"
        self.report(f"{minutes:5.1f} min, {step}: {', '.join([*figures, mails])}")

    def summary(self):
        early, late = growth.bytes_for_each_event(self.measurements)
        yield f"The store grew by {early:.0f} bytes an event in the first half, then by {late:.0f}."

    def faults(self):
        """What is wrong, whatever another run says."""
        yield from self._lost
        for name in contents.read(self.result)["tables that hold an erased learner"]:
            yield f"The table {name} holds an erased learner"
        yield from growth.too_fast(self.measurements, memory=not self.deployment.restarts)
        yield from self.deployment.errors()
