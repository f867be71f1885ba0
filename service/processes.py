"""The long-running roles of a process: the scheduler, the consumer and the web server."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import uvicorn
from apscheduler.schedulers.background import BackgroundScheduler
from fastapi import FastAPI

from consumers.kafka import consumer
from jobs import allocator, facts
from service import tasks
from service.context import Context
from trustcast import clock, errors
from trustcast.errors import InputError
from trustcast.store.access_log import inbox

log = logging.getLogger(__name__)
_SEND_SECONDS = 2
_FACTS_SECONDS = 2
_ACCESS_LOG_SECONDS = 5
_TIDY_TICKS = 20


def serve(app: FastAPI, context: Context, *, schedule: bool, consume: bool) -> None:
    """Serve until interrupted, with the other roles on threads."""
    allocator.one_arena()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.INFO)
    for name in ("apscheduler", "kafka", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    # No access log: an address can hold a learner's id or a sign-in link.
    config = uvicorn.Config(app, log_config=None, log_level="warning", access_log=False)
    with ExitStack() as roles:
        listener = roles.enter_context(_listen(context.settings.host, context.settings.port))
        if schedule:
            roles.enter_context(scheduling(context))
        if consume:
            roles.enter_context(consuming(context))
        log.info("Listening on http://%s:%d", *listener.getsockname()[:2])
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port} ({error.strerror}): try --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def scheduling(context: Context) -> Iterator[None]:
    """APScheduler only ticks: the table of runs decides what is due."""
    tick = context.settings.tick_seconds
    every: dict[Callable[[Context], object], float] = {
        _run_due: tick,
        **dict.fromkeys(tasks.senders(context), min(tick, _SEND_SECONDS)),
        tasks.release_stalled: tick,
        tasks.tidy: _TIDY_TICKS * tick,
        _refresh_facts: min(tick, _FACTS_SECONDS),
        _file_access_log: min(tick, _ACCESS_LOG_SECONDS),
    }
    if context.settings.moodle.database_url:
        every[_sync] = 60 * context.settings.moodle.every_minutes
    scheduler = BackgroundScheduler(
        timezone=UTC,
        job_defaults={"misfire_grace_time": None},
        executors={"default": {"type": "threadpool", "max_workers": len(every)}},
    )
    for job, seconds in every.items():
        first = datetime.now(UTC)
        scheduler.add_job(_safely, "interval", (job, context), seconds=seconds, next_run_time=first)
    scheduler.start()
    try:
        yield
    finally:
        scheduler.shutdown(wait=False)


def _run_due(context: Context) -> None:
    outcomes = tasks.run_due(context, clock.now())
    for outcome in outcomes:
        if line := outcome.describe():
            log.log(logging.ERROR if outcome.failed else logging.INFO, line)
    if outcomes:
        allocator.release()


def _sync(context: Context) -> None:
    result = tasks.sync(context)
    if result.stored or result.removed:
        log.info(
            "Synced with Moodle: %d events stored, %d taken out", result.stored, result.removed
        )
        allocator.release()
    if result.problems:
        log.warning("Some of Moodle's courses were not read whole: `trustcast status` says why")


def _refresh_facts(context: Context) -> None:
    facts.refresh(context.store, context.settings.options)


def _file_access_log(context: Context) -> None:
    inbox.file_unless_busy(context.store)


def _safely(job: Callable[[Context], object], context: Context) -> None:
    try:
        job(context)
    except Exception as error:
        log.error("The scheduler will try again: %s", errors.describe(error))


@contextmanager
def consuming(context: Context) -> Iterator[None]:
    settings, stop = context.settings, threading.Event()
    settings.kafka.require()
    arguments = (context.writer, settings.kafka, settings.reading, stop)
    thread = threading.Thread(target=consumer.consume, args=arguments, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(10)
