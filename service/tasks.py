"""The jobs, given what the settings say."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from consumers.kafka.topic import watermarks
from jobs import maintenance
from jobs.notifications import digest, sending
from jobs.notifications.notify import MailConfig
from jobs.weekly import scheduler
from jobs.weekly.outcome import Outcome
from service import retention
from service.context import Context
from trustcast import clock
from trustcast.store import outbox

if TYPE_CHECKING:
    from jobs.sync.result import SyncResult

_HOLD_TICKS = 4


def run_due(context: Context, now: datetime, *, force: bool = False) -> list[Outcome]:
    settings, kafka = context.settings, context.settings.kafka
    topic = scheduler.Topic(kafka.topic, partial(watermarks, kafka))
    setup = scheduler.Setup(
        mail=_mail(context),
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


def _mail(context: Context) -> MailConfig:
    settings = context.settings
    channels = {name: each.subscription for name, each in settings.channels.items()}
    by_email = settings.alerts_by == "outbox"
    return MailConfig(
        settings.url,
        settings.smtp.templates,
        by_email,
        channels,
        settings.weekly_email,
        settings.defaults.language,
    )


def release_stalled(context: Context) -> None:
    digest.release_if_stalled(context.store, _mail(context))


def senders(context: Context) -> list[Callable[[Context], int]]:
    """One for e-mails and one for each channel. Each needs a thread, so that none waits."""
    return [_send_mail, *(partial(_send_to_channel, name) for name in context.settings.channels)]


def send(context: Context) -> int:
    with ThreadPoolExecutor(len(each := senders(context))) as threads:
        return sum(threads.map(lambda sender: sender(context), each))


def _send_mail(context: Context) -> int:
    return sending.send_waiting(context.store, context.settings.smtp, _send_lease(context))


def _send_to_channel(name: str, context: Context) -> int:
    options = context.settings.channels[name]
    return sending.send_to_channel(context.store, name, options, _send_lease(context))


def _send_lease(context: Context) -> float:
    return max(_HOLD_TICKS * context.settings.tick_seconds, 10)


def tidy(context: Context) -> None:
    from service.report import gaps  # reports would slow the start of `run`

    settings = context.settings
    with context.store.write() as db:
        outbox.reject_for_other_channels(db, settings.channels, clock.now())
    maintenance.maintain(
        context.store, clock.now(), settings.keep_ids_days, settings.keep_quarantine_days
    )
    retention.maintain(context)
    gaps.store_large(context.store)
