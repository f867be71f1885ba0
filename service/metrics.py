"""Prometheus metrics, read from the store at each scrape so that every replica agrees."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from prometheus_client import Metric, generate_latest
from prometheus_client.registry import Collector

from service import alert_metrics, model_metrics, program_metrics, risk_metrics, sync_health
from service.context import Context
from service.samples import Sample
from trustcast import clock
from trustcast.alerts import FEEDS
from trustcast.alerts.doubt import Doubt
from trustcast.events.batch import YearId
from trustcast.store import outbox, overview
from trustcast.store.runs import models
from trustcast.suppression import ShownCounts

SHOWN_AFTER_CLOSING = timedelta(days=60)
# For each column of the trust table: its metric, and what that means.
_TRUST = {
    "level": ("trust_level", "How far predictions can be trusted, from 0 to 1."),
    "level_low": ("trust_level_low", "Lower end of the level's 90% interval."),
    "level_high": ("trust_level_high", "Upper end of the level's 90% interval."),
    "accuracy": ("accuracy", "Share predicted correctly; for a class, of those who end in it."),
    "accuracy_low": ("accuracy_low", "Lower end of the accuracy's 90% interval."),
    "accuracy_high": ("accuracy_high", "Upper end of the accuracy's 90% interval."),
    "precision": ("precision", "Share of those predicted in a class who end in it."),
    "expected_level": ("trust_expected_level", "The level expected at this point of the course."),
    "alert_bound": ("trust_alert_bound", "The level under which a trust_drop alert fires."),
}
_HELP = dict(_TRUST.values()) | {
    "trust_week": "The week that each view describes.",
    "trust_in_doubt": "1 while an alert puts the view's figures in doubt.",
    "learners": "Learners predicted in each class in the last run.",
    "learners_at_risk": "Learners predicted in the worst class in the last run.",
    "withheld": "1 for a figure that has no series, under the rule on small numbers.",
    "alert_firing": "1 while an alert fires.",
    "last_run_timestamp_seconds": "When the last weekly run was published.",
    "run_duration_seconds": "How long the last weekly run took.",
    "run_overdue_seconds": "How long the oldest unpublished week has been due.",
    "run_failed": "1 while a weekly run fails.",
    "events_total": "Events offered to the store, by result.",
    "consumer_lag": "Messages on the topic that are not yet stored.",
    "offsets_lost_total": "Messages that the broker deleted before they were stored.",
    "quarantine_events": "Refused events in the quarantine.",
    "waiting_events": "Events whose course is not known.",
    "waiting_age_seconds": "How long the oldest event with an unknown course has waited.",
    "outbox_pending": "E-mails not yet sent.",
    "outbox_age_seconds": "How long the oldest unsent e-mail has waited.",
    "outbox_rejected": "E-mails that the mail server refused for good.",
    "outbox_rejected_recently": "E-mails that were refused for good in the last day.",
    "alerts_by": "1 for the channel that sends trust e-mails.",
}


def exposition(context: Context) -> bytes:
    return generate_latest(_StoreCollector(context))


class _StoreCollector(Collector):
    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
        families = {}
        described = (
            _HELP | risk_metrics.HELP | model_metrics.HELP | program_metrics.HELP | sync_health.HELP
        )
        described |= alert_metrics.HELP
        for name, help_text in described.items():
            kind = "counter" if name.endswith("_total") else "gauge"
            families[name] = Metric(f"trustcast_{name.removesuffix('_total')}", help_text, kind)
        for name, labels, value in self._samples():
            if value is not None:
                families[name].add_sample(f"trustcast_{name}", labels, value)
        return iter(families.values())

    def _samples(self) -> Iterator[Sample]:
        now = clock.now()
        current = overview.Selection(closing_after=now - SHOWN_AFTER_CLOSING)
        with self._context.store.read() as db:
            states, trust = overview.years(db, current), overview.trust(db, current)
            risks = overview.risks(db, current)
            by_model = models.latest(db, now - SHOWN_AFTER_CLOSING)
            queues, rejected = overview.queues(db), outbox.rejected(db)
            since = (now - SHOWN_AFTER_CLOSING).date()
            programs = list(program_metrics.samples(db, since, states))
            sync = sync_health.SyncHealth.read(db, self._context.settings, now)
            answers = list(alert_metrics.samples(db, now))
        for name, state in states.items():
            if not state.year.history:
                yield from self._timeliness(name, state)
            if state.run and state.run.origin == "service":
                yield from _run(name, state, state.run)
                yield from _headcounts(name, state.run.shown_counts)
                yield from _trust(name, trust[name], state.doubt, state.run.week)
                yield from risk_metrics.samples(name, risks[name])
        yield from model_metrics.samples(by_model, states)
        yield from programs
        yield from sync.samples() if sync else ()
        yield from answers
        yield from _queues(queues, now)
        yield "outbox_rejected", {}, len(rejected)
        yield "outbox_rejected_recently", {}, sum((now - m.rejected_at).days < 1 for m in rejected)
        yield "alerts_by", {"channel": self._context.settings.alerts_by}, 1

    def _timeliness(self, name: YearId, state: overview.YearState) -> Iterator[Sample]:
        """Computed from the calendar, so that a run is overdue even if no scheduler queues it."""
        overdue = state.overdue(self._context.settings.options(name.course))
        failed = state.pending is not None and state.pending.state == "failed"
        yield "run_overdue_seconds", name._asdict(), overdue.total_seconds()
        yield "run_failed", name._asdict(), failed


def _run(name: YearId, state: overview.YearState, run: overview.PublishedRun) -> Iterator[Sample]:
    labels, classes = name._asdict(), state.year.definition.grading.classes
    yield "last_run_timestamp_seconds", labels, run.finished_at.timestamp()
    yield "run_duration_seconds", labels, run.seconds
    possible = [("trust_drop", each) for each in classes] + [("data_gap", feed) for feed in FEEDS]
    alerts = dict.fromkeys(possible, 0) | {(alert.kind, alert.scope): 1 for alert in state.firing}
    for (kind, scope), firing in alerts.items():
        yield "alert_firing", labels | {"scope": scope, "kind": kind}, firing


def _headcounts(name: YearId, counts: ShownCounts) -> Iterator[Sample]:
    labels = name._asdict()
    *_, at_risk = counts.classes.values()
    yield "learners_at_risk", labels, at_risk
    for scope, learners in counts.classes.items():
        yield "learners", labels | {"class": scope}, learners
        if learners is None:
            yield "withheld", labels | {"scope": scope, "view": "live", "figure": "learners"}, 1


def _trust(
    name: YearId, rows: list[overview.TrustFigures], doubt: Doubt, as_of_week: int
) -> Iterator[Sample]:
    for view, week in {row.view: row.week for row in rows}.items():
        labels = name._asdict() | {"view": view}
        yield "trust_week", labels, week
        yield "trust_in_doubt", labels, doubt.of_figures(view, week, as_of_week) is not None
    for row in rows:
        labels = name._asdict() | {"scope": row.scope, "view": row.view}
        for column, (metric, _) in _TRUST.items():
            yield metric, labels, getattr(row, column)
        if row.level_withheld:
            yield "withheld", labels | {"figure": "level"}, 1
        if row.accuracy_withheld:
            yield "withheld", labels | {"figure": "accuracy"}, 1


def _queues(queues: overview.Queues, now: datetime) -> Iterator[Sample]:
    for result, total in queues.events.items():
        yield "events_total", {"result": result}, total
    for row in queues.offsets:
        labels = {"topic": row.topic, "partition": str(row.partition)}
        yield "consumer_lag", labels, row.lag
        yield "offsets_lost_total", labels, row.lost
    yield "quarantine_events", {}, queues.quarantined
    yield "waiting_events", {}, queues.waiting
    yield "waiting_age_seconds", {}, _age(queues.oldest_waiting or now, now)
    yield "outbox_pending", {}, queues.unsent
    yield "outbox_age_seconds", {}, _age(queues.oldest_unsent or now, now)


def _age(since: datetime, now: datetime) -> float:
    return max((now - since).total_seconds(), 0)
