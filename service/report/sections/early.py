"""How early learners at risk were found, beside the rule "idle for 7 days"."""

import numpy as np

from service.presentation import charts, palette
from service.report.sections import Values
from service.report.subject import Subject
from trustcast.evaluation.diagnostics import Finding, finding
from trustcast.suppression import too_few

RULE = "Idle for 7 days"


def values(subject: Subject) -> Values | None:
    predictions, risk = subject.predictions, subject.risk
    if not (subject.realised and subject.weekly and risk and subject.followed):
        return None
    at_risk = predictions.actual == risk.number
    learners = predictions.count_learners(at_risk)
    others = predictions.count_learners(~at_risk)
    if too_few(min(learners, others)) or not subject.size_shown(risk):
        return {"ways": {}}
    ways = {"The model": finding(predictions, predictions.predicted == risk.number, at_risk)}
    if subject.idle is not None:
        ways[RULE] = finding(predictions, subject.idle, at_risk)

    # Together, the two curves would give a week's withheld headcount.
    withheld = subject.best[risk.scope].n.isna().to_numpy()

    def chart(curve: str) -> charts.Figure:
        traces = [
            charts.line(
                predictions.weeks,
                np.where(withheld, np.nan, getattr(way, curve)),
                name,
                palette.GREY if name == RULE else risk.look,
            )
            for name, way in ways.items()
        ]
        return subject.by_week(traces, showlegend=True)

    def flagged_by_half(way: Finding) -> float | None:
        """The share of all learners who had been flagged by the week in which half were found."""
        turn = predictions.weeks.searchsorted(way.half_found or 0)
        if way.half_found is None or withheld[turn]:
            return None
        flagged = way.found_by[turn] * learners + way.troubled_by[turn] * others
        return float(flagged / (learners + others))

    return {
        "ways": ways,
        "flagged": [flagged_by_half(way) for way in ways.values()],
        "learners": learners,
        "found": chart("found_by"),
        "troubled": chart("troubled_by"),
    }
