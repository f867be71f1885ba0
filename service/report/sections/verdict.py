"""The sentence that opens the report, and the few figures that back it."""

import pandas as pd

from service.presentation import charts, palette
from service.report.sections import Values
from service.report.subject import Subject, spaced

GOOD = 0.75  # the lowest share that reads as "about 8 in 10"
FAIR = 0.65


def values(subject: Subject) -> Values:
    found, official = _of_result(subject), subject.risks and subject.risks.official
    return _of_classes(subject) | {
        "result": found if official else None,
        "by_pass_mark": None if official else found,
    }


def _of_result(subject: Subject) -> Values | None:
    """The verdict on not passing, where the year has closed."""
    if not subject.risks:
        return None
    rows = subject.risks.not_pass.realised
    judged = rows[["accuracy", "precision"]].dropna()
    if judged.empty:
        return None
    week = turning_point(judged)
    chart = _chart(subject, rows, palette.NEUTRAL, week, "dash")
    return {
        "week": week,
        "lowest": judged.loc[week:].min(),
        "last": judged.iloc[-1],
        "chart": chart,
    }


def _of_classes(subject: Subject) -> Values:
    overall = subject.best["overall"].dropna(subset="accuracy")
    risk = subject.risk and subject.best[subject.risk.scope][["accuracy", "precision"]].dropna()
    judged = overall[["accuracy"]] if risk is None or risk.empty else risk
    if judged.empty:
        return {"week": None}
    week = turning_point(judged) if subject.realised else int(judged.index[-1])
    return {
        "week": week,
        "about_risk": judged is risk,
        "lowest": judged.loc[week:].min(),
        "last": judged.iloc[-1],
        "overall": overall.accuracy.loc[week:].min(),
        "figures": subject.figures(week),
        "checkpoints": [subject.figures(each) for each in spaced(list(overall.index), 8)],
        "chart": _chart(subject, subject.best[subject.risk.scope], subject.risk.look, week)
        if subject.risk and judged is risk
        else None,
    }


def turning_point(shares: pd.DataFrame) -> int:
    """The first week from which every share stays good or, failing that, fair.

    It must come in the first half, while a teacher can still act; else it is the middle week.
    """
    lowest_ahead = shares.min(axis=1).round(2)[::-1].cummin()[::-1]
    first_half = lowest_ahead.loc[: (shares.index[0] + shares.index[-1]) // 2]
    for bar in (GOOD, FAIR):
        if (first_half >= bar).any():
            return int(first_half.index[first_half >= bar][0])
    return int(first_half.index[-1])


def _chart(
    subject: Subject, rows: pd.DataFrame, look: palette.Look, week: int, flags: str = "solid"
) -> charts.Figure:
    traces = [
        charts.band(rows.index, rows.accuracy_low, rows.accuracy_high, "90% range", look)
        | {"showlegend": False},
        charts.line(rows.index, rows.accuracy, "Found", look),
        charts.line(rows.index, rows.precision, "Flags right", dash=flags),
    ]
    return subject.by_week(traces, shapes=[charts.week_marker(week)], height=280)
