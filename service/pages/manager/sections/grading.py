"""The year's grading scheme, in plain words."""

from service.pages.manager.sections import CoursePage, Values
from trustcast.store.facts import reading


def values(page: CoursePage) -> Values | None:
    facts = reading.year(page.db, page.year.name)
    return {"facts": facts} if facts and facts.record.items else None
