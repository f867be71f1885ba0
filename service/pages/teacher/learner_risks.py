"""A learner's two risks, for their teacher."""

from typing import Any

from service.explanations import risks
from service.explanations.case import Case
from service.pages.year_status import YearStatus


def describe(year: YearStatus, case: Case | None) -> dict[str, Any] | None:
    """Only while the learner is still being predicted."""
    if year.over or not (case and year.run and case.week == year.run.week):
        return None
    not_pass, leave = (risks.of_prediction(case.said, x, case.facts) for x in ("not_pass", "leave"))
    if not_pass is None or leave is None:
        return None
    rank, size = int(case.said["leave_rank"]), case.summary.size
    return {"not_pass": not_pass, "leave": leave, "rank": rank, "of": size}
