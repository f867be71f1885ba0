"""The programs' metrics."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time

from service.samples import Sample
from trustcast.programs.records import CLASSES
from trustcast.results.programs import ProgramFigures
from trustcast.store.database import Connection
from trustcast.store.programs import results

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
HELP = {f"program_{name}": text for name, text in [*_FIGURES.values(), *_OTHERS.items()]}


def samples(db: Connection, since: date) -> Iterator[Sample]:
    """Of the programs that have had a week since that date."""
    for program, state in results.states(db).items():
        if state.result.week and state.result.week >= since:
            given = results.figures(db, program, "live", state.result.judged_week)
            for name, labels, value in _program(state, given):
                yield f"program_{name}", {"program": program} | labels, value


def _program(state: results.ProgramState, given: list[ProgramFigures]) -> Iterator[Sample]:
    drop = state.result.firing
    for scope in CLASSES:
        firing = bool(drop and scope in drop.classes)
        yield "alert_firing", {"scope": scope, "kind": "trust_drop"}, firing
    yield "alert_announced", {}, state.announced
    if overall := state.figure("live", "overall"):
        yield "courses", {}, overall.courses
        yield "learners", {}, overall.learners
    for row in state.figures:
        yield from _figures(row)
    for row in given:
        if state.figure("revised", row.scope):
            yield "trust_expected_level", {"scope": row.scope, "view": "revised"}, row.level


def _figures(row: ProgramFigures) -> Iterator[Sample]:
    labels = {"scope": row.scope, "view": row.view}
    yield "week_timestamp_seconds", labels, datetime.combine(row.week, time(), UTC).timestamp()
    for column, (metric, _) in _FIGURES.items():
        yield metric, labels, getattr(row, column)
    figures = ["level", "accuracy", "count"]
    if row.view == "live":
        yield "predicted", {"scope": row.scope}, row.predicted
        figures.append("predicted")
    for figure in figures:
        if getattr(row, f"{figure}_withheld"):
            yield "withheld", labels | {"figure": figure}, 1
