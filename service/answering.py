"""Acknowledging alerts and taking that back, from a page or the API."""

from collections.abc import Collection
from datetime import date

from service.pages import comment_log
from trustcast.results.notices import AlertId
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.alerting import acknowledgements
from trustcast.store.database import Connection, Store
from trustcast.store.privacy import mentions


def acknowledge(
    store: Store,
    log: Recorder,
    alerts: Collection[AlertId],
    author: str,
    comment: str,
    until: date | None,
) -> None:
    """A day mutes them as well."""
    text = acknowledgements.one_line(comment)
    end = acknowledgements.mute_end(until) if until else None
    with store.read() as db:
        public, learners = mentions.screen(db, text, comment_log.courses_of(alerts))
    with store.write() as db:
        words = acknowledgements.Comment(text, public)
        acknowledgements.acknowledge(db, alerts, author, words, end)
        if learners:
            log.change(db, comment_log.WHAT, None, learners)


def withdraw(db: Connection, log: Recorder, alerts: Collection[AlertId]) -> None:
    answers = (each for key, each in acknowledgements.standing(db).items() if key in alerts)
    typed = " ".join({each.comment for each in answers if each.comment != each.public_comment})
    acknowledgements.withdraw(db, alerts)
    if learners := mentions.screen(db, typed, comment_log.courses_of(alerts)).learners:
        log.erase(db, comment_log.WHAT, None, learners)
