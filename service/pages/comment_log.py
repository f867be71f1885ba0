"""The access log's entries for comments on alerts. As typed, a comment may name learners."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

from service.pages.alert_cards import AlertCard
from trustcast.results.notices import AlertId
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.database import Store
from trustcast.store.privacy import mentions

WHAT = "comments on alerts"


def courses_of(alerts: Iterable[AlertId]) -> frozenset[str] | None:
    """None if one is a program's, which may be about any course."""
    courses = frozenset(each.course for each in alerts)
    return None if "" in courses else courses


def record_view(log: Recorder, cards: Iterable[AlertCard]) -> None:
    """For a manager, who sees comments as they were typed."""
    found = [
        _named(log.store, answer.at, answer.comment, courses_of(x.id for x in group.notices))
        for card in cards
        for answer, group in card.answered
        if answer.comment != answer.public_comment
    ]
    if found:
        log.view(WHAT, None, frozenset().union(*found))


@lru_cache(maxsize=1024)
def _named(
    store: Store, _written: datetime, comment: str, courses: frozenset[str] | None
) -> frozenset[str]:
    """It reads the whole roster, so it is not done again for each view."""
    with store.read() as db:
        return frozenset(mentions.screen(db, comment, courses).learners)
