"""The year's size and dates, and how the course's closed years ended."""

from service.pages import past_results
from service.pages.manager.sections import CoursePage, Values


def values(page: CoursePage) -> Values:
    return {"past": past_results.of_course(page.db, page.year.name._replace(year=""))}
