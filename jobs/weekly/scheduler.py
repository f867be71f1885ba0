"""One tick of the scheduler: plan what is due, wait for the topic, and run each year's work."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from jobs import calls, executor, facts
from jobs.calls import first_lists
from jobs.notifications import digest, reminders, weekly_mail
from jobs.notifications.notify import MailConfig
from jobs.weekly import summary, sync_gate
from jobs.weekly.outcome import Outcome
from jobs.weekly.planning import Planner
from jobs.weekly.programs import Pooling
from jobs.weekly.year_run import YearRun
from trustcast import errors
from trustcast.events.batch import YearId
from trustcast.programs.options import SCHOOL, ProgramOptions
from trustcast.state.in_memory import OptionsFor
from trustcast.store.alerting import pending
from trustcast.store.database import Store
from trustcast.store.events import offsets
from trustcast.store.runs import queue

log = logging.getLogger(__name__)
_MORE_PASSES = 2  # for a year that had weeks withdrawn, or that changed under its run


@dataclass(frozen=True)
class Topic:
    """The topic whose events a run waits for."""

    name: str
    watermarks: Callable[[], offsets.Watermarks]


@dataclass(frozen=True)
class Setup:
    mail: MailConfig = field(default_factory=MailConfig)
    topic: Topic | None = None
    cluster: str | None = None
    lease_seconds: float = 300  # before a run that failed, or whose process died, is tried again
    force: bool = True  # whether to disregard leases, and to report runs that are still blocked
    syncs: bool = False  # whether this process knows Moodle's address
    programs: Mapping[str, ProgramOptions] = field(
        default_factory=lambda: {SCHOOL: ProgramOptions()}
    )


def run_due(
    store: Store, options: OptionsFor, now: datetime, setup: Setup | None = None
) -> list[Outcome]:
    """Run every revision and week that is due and whose events are in. No year stops another."""
    setup = setup or Setup()
    latest, awaits_sync = _one_pass(store, options, now, setup)
    outcomes = latest
    for _ in range(_MORE_PASSES):
        if again := {each.name for each in latest if each.withdrawn or each.interrupted}:
            latest, awaits_sync = _one_pass(store, options, now, setup, again)
            outcomes = outcomes + latest
    with store.read() as db:  # first, so that the lists and the programs have all that it published
        settled = setup.force or not (awaits_sync or pending.run_under_way(db))
    facts.refresh(store, options)
    try:
        first_lists.prepare(store, options)
        calls.refresh(store, settled=settled)
    except Exception as error:
        log.error("The lists of calls are not current: %s", errors.describe(error))
    Pooling(store, setup.programs, options, setup.mail, now).refresh(force=setup.force)
    reminders.remind(store, options, setup.programs, setup.mail)
    if settled:
        digest.release(store, setup.mail, force=setup.force)
    if setup.mail.weekly:
        weekly_mail.queue_owed(store, options, setup.mail, settled=settled)
    return outcomes


def _one_pass(
    store: Store, options: OptionsFor, now: datetime, setup: Setup, only: set[YearId] | None = None
) -> tuple[list[Outcome], bool]:
    """Also returns whether other weeks are due, and will be queued after the next sync."""
    summary.refresh(store, options)
    topic = setup.topic.name if setup.topic else None
    planner = Planner(store, options, now, topic, setup.lease_seconds, setup.syncs)
    years, gate = planner.plan()
    _note_offsets(store, setup.topic)
    tasks, blocked = planner.tasks(years, gate, force=setup.force)
    tasks = [task for task in tasks if only is None or task.name in only]
    courses = {name.course: options(name.course) for name in years}
    run = YearRun(store, courses, now, setup.mail, setup.lease_seconds, setup.force)
    results = executor.run_all(run, tasks, setup.cluster) if tasks else []
    outcomes = [
        Outcome(task.name, message=errors.describe(each), failed=True)
        if isinstance(each, Exception)
        else each
        for task, each in zip(tasks, results, strict=True)
    ]
    if setup.force and only is None:
        outcomes += [Outcome(run.name, message=run.error) for run in blocked]
        held = planner.held_for_sync(years, gate)
        outcomes += [Outcome(name, message=sync_gate.WAITING) for name in held]
    return outcomes, planner.awaits_sync(years, gate)


def _note_offsets(store: Store, topic: Topic | None) -> None:
    """While the broker cannot say where the topic ends, new runs wait."""
    with store.read() as db:
        unnoted = [run for run in queue.open_runs(db) if run.end_offsets is None]
    try:
        watermarks = topic.watermarks() if topic else {}
    except Exception as error:
        log.warning("Runs wait for the topic: %s", errors.describe(error))
        return
    if topic or unnoted:
        ends = {topic.name: {str(p): end for p, (_, end) in watermarks.items()}} if topic else {}
        with store.write() as db:
            offsets.note(db, topic.name if topic else "", watermarks)
            queue.await_offsets(db, unnoted, ends)
