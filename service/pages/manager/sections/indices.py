"""The paper's trust levels: what was said each week, beside what is known now."""

from markupsafe import Markup

from service.pages.manager.sections import CoursePage, Values
from service.presentation import charts, palette, wording


def values(page: CoursePage) -> Values | None:
    if page.figures is None or page.figures.right is None:
        return None
    looks = palette.looks(page.figures.classes)
    return {"charts": {scope: _chart(page, scope, look) for scope, look in looks.items()}}


def _chart(page: CoursePage, scope: str, look: palette.Look) -> Markup | None:
    live = page.trust[(page.trust.view == "live") & (page.trust.scope == scope)]
    known = [each.value(scope, "level") for each in page.weeks.values()]
    if live.level.isna().all() and not any(known):
        return None
    traces = [
        charts.band(live.week, live.level_low, live.level_high, "Likely range", look),
        charts.line(live.week, live.level, "Said that week", look, "dash"),
        charts.line(list(page.weeks), charts.gaps(known), "As known now", look),
    ]
    in_doubt = charts.in_doubt([week for week, each in page.weeks.items() if each.doubt])
    chart = charts.figure(
        traces, yaxis=charts.SHARES, height=230, showlegend=False, shapes=in_doubt
    )
    about = f"The trust level of {wording.class_name(scope)}, by week. A table of it follows."
    return charts.embed(chart, about)
