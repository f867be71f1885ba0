"""The year's alerts that fire, and what managers have answered."""

from service.pages import alert_cards
from service.pages.manager.sections import CoursePage, Values
from trustcast.store.alerting import acknowledgements, firing


def values(page: CoursePage) -> Values | None:
    if not (notices := firing.of_year(page.db, page.year.name)):
        return None
    answers = acknowledgements.standing(page.db, page.year.name)
    return alert_cards.page_values(alert_cards.cards(notices, answers))
