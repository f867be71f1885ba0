"""Retention as the settings have it, and what it keeps of a year's pages."""

import logging
from collections.abc import Iterator
from datetime import timedelta
from functools import lru_cache, partial

from jobs import retention
from jobs.retention import Outcome, Policy
from service.context import Context
from service.presentation.wording import counted
from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.store.access_log import entries
from trustcast.store.access_log.entries import Actor
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.database import Connection, Store
from trustcast.store.privacy import anonymised, erasure
from trustcast.store.privacy.retention import closed_before

log = logging.getLogger(__name__)


def anonymise(
    context: Context,
    days: int,
    recorder: Recorder,
    *,
    dry_run: bool = False,
    settling: timedelta = timedelta(0),
) -> Iterator[Outcome]:
    settings = context.settings
    if not dry_run:
        _finish_earlier_run(context.store)
    inputs = {
        name for each in (settings.defaults, *settings.courses.values()) for name in each.inputs
    }
    policy = Policy(days, settings.options, inputs, partial(_summaries, context), settling)
    return retention.apply(context.store, policy, clock.now(), recorder, dry_run=dry_run)


@lru_cache(maxsize=1)
def _finish_earlier_run(store: Store) -> None:
    """Once in a process. One that was killed after its last commit left old pages on disk."""
    erasure.truncate_log(store)


def expire_access_log(context: Context, *, dry_run: bool = False) -> int:
    """Returns how many entries are too old."""
    if (days := context.settings.keep_access_log_days) is None:
        return 0
    before = clock.now() - timedelta(days)
    with context.store.read() if dry_run else context.store.write() as db:
        return entries.count_before(db, before) if dry_run else entries.expire(db, before)


def maintain(context: Context) -> None:
    expire_access_log(context)
    if (days := context.settings.keep_personal_days) is None:
        return
    recorder = Recorder(context.store, Actor("retention", "job"))
    for each in anonymise(context, days, recorder, settling=retention.SETTLING):
        if each.obstacle:
            log.warning("%s is not anonymised yet: %s", " ".join(each.year.name), each.obstacle)
        else:
            log.info("%s is anonymised", " ".join(each.year.name))


def status(context: Context) -> Iterator[str]:
    days, log_days = context.settings.keep_personal_days, context.settings.keep_access_log_days
    with context.store.read() as db:
        done = len(anonymised.years(db))
        due = 0 if days is None else len(closed_before(db, clock.now() - timedelta(days)))
    if days is None:
        yield "Retention is not set: personal data are kept for ever. Set `keep_personal_days`"
    else:
        yield f"Retention: personal data are kept for {counted(days, 'day')} after a year closes"
    if done:
        yield f"Years anonymised: {done:,}"
    if due:
        yield f"Years due to be anonymised: {due:,}; `trustcast retention --dry-run` lists them"
    if log_days is None:
        yield "The access log is kept for ever. Set `keep_access_log_days`"


def _summaries(context: Context, db: Connection, name: YearId) -> dict[str, str]:
    from service.report import kept  # reports would slow the start of every command

    return kept.summaries(db, name, context.settings.options(name.course), simulated=context.demo)
