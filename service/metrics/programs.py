"""The programs' metrics."""

from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, time

from service.metrics.series import Figures, Sample, Table, tabulated
from trustcast.events.batch import YearId
from trustcast.programs.records import CLASSES
from trustcast.results.contacts import CALL_OUTCOMES
from trustcast.store.database import Connection
from trustcast.store.overview import YearState
from trustcast.store.programs import results
from trustcast.store.programs.outlook import Outlook, outlooks
from trustcast.suppression import STRATUM_FLAGS

# For each column of the programs' table: its metric, and what that means.
_FIGURES = {
    "level": ("trust_level", "How far a program's predictions can be trusted, from 0 to 1."),
    "level_low": ("trust_level_low", "Lower end of the level's 90% interval."),
    "level_high": ("trust_level_high", "Upper end of the level's 90% interval."),
    "accuracy": ("accuracy", "Share predicted correctly; for a class or a risk, the share found."),
    "accuracy_low": ("accuracy_low", "Lower end of the accuracy's 90% interval."),
    "accuracy_high": ("accuracy_high", "Upper end of the accuracy's 90% interval."),
    "precision": ("precision", "Share of those predicted in a class, or flagged, who end there."),
    "n": ("size", "Learners expected in a class or for a risk; once realised, how many were."),
    "n_low": ("size_low", "Lower end of the size's 90% interval."),
    "n_high": ("size_high", "Upper end of the size's 90% interval."),
}
_OTHERS = {
    "courses": "Courses pooled in a program's latest week.",
    "learners": "Learners predicted in a program's latest week, once in each of their courses.",
    "predicted": "Learners predicted in each class, or flagged for a risk, in the latest week.",
    "trust_expected_level": "The level that was given in the week that the revised view describes.",
    "week_timestamp_seconds": "The Sunday of the week that a view describes.",
    "withheld": "1 for a figure that has no series, under the rule on small numbers.",
    "alert_firing": "1 while a program's trust_drop fires.",
    "alert_announced": "1 while a program's alert fires and says more than its courses' own.",
}
_OUTLOOK = {
    "courses_in_doubt": "A program's running courses whose predictions an alert puts in doubt.",
    "share": "Share of a program's learners who are expected not to pass, or to leave.",
    "share_change": "How that share has changed in the last four weeks.",
    "listed": "Learners on this week's lists of calls, or on earlier ones.",
    "call_outcomes": "Of the learners listed, those with each outcome.",
    "calls_withheld": "1 for a count of calls that has no series, under the rule on small numbers.",
    "stratum_withheld": "1 for a stratum's figure that has no series, under the same rule.",
    "stratum_week_timestamp_seconds": "The Sunday of the week that the strata' figures describe.",
}
# For the contacted and the others apart, each column's metric. They show no effect of calling.
_STRATUM = {
    name: (f"stratum_{x}", f"By stratum: {text}") for name, (x, text) in _FIGURES.items()
} | {
    "learners": ("stratum_learners", "Learners predicted, who have been contacted or have not."),
    "expected": (
        "stratum_expected",
        "How many of a stratum were expected not to pass, at the time.",
    ),
}
_WHOLE = Figures(
    ("program",),
    ("scope", "view"),
    _FIGURES,
    "withheld",
    {f"{figure}_withheld": figure for figure in ("level", "accuracy", "count")},
)
_PREDICTED = Figures(
    ("program",), ("scope", "view"), {}, "withheld", {"predicted_withheld": "predicted"}
)
_STRATA = Figures(
    ("program",),
    ("stratum", "view"),
    _STRATUM,
    "stratum_withheld",
    {flag: flag.removesuffix("_withheld") for flag in STRATUM_FLAGS},
)
HELP = {
    f"program_{name}": text
    for name, text in [*_FIGURES.values(), *_STRATUM.values(), *(_OTHERS | _OUTLOOK).items()]
}


def tables(db: Connection, since: date, years: Mapping[YearId, YearState]) -> Iterator[Table]:
    """Of the programs that have had a week since that date."""
    shown = {
        program: outlook
        for program, outlook in outlooks(db).items()
        if (week := outlook.state.result.week) and week >= since
    }
    rows = {(program,): each.state.figures for program, each in shown.items()}
    live = {key: [x for x in own if x.view == "live"] for key, own in rows.items()}
    strata = {(program,): each.contacts.trust for program, each in shown.items()}
    for table in (
        *_WHOLE.tables(rows),
        *_PREDICTED.tables(live),
        *_STRATA.tables(strata),
        *tabulated(_samples(db, shown, years)),
    ):
        yield Table(table.labels, {f"program_{x}": each for x, each in table.values.items()})


def _samples(
    db: Connection, shown: Mapping[str, Outlook], years: Mapping[YearId, YearState]
) -> Iterator[Sample]:
    doubted = {name.course for name, year in years.items() if _in_doubt(year)}
    given = results.judged_levels(db)
    for program, outlook in shown.items():
        state = outlook.state
        in_doubt: Sample = "courses_in_doubt", {}, len(doubted & {*state.result.courses})
        for name, labels, value in (*_program(state, given[program]), in_doubt, *_outlook(outlook)):
            yield name, {"program": program} | labels, value


def _in_doubt(year: YearState) -> bool:
    running = year.changes and year.phase not in ("history", "closed")
    return bool(running and year.run and year.doubt.of_predictions(year.run.week))


def _outlook(outlook: Outlook) -> Iterator[Sample]:
    for risk, trend in outlook.trends.items():
        yield "share", {"scope": risk}, trend.share
        yield "share_change", {"scope": risk}, trend.change
    for counts in outlook.contacts.calls:
        period = {"period": counts.period}
        yield "listed", period, counts.listed
        for outcome in CALL_OUTCOMES:
            yield "call_outcomes", period | {"outcome": outcome}, getattr(counts, outcome)
        for figure in ("listed", *CALL_OUTCOMES):
            if getattr(counts, figure) is None:
                yield "calls_withheld", period | {"figure": figure}, 1
    for row in outlook.contacts.trust:
        labels = {"stratum": row.stratum, "view": row.view}
        yield "stratum_week_timestamp_seconds", labels, _timestamp(row.week)


def _timestamp(sunday: date) -> float:
    return datetime.combine(sunday, time(), UTC).timestamp()


def _program(state: results.ProgramState, given: Mapping[str, float | None]) -> Iterator[Sample]:
    drop = state.result.firing
    for scope in CLASSES:
        firing = bool(drop and scope in drop.classes)
        yield "alert_firing", {"scope": scope, "kind": "trust_drop"}, firing
    yield "alert_announced", {}, state.announced
    if overall := state.figure("live", "overall"):
        yield "courses", {}, overall.courses
        yield "learners", {}, overall.learners
    for row in state.figures:
        yield "week_timestamp_seconds", {"scope": row.scope, "view": row.view}, _timestamp(row.week)
        if row.view == "live":
            yield "predicted", {"scope": row.scope}, row.predicted
        if row.view == "revised":
            labels = {"scope": row.scope, "view": "revised"}
            yield "trust_expected_level", labels, given.get(row.scope)
