"""The same year with several of each role, and with all that can go wrong."""

import asyncio
import math
import resource
import signal
import threading
from collections import Counter
from contextlib import contextmanager
from operator import itemgetter

from tests.support.chaos.deployment import ROLES
from tests.support.chaos.year import PARTITIONS, UndisturbedYear
from trustcast.store import outbox, tables

# Of 200 kills. Any other number is shared out in proportion.
SHARES = {
    "weekly run": 36, "sync": 32, "store": 28, "revision": 28, "erasure": 20, "migration": 12,
    "mail": 14, "calls": 8, "programs": 8, "post": 6, "facts": 5, "restore": 3,
}  # fmt: skip
_ONCE = {"migration": 75, "restore": 12}  # these happen once, and have at least so many points
_SPREAD = 0.85  # kills are due evenly over this part of the year


def shared_out(kills):
    """Each activity gets one before any gets two."""
    turns = [(n / share, name) for name, share in SHARES.items() for n in range(kills)]
    return Counter(name for _, name in sorted(turns, key=itemgetter(0))[:kills])


class DisturbedYear(UndisturbedYear):
    """`disk_full` may be replaced by a context manager that really fills the store's disk.

    Without `losses`, there is no restore and the topic is not recreated.
    """

    replicas = dict.fromkeys(ROLES, 2)

    def __init__(self, *arguments, kills, seed, losses=True, **keywords):
        super().__init__(*arguments, **keywords)
        self.random.seed(seed)
        self.quota, self.kills, self.troubles = shared_out(kills), self.deployment.kills, []
        self.disk_full = self._refuse_writes
        self._week, self._underway, self._unaimed_kills = 0, None, 0
        self._on_postgresql = self.url.startswith("postgresql")
        self.deployment.before_restart = self._aim
        while_storing = [self._fill_disk, self._crash_broker] + [self._recreate_topic] * losses
        while_storing += [self._crash_database] * self._on_postgresql
        weeks = self.university.weeks
        self._restore_week = (weeks // 4 * 2 + 2) * losses  # an even one has an erasure
        others = [week for week in range(1, weeks + 1) if week != self._restore_week]
        self._schedule = [
            (others[(2 * n + 1) * len(others) // (2 * len(while_storing))], trouble)
            for n, trouble in enumerate(while_storing)
        ]

    def _aim(self):
        """Keep one kill aimed at each activity that is behind, and the nearer the more it is."""
        landed, weeks = self.kills.landed(), self.university.weeks
        for activity, quota in self.quota.items():
            if activity in _ONCE:
                owed = (quota - landed[activity]) * (activity == self._underway)
                points = _ONCE[activity]
            else:
                due = min(math.ceil(quota * (self._week + 1) / (_SPREAD * weeks + 1)), quota)
                owed = due - landed[activity]
                in_a_week = self.kills.passed(activity) // max(self._week, 1)
                points = in_a_week // (owed + 1) if self._week < weeks - 1 else 3
            if owed > 0 and not self.kills.is_aimed(activity):
                self.kills.aim(activity, self.random.randint(1, max(points, 3)))

    @contextmanager
    def _aiming_at(self, activity):
        self._underway = activity
        self._aim()
        yield
        self._underway = None
        self.kills.disarm(activity)
        self._aim()

    def migrate(self):
        with self._aiming_at("migration"):
            self.deployment.begin("migrate")
            super().migrate()

    def week(self, week):
        self._week = week
        for activity in self.quota:
            self.kills.disarm(activity)
        self._aim()
        if week == self._restore_week:
            self.deployment.run("backup", "school.backup")
        super().week(week)

    def publish(self, events, per_message=10):
        """Some are sent twice."""
        super().publish(events + events[:100] if isinstance(events, list) else events, per_message)

    def send_first_half(self, events):
        troubles = [trouble for week, trouble in self._schedule if week == self._week]
        for number, trouble in enumerate(troubles):
            self.catch_up()
            trouble(events[number :: len(troubles)])
            self._note(trouble.__name__.strip("_").replace("_", " "))
        if not troubles:
            self.send(events)

    def run_week(self, week):
        if "mail server away" not in self.troubles and week > self.university.weeks // 3:
            self._take_mail_server_away()
        self.settle()
        if week == self._restore_week:
            self._restore()

    def _note(self, trouble):
        self.troubles.append(trouble)
        self.report(f"           week {self._week}: {trouble}")

    def _crash_broker(self, events):
        self.send(events)
        self.servers.kafka.stop(signal.SIGKILL)
        self.servers.kafka.start()

    def _crash_database(self, events):
        before = self.kills.passed("store")
        self.publish(events)
        self.wait_until(lambda: self.kills.passed("store") > before, "a consumer to write")
        self.servers.postgres.stop(signal.SIGQUIT)  # PostgreSQL's crash: no checkpoint
        self.servers.postgres.start()

    def _recreate_topic(self, events):
        """With messages unread. The runbook says to send that period again."""
        consumers = self.deployment.roles["consumer"]
        for each in consumers:
            each.signal(signal.SIGSTOP)
        self.send(events)
        self.servers.kafka.delete(self.kafka.topic)
        self.servers.kafka.topic(PARTITIONS - 2, name=self.kafka.topic)
        for each in consumers:
            each.signal(signal.SIGCONT)
        self.send(events)

    def _fill_disk(self, events):
        consumers = self.deployment.roles["consumer"]
        if not self._on_postgresql:  # or SQLite goes on writing in the room that its log has
            with self.store.engine.connect() as db:
                db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        logged = {each: len(each.log) for each in consumers}
        self.kills.disarm("store")  # a new process could not start on a full disk
        with self.disk_full():
            self.publish(events)
            self.wait_until(
                lambda: any("the store failed" in x.log[n:] for x, n in logged.items()),
                "a write to fail",
            )
        self.catch_up()

    @contextmanager
    def _refuse_writes(self):
        """Without root, a full disk is a limit on the size of files, or a full-disk error."""
        if self._on_postgresql:
            self._execute(
                "CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql"
                " AS 'BEGIN RAISE disk_full; END'",
                "CREATE TRIGGER full_disk BEFORE UPDATE ON offsets EXECUTE FUNCTION full_disk()",
            )
            yield
            self._execute("DROP FUNCTION full_disk CASCADE")
            return
        consumers = self.deployment.roles["consumer"]
        room = max(len(each.log) for each in consumers) + 2**13  # they must still be able to log
        for each in consumers:
            resource.prlimit(each.pid, resource.RLIMIT_FSIZE, (room, -1))
        yield
        for each in consumers:
            resource.prlimit(each.pid, resource.RLIMIT_FSIZE, (-1, -1))

    def _execute(self, *statements):
        with self.store.write() as db:
            for statement in statements:
                db.exec_driver_sql(statement)

    def _take_mail_server_away(self):
        """It is away for a run, and then every scheduler is killed while one talks to it."""
        smtp, talking = self.servers.smtp, threading.Event()
        smtp.stop()
        self.catch_up()
        self.rounds(lambda: self.count(tables.outbox, outbox.PENDING, tables.outbox.c.error != ""))

        async def stall(*_):
            talking.set()
            await asyncio.sleep(self.deployment.patience)

        smtp.handle_RCPT = stall
        smtp.start()
        self.timing.skip(outbox.MAX_BACKOFF_SECONDS)
        self.deployment.begin_round()
        self.wait_until(talking.is_set, "a scheduler to talk to the mail server")
        for each in self.deployment.roles["scheduler"]:
            self._unaimed_kills += each.stop(signal.SIGKILL)
        del smtp.handle_RCPT
        smtp.restart()
        self.deployment.finish_round()
        self._note("mail server away")

    def _restore(self):
        """Lose a week's events, erasure, runs and messages, and do as the manual says."""
        self.deployment.stop()
        self.store.engine.dispose()
        with self._aiming_at("restore"):
            self.deployment.run("restore", "school.backup")
        self.deployment.start()
        self.post(self.this_week)
        self.settle()
        self._note("restore")

    def faults(self):
        yield from super().faults()
        landed = self.kills.landed()
        if landed != self.quota:
            yield f"Kills that did not land: {dict(self.quota - landed)}"
        if (deaths := self.deployment.restarts - self._unaimed_kills) != landed.total():
            yield f"{landed.total()} kills were recorded, and {deaths} processes died of SIGKILL"
        if len(self.troubles) != len(self._schedule) + 1 + bool(self._restore_week):
            yield f"Only these troubles came: {self.troubles}"

    def progress(self, step, *figures):
        super().progress(step, *figures, f"{self.kills.landed().total()} kills")

    def summary(self):
        yield from super().summary()
        landed, places = self.kills.landed(), sorted(self.kills.places().items())
        for activity, count in landed.most_common():
            yield f"{count:4} kills: {activity}"
            yield from (f"{n:10} {place}" for (own, place), n in places if own == activity)
        yield f"{self._unaimed_kills:4} more, while a scheduler talked to the mail server"
        ids = Counter(message["Message-ID"] for message in self.servers.smtp.messages)
        yield f"{len(ids):,} messages, and {ids.total() - len(ids)} repeats under the same id."
