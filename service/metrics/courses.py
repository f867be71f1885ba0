"""The metrics of each year: its runs, headcounts, alerts and trust."""

from collections.abc import Iterator, Mapping
from typing import Any

from service.metrics.series import Figures, Table
from service.settings import Settings
from trustcast.alerts import FEEDS
from trustcast.events.batch import YearId
from trustcast.store import overview

_YEAR = YearId._fields
_OF_RUN = ("last_run_timestamp_seconds", "run_duration_seconds", "learners_at_risk")
TRUST = Figures(
    _YEAR,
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


def timeliness(states: Mapping[YearId, overview.YearState], settings: Settings) -> Table:
    """From the calendar, so that a run is overdue even if no scheduler queues it."""
    rows = [
        (
            *name,
            state.overdue(settings.options(name.course)).total_seconds(),
            bool(state.pending and state.pending.state == "failed"),
        )
        for name, state in states.items()
        if not state.year.history
    ]
    return Table.of(_YEAR, ("run_overdue_seconds", "run_failed"), rows)


def tables(
    states: Mapping[YearId, overview.YearState], trust: Mapping[YearId, list[overview.TrustFigures]]
) -> Iterator[Table]:
    runs, alerts, learners, views = (list[tuple[Any, ...]]() for _ in range(4))
    for name, state in states.items():
        if run := state.run:
            *_, at_risk = (counts := run.shown_counts.classes).values()
            runs.append((*name, run.finished_at.timestamp(), run.seconds, at_risk))
            alerts += [(*name, *alert, firing) for alert, firing in _alerts(state).items()]
            learners += [(*name, *count) for count in counts.items()]
            for view, week in {row.view: row.week for row in trust[name]}.items():
                doubt = state.doubt.of_figures(view, week, run.week)
                views.append((*name, view, week, doubt is not None))
    withheld = [(*key, "live", "learners", 1) for *key, count in learners if count is None]
    yield from TRUST.tables({name: trust[name] for name in states})
    yield Table.of(_YEAR, _OF_RUN, runs)
    yield Table.of((*_YEAR, "kind", "scope"), ["alert_firing"], alerts)
    yield Table.of((*_YEAR, "class"), ["learners"], learners)
    yield Table.of((*_YEAR, "scope", "view", "figure"), ["withheld"], withheld)
    yield Table.of((*_YEAR, "view"), ["trust_week", "trust_in_doubt"], views)


def _alerts(state: overview.YearState) -> dict[tuple[str, str], int]:
    """By kind and scope: 1 for each that fires, and 0 for each other that could."""
    classes = state.year.definition.grading.classes
    possible = [("trust_drop", each) for each in classes] + [("data_gap", feed) for feed in FEEDS]
    return dict.fromkeys(possible, 0) | {(alert.kind, alert.scope): 1 for alert in state.firing}
