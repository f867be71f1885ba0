"""Prometheus metrics, read from the store at each scrape so that every replica agrees."""

from datetime import timedelta

from service.context import Context
from service.metrics import (
    alerts,
    courses,
    models,
    programs,
    published,
    queues,
    risks,
    series,
    sync,
)
from trustcast import clock
from trustcast.store import overview

SHOWN_AFTER_CLOSING = timedelta(days=60)
_SOURCES = (courses, queues, risks, models, programs, sync, alerts)
_HELP = {name: meaning for source in _SOURCES for name, meaning in source.HELP.items()}
_HELP["alerts_by"] = "1 for the channel that sends trust e-mails."


def exposition(context: Context) -> bytes:
    now, settings = clock.now(), context.settings
    since = now - SHOWN_AFTER_CLOSING
    with context.store.read() as db:
        states = overview.years(db, current := overview.Selection(closing_after=since))
        samples: list[series.Sample] = [
            *sync.samples(db, settings, now),
            *alerts.samples(db, now),
            *queues.samples(db, now),
            ("alerts_by", {"channel": settings.alerts_by}, 1),
        ]
        tables = [
            courses.timeliness(states, settings),
            *series.tabulated(samples),
            *programs.tables(db, since.date(), states),
        ]
        parts = [*published.lines(context.store, db, current, states), series.written(tables)]
    return series.text(_HELP, parts)
