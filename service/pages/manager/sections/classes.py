"""How many are found, and how many flags are right, in every class and every week."""

from service.pages.manager.sections import CoursePage, Values
from trustcast.store.runs import shown


def values(page: CoursePage) -> Values | None:
    if page.figures is None:
        return None
    return {"counts": shown.counts(page.db, page.year.name, page.figures.week)}
