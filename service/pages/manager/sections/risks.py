"""How many are expected not to pass and to leave, and how many did."""

from service.pages.manager.sections import CoursePage, Values
from service.presentation.risks import RiskWeeks
from trustcast.store.runs import risks


def values(page: CoursePage) -> Values | None:
    if page.figures is None:
        return None
    table, week = risks.table(page.db, page.year.name), page.figures.week
    not_pass, leave = (RiskWeeks.of(table, name) for name in ("not_pass", "leave"))
    if not_pass.in_week(week) is None:
        return None
    settled = leave.realised.index[leave.realised.index <= week]
    return {
        "not_pass": not_pass.in_week(week),
        "leave": leave.in_week(week),
        "last_settled": leave.in_week(settled[-1]) if len(settled) else None,
        "weeks": [(not_pass.in_week(each), leave.in_week(each)) for each in not_pass.live.index],
    }
