"""The jobs, given what the settings say."""

from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from consumers.kafka.topic import watermarks
from jobs import maintenance
from jobs.notifications import sending
from jobs.notifications.notify import MailConfig
from jobs.weekly import scheduler
from jobs.weekly.outcome import Outcome
from service import retention
from service.context import Context
from trustcast import clock

if TYPE_CHECKING:
    from jobs.sync.result import SyncResult

_HOLD_TICKS = 4


def run_due(context: Context, now: datetime, *, force: bool = False) -> list[Outcome]:
    settings, kafka = context.settings, context.settings.kafka
    topic = scheduler.Topic(kafka.topic, partial(watermarks, kafka))
    setup = scheduler.Setup(
        mail=MailConfig(settings.url, settings.smtp.templates)
        if settings.alerts_by == "outbox"
        else None,
        topic=topic if kafka.brokers else None,
        cluster=settings.dask_address,
        lease_seconds=_HOLD_TICKS * settings.tick_seconds,
        force=force,
        programs=settings.every_program,
        syncs=settings.moodle.database_url is not None,
    )
    return scheduler.run_due(context.store, settings.options, now, setup)


def sync(context: Context) -> "SyncResult":
    from jobs.sync import run, teachers

    result = run.sync(context.writer, context.settings.moodle)
    teachers.refresh(context.store, clock.now())
    return result


def send(context: Context) -> int:
    hold = max(_HOLD_TICKS * context.settings.tick_seconds, 10)
    return sending.send_waiting(context.store, context.settings.smtp, hold)


def tidy(context: Context) -> None:
    settings = context.settings
    maintenance.maintain(
        context.store, clock.now(), settings.keep_ids_days, settings.keep_quarantine_days
    )
    retention.maintain(context)
