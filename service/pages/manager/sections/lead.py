"""The two figures that a course page leads with, and their chart."""

from markupsafe import Markup

from service.pages.manager.sections import CoursePage, Values
from service.presentation import charts, palette, wording
from service.presentation.figures import WeekFigures
from service.presentation.revisions import rerun_notice
from trustcast.store.runs import revisions


def values(page: CoursePage) -> Values | None:
    if page.figures is None:
        return None
    return {
        "rerun": rerun_notice(revisions.rerun_while_frozen(page.db, page.year.name)),
        "chart": _chart(page.weeks, page.figures),
    }


def _chart(weeks: dict[int, WeekFigures], chosen: WeekFigures) -> Markup | None:
    scope = chosen.at_risk
    found = [each.value(scope, "accuracy") for each in weeks.values()]
    right = [each.value(scope, "precision") for each in weeks.values()]
    if sum(share is not None for share in found) < 2:
        return None
    traces = [
        charts.line(list(weeks), charts.gaps(found), "Found", palette.looks(chosen.classes)[scope]),
        charts.line(list(weeks), charts.gaps(right), "Flags right"),
    ]
    in_doubt = charts.in_doubt([week for week, each in weeks.items() if each.doubt])
    shapes = [*in_doubt, charts.week_marker(chosen.week)]
    chart = charts.figure(traces, yaxis=charts.SHARES, height=250, shapes=shapes)
    about = f"Learners {wording.in_class(scope)} found, and flags right, by week. A table follows."
    return charts.embed(chart, about)
