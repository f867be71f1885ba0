"""A learner's two risks, for their teacher."""

from typing import Any

from service.explanations import risks
from service.explanations.case import Case
from service.pages.year_status import YearStatus
from trustcast.facts import LearnerFacts
from trustcast.facts.predictions import leave_ranks
from trustcast.results.risks import RISK_COLUMNS, RISKS
from trustcast.store.database import Connection
from trustcast.store.runs import missed


def describe(
    db: Connection, year: YearStatus, learner: str, case: Case | None, facts: LearnerFacts | None
) -> dict[str, Any] | None:
    """Only while the learner is still being predicted, or is missed by a served outside model."""
    if year.over or not year.run:
        return None
    row: dict[Any, Any] = {}
    if year.outside_model:
        columns = ["learner", *RISK_COLUMNS, *risks.COLUMNS]
        everyone = missed.with_predicted(db, year.name, year.run.week, columns)
        own = everyone.assign(leave_rank=leave_ranks(everyone))[everyone.learner == learner]
        row, size = own.iloc[0].dropna().to_dict() if len(own) else {}, len(everyone)
    elif case and case.week == year.run.week:
        row, size = dict(case.said), case.summary.size
    found = {name: risks.of_prediction(row, name, facts) for name in RISKS}
    if None in found.values():
        return None
    return {**found, "rank": int(row["leave_rank"]), "of": size}
