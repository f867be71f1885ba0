"""How many were expected not to pass and to leave, against how many did."""

from service.presentation import charts, palette
from service.presentation.risks import MEANINGS, RiskWeeks
from service.report.risks import UNDATED_LEAVING
from service.report.sections import Values
from service.report.subject import Subject


def values(subject: Subject) -> Values | None:
    if (risks := subject.risks) is None:
        return None
    last = int(risks.not_pass.live.index[-1])
    return {
        "meaning": MEANINGS[risks.by_result],
        "notice": UNDATED_LEAVING if risks.undated_leaving else None,
        "latest": risks.not_pass.in_week(last),
        "not_pass": _against_the_fact(subject, risks.not_pass),
        "leave": _against_the_fact(subject, risks.leave),
    }


def _against_the_fact(subject: Subject, weeks: RiskWeeks) -> Values:
    live, fact = weeks.live, weeks.realised.n.reindex(weeks.live.index)
    compared = fact.notna() & live.n.notna()
    traces = [
        charts.band(live.index, live.n_low, live.n_high, "90% range", palette.NEUTRAL),
        charts.line(live.index, live.n, "Expected", palette.NEUTRAL, "dash"),
        *([charts.line(fact.index, fact, "In fact")] if fact.notna().any() else []),
    ]
    chart = subject.by_week(traces, yaxis={"rangemode": "tozero"}, height=260)
    return {
        "chart": chart if live.n.notna().any() or fact.notna().any() else None,
        "compared": int(compared.sum()),
        "held": int(fact.between(live.n_low, live.n_high).sum()),
    }
