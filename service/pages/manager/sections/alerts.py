"""Each time that one of the year's alerts began or ended."""

from service.pages.manager.sections import CoursePage, Values
from trustcast.alerts.wording import words


def values(page: CoursePage) -> Values | None:
    if page.year.run is None:
        return None
    return {"changes": [(alert, words(alert, "en")) for alert in page.year.state.changes]}
