"""Whether a chance of 70% comes true 70% of the time."""

import pandas as pd

from service.presentation import charts, palette
from service.report.sections import Values
from service.report.subject import Subject
from trustcast.evaluation.diagnostics import calibration
from trustcast.limits import MIN_CELL_SIZE


def values(subject: Subject) -> Values | None:
    if not subject.realised:
        return None
    tables = {each: calibration(subject.predictions, each.number) for each in subject.drawn}
    tables = {each: table[table.learners >= MIN_CELL_SIZE] for each, table in tables.items()}
    tables = {
        each: table if subject.size_shown(each) else table[:0] for each, table in tables.items()
    }
    pooled = pd.concat(tables.values())
    if pooled.empty:
        return {"chart": None}
    traces = [charts.line([0.0, 1.0], [0.0, 1.0], "Perfect", palette.GREY, "dot", hoverinfo="skip")]
    traces += [charts.line(t.forecast, t.true, each.name, each.look) for each, t in tables.items()]
    chart = charts.figure(
        traces, "Chance given", "Share that came true",
        xaxis=charts.SHARES, yaxis=charts.SHARES, hovermode="closest", height=360,
    )  # fmt: skip
    each = subject.risk if subject.risk and len(tables[subject.risk]) else None
    each = each or next(each for each, table in tables.items() if len(table))
    return {
        "chart": chart,
        "gap": ((pooled.forecast - pooled.true).abs() * pooled.rows).sum() / pooled.rows.sum(),
        "example": tables[each].iloc[int((tables[each].forecast - 0.75).abs().argmin())],
        "place": each.place,
    }
