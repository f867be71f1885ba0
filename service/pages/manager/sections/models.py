"""The school's own models beside ours."""

from service.pages.manager.sections import CoursePage, Values
from service.presentation import charts
from service.presentation.models import Comparison
from trustcast.store.runs import models


def values(page: CoursePage) -> Values | None:
    if not (runs := models.by_week(page.db, page.year.name)):
        return None
    found = Comparison(
        runs, models.trust(page.db, page.year.name, "live", "realised", withhold=True)
    )
    week = page.figures.week if page.figures and page.figures.week in runs else max(runs)
    chart = found.chart if page.figures else None
    title = "Share of predictions that are right, by model and week"
    return {"models": found, "week": week, "chart": chart and charts.embed(chart, title)}
