"""How many on the lists were contacted, and trust for the contacted and the others apart."""

from service.pages.manager.sections import CoursePage, Values
from trustcast.store.programs import contacts


def values(page: CoursePage) -> Values | None:
    year, found = page.year, contacts.of_course(page.db, page.year.name)
    if page.figures is None or year.run is None:
        return None
    week, last = page.figures.week, year.run.week
    trust = [row for row in found.trust if row.view != "realised" or row.week == week]
    doubts = {row.view: year.doubt.of_figures(row.view, row.week, last) for row in trust}
    calls = {each.period: each for each in found.calls}
    return {"calls": calls, "trust": trust, "doubts": doubts} if calls or trust else None
