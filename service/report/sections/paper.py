"""The nine figures of Ben Soussia and Boyer (CSEDU 2023), for these predictions."""

import numpy as np

from service.presentation import charts, palette, wording
from service.report.sections import Values
from service.report.subject import RiskClass, Subject, predicted_counts, spaced
from trustcast.arrays import Floats
from trustcast.trust.indices import margin

_RIGHT = palette.Look("#c9d3dc")


def values(subject: Subject) -> Values:
    view, overall = subject.best, subject.best["overall"]
    judged = list(overall.dropna(subset="level").index)
    if not judged:
        return {"week": None}
    weeks = overall.index
    levels = [charts.line(weeks, view[c.scope].level, c.name, c.look) for c in subject.drawn]
    together = [
        charts.line(weeks, overall.level, "Trust level", dash="dash"),
        charts.line(weeks, overall.accuracy, "Right"),
        charts.line(weeks, view["global"].level, "Trust index", palette.GREY),
    ]
    return {
        "week": judged[(len(judged) - 1) // 2] if subject.realised else judged[-1],
        "fixed": {level: _with_margin(subject, np.array(level)) for level in (0.9, 0.95)},
        "together": subject.by_week(together, height=260),
        "calculated": _with_margin(subject, overall.level.to_numpy()),
        "levels": subject.by_week(levels, height=260),
        "classes": {each: _of_class(subject, each) for each in subject.drawn},
        "counts": _counts(subject, spaced(judged, 8)),
    }


def _with_margin(subject: Subject, level: Floats) -> Values:
    """Margins are slight in a large course, so the axis closes in on them."""
    rows = subject.best["overall"]
    accuracy = rows.accuracy.to_numpy()
    half = margin(accuracy, level, rows.n.to_numpy())
    low, high = (accuracy - half).clip(0, 1), (accuracy + half).clip(0, 1)
    traces = [
        charts.band(rows.index, low, high, "Margin"),
        charts.line(rows.index, accuracy, "Right", marker={"size": 3}),
    ]
    chart = subject.by_week(traces, yaxis={"tickformat": ".0%"}, height=260)
    return {"chart": chart, "widest": np.nanmax(half)}


def _of_class(subject: Subject, each: RiskClass) -> charts.Figure | None:
    rows = subject.best[each.scope]
    if rows.accuracy.isna().all():
        return None
    whiskers = {
        "array": charts.values(np.minimum(rows.margin, 1 - rows.accuracy)),
        "arrayminus": charts.values(np.minimum(rows.margin, rows.accuracy)),
        "thickness": 1,
        "width": 2,
        "color": each.look.colour,
    }
    traces = [
        charts.band(rows.index, rows.accuracy_low, rows.accuracy_high, "90% range", each.look),
        charts.line(rows.index, rows.accuracy, "Found, with margin", each.look, error_y=whiskers),
    ]
    return subject.by_week(traces, height=260)


def _counts(subject: Subject, weeks: list[int]) -> charts.Figure:
    """A right prediction has level 1; a wrong one has the level of the class that it named."""
    predictions, turns = subject.predictions, subject.predictions.weeks.searchsorted(weeks)
    right = np.column_stack([subject.best[name].right for name in predictions.classes])[turns]
    wrong = predicted_counts(predictions)[turns] - right
    dated = "week" in predictions.keys
    names = [str(week) if dated else "" for week in weeks]
    traces = [
        charts.bars(
            names, subject.best["overall"].right[weeks].round(), "Right: level 100%", _RIGHT
        )
    ]
    for each in subject.drawn:
        levels = map(wording.percent, subject.best[each.scope].level[weeks])
        traces.append(
            charts.bars(
                names, wrong[:, each.number].round(), f"Wrongly {each.name}", each.look,
                customdata=list(levels), hovertemplate="%{y}, at level %{customdata}",
            )
        )  # fmt: skip
    mode, axis = "stack" if subject.weekly else "group", {"type": "category"}
    return charts.figure(traces, "Week" if dated else "", "Predictions", xaxis=axis, barmode=mode)
