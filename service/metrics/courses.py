"""The metrics of each year: its runs, headcounts, alerts and trust."""

from collections.abc import Iterator, Mapping

from service.metrics.series import Figures, Sample
from service.settings import Settings
from trustcast.alerts import FEEDS
from trustcast.events.batch import YearId
from trustcast.store import overview

TRUST = Figures(
    ("course", "year"),
    ("scope", "view"),
    {
        "level": ("trust_level", "How far predictions can be trusted, from 0 to 1."),
        "level_low": ("trust_level_low", "Lower end of the level's 90% interval."),
        "level_high": ("trust_level_high", "Upper end of the level's 90% interval."),
        "accuracy": ("accuracy", "Share predicted correctly; for a class, of those who end in it."),
        "accuracy_low": ("accuracy_low", "Lower end of the accuracy's 90% interval."),
        "accuracy_high": ("accuracy_high", "Upper end of the accuracy's 90% interval."),
        "precision": ("precision", "Share of those predicted in a class who end in it."),
        "expected_level": (
            "trust_expected_level",
            "The level expected at this point of the course.",
        ),
        "alert_bound": ("trust_alert_bound", "The level under which a trust_drop alert fires."),
    },
    "withheld",
    {"level_withheld": "level", "accuracy_withheld": "accuracy"},
)
HELP = TRUST.help | {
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
}


def timeliness(states: Mapping[YearId, overview.YearState], settings: Settings) -> Iterator[Sample]:
    """From the calendar, so that a run is overdue even if no scheduler queues it."""
    for name, state in states.items():
        if not state.year.history:
            labels, overdue = name._asdict(), state.overdue(settings.options(name.course))
            yield "run_overdue_seconds", labels, overdue.total_seconds()
            yield "run_failed", labels, bool(state.pending and state.pending.state == "failed")


def samples(
    states: Mapping[YearId, overview.YearState], trust: Mapping[YearId, list[overview.TrustFigures]]
) -> Iterator[Sample]:
    for name, state in states.items():
        if run := state.run:
            yield from _run(labels := name._asdict(), state, run)
            for view, week in {row.view: row.week for row in trust[name]}.items():
                doubt, of_view = (
                    state.doubt.of_figures(view, week, run.week),
                    labels | {"view": view},
                )
                yield "trust_week", of_view, week
                yield "trust_in_doubt", of_view, doubt is not None


def _run(
    labels: dict[str, str], state: overview.YearState, run: overview.PublishedRun
) -> Iterator[Sample]:
    yield "last_run_timestamp_seconds", labels, run.finished_at.timestamp()
    yield "run_duration_seconds", labels, run.seconds
    classes = state.year.definition.grading.classes
    possible = [("trust_drop", each) for each in classes] + [("data_gap", feed) for feed in FEEDS]
    alerts = dict.fromkeys(possible, 0) | {(alert.kind, alert.scope): 1 for alert in state.firing}
    for (kind, scope), firing in alerts.items():
        yield "alert_firing", labels | {"scope": scope, "kind": kind}, firing
    *_, at_risk = run.shown_counts.classes.values()
    yield "learners_at_risk", labels, at_risk
    for scope, learners in run.shown_counts.classes.items():
        yield "learners", labels | {"class": scope}, learners
        if learners is None:
            yield "withheld", labels | {"scope": scope, "view": "live", "figure": "learners"}, 1
