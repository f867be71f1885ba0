"""Breaks a running deployment in many ways, then compares it with one that was left alone."""

import asyncio
import random
import resource
import signal
import threading
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import sqlalchemy as sa

from consumers.kafka import topic
from jobs.simulator.years import school
from service import tasks
from tests.support.comparing import assert_same_store
from tests.support.running import catch_up, context_of, mailing, on_topic, queues
from tests.support.trustcast_server import Trustcast
from tests.support.waiting import wait_until
from trustcast.events import export
from trustcast.store import tables
from trustcast.store.events import year_versions

NOW = datetime(2026, 11, 18, 12, tzinfo=UTC)
PATIENCE = 300


class ChaosTest:
    """`database` is the PostgreSQL server, or None. TRUSTCAST_NOW must be NOW."""

    def __init__(self, url, database, kafka, smtp, seed):
        self.database, self.kafka, self.smtp = database, kafka, smtp
        self.random = random.Random(seed)
        self.context = context_of(url, kafka=on_topic(kafka, 6), **mailing(smtp))
        topic = self.context.settings.kafka.topic
        self.variables = {
            "TRUSTCAST_DATABASE_URL": url,
            "TRUSTCAST_KAFKA__BROKERS": kafka.brokers,
            "TRUSTCAST_KAFKA__TOPIC": topic,
            "TRUSTCAST_KAFKA__GROUP": topic,
            "TRUSTCAST_KAFKA__SESSION_TIMEOUT_SECONDS": "3",
            "TRUSTCAST_TICK_SECONDS": "1",
            "TRUSTCAST_SMTP__HOST": smtp.host,
            "TRUSTCAST_SMTP__PORT": str(smtp.port),
            "TRUSTCAST_DEFAULTS__RECIPIENTS": '["manager@school.example"]',
        }
        self.disk_full = self._refuse_writes

    def run(self, folder, *, kills, **size):
        """Returns the number of events."""
        batches = list(school(now=NOW, **size))
        alone, mails = self._undisturbed(folder, batches)
        events = [event for batch in batches for event in export.events(batch)]
        self.random.shuffle(events)
        with ExitStack() as stack:
            self._consume(self._start(stack, "consume", 3), events, kills)
            self.smtp.stop()
            with self.context.store.write() as db:  # no run starts until both are up
                year_versions.lock(db, year_versions.current(db))
                schedulers = self._start(stack, "schedule", 2)
            self._schedule(schedulers, len(mails))
        assert_same_store(self.context.store, alone.store)
        assert queues(self.context.store).events["refused"] == 0
        assert self._mails() == mails
        return len(events)

    def _undisturbed(self, folder, batches):
        alone = context_of(f"sqlite:///{folder}/alone.db", **mailing(self.smtp))
        for batch in batches:
            alone.writer.append(batch)
        tasks.run_due(alone, NOW)
        assert tasks.send(alone) > 0, "the school must have a fault that raises an alert"
        mails = self._mails()
        self.smtp.messages.clear()
        return alone, mails

    def _mails(self):
        return sorted(
            m["Subject"] + m.get_body(("plain",)).get_content() for m in self.smtp.messages
        )

    def _start(self, stack, role, count):
        variables = self.variables | {"TRUSTCAST_PUBLIC_URL": self.context.settings.url}
        return [stack.enter_context(Trustcast([role], variables)) for _ in range(count)]

    def _consume(self, consumers, events, kills):
        """Each slice of the events is published, and something breaks while it is being read."""
        troubles = [self._kill] * kills + [self._restart_broker, self._fill_disk]
        troubles += [self._restart_database] * bool(self.database)
        self.random.shuffle(troubles)
        for number, trouble in enumerate(troubles):
            some = events[number :: len(troubles)]
            trouble(consumers, some + some[:100])
        catch_up(self.context, PATIENCE)

    def _publish(self, events):
        topic.publish(self.context.settings.kafka, events, per_message=10)

    @contextmanager
    def _while_storing(self, events):
        before = self._stored()
        publisher = threading.Thread(target=self._publish, args=(events,))
        publisher.start()
        wait_until(lambda: self._stored() > before, PATIENCE, "a consumer to store something")
        time.sleep(self.random.random() * 0.2)
        yield
        publisher.join()

    def _stored(self):
        return queues(self.context.store).events["stored"]

    def _kill(self, consumers, events):
        victim = self.random.choice(consumers)
        with self._while_storing(events):
            victim.stop(signal.SIGKILL)
        victim.start()

    def _restart_broker(self, _, events):
        self._publish(events)
        self.kafka.stop(signal.SIGKILL)
        self.kafka.start()

    def _restart_database(self, _, events):
        with self._while_storing(events):
            self.database.stop(signal.SIGQUIT)  # PostgreSQL's crash: no checkpoint
        self.database.start()

    def _fill_disk(self, consumers, events):
        catch_up(self.context, PATIENCE)
        if not self.database:  # or SQLite goes on writing in the room that its log already has
            with self.context.store.engine.connect() as db:
                db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        before, logged = self._stored(), [len(each.log) for each in consumers]

        def failed():
            return any(
                "the store failed" in c.log[n:] for c, n in zip(consumers, logged, strict=True)
            )

        with self.disk_full(consumers):
            self._publish(events)
            wait_until(failed, PATIENCE, "a write to fail")
        wait_until(lambda: self._stored() > before, PATIENCE, "the consumers to recover")

    @contextmanager
    def _refuse_writes(self, consumers):
        """Without root, a full disk is a limit on the size of files, or a full-disk error."""
        if self.database:
            self._execute(
                "CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql"
                " AS 'BEGIN RAISE disk_full; END'",
                "CREATE TRIGGER full_disk BEFORE UPDATE ON offsets EXECUTE FUNCTION full_disk()",
            )
            yield
            self._execute("DROP TRIGGER full_disk ON offsets")
            return
        room = max(len(each.log) for each in consumers) + 2**13  # they must still be able to log
        for size in (room, resource.RLIM_INFINITY):
            for each in consumers:
                resource.prlimit(each.process.pid, resource.RLIMIT_FSIZE, (size, -1))
            if size > 0:
                yield

    def _execute(self, *statements):
        with self.context.store.write() as db:
            for statement in statements:
                db.exec_driver_sql(statement)

    def _count(self, table, *conditions):
        with self.context.store.read() as db:
            return db.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions))

    def _schedule(self, schedulers, mails):
        """Kill the schedulers in a run, then with the mail server away, then as they send."""
        runs, outbox = tables.runs, tables.outbox
        wait_until(lambda: self._count(runs, runs.c.state == "published"), PATIENCE, "a week")
        self._kill_all(schedulers)
        assert self._count(runs, runs.c.state != "published"), "the runs were already over"
        for each in schedulers:
            each.start()
        wait_until(
            lambda: not self._count(runs, runs.c.state != "published"), PATIENCE, "all weeks"
        )
        wait_until(lambda: self._count(outbox, outbox.c.error.is_not(None)), PATIENCE, "a refusal")

        talking = threading.Event()

        async def stall(*_):
            talking.set()
            await asyncio.sleep(PATIENCE)

        self.smtp.handle_RCPT = stall
        self.smtp.start()
        assert talking.wait(PATIENCE)
        self._kill_all(schedulers)
        del self.smtp.handle_RCPT
        self.smtp.restart()
        for each in schedulers:
            each.start()
        wait_until(lambda: self._count(outbox, outbox.c.sent_at.is_not(None)) == mails, PATIENCE)

    def _kill_all(self, processes):
        for each in processes:
            each.stop(signal.SIGKILL)
