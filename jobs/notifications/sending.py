"""Sends the outbox's e-mails, each by one sender at a time."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from jobs.notifications import smtp
from jobs.notifications.options import MailOptions
from trustcast.errors import StoreUnavailableError
from trustcast.store import outbox
from trustcast.store.database import Store

log = logging.getLogger(__name__)


def send_waiting(store: Store, options: MailOptions, lease_seconds: float = 60) -> int:
    """Try once each e-mail that is ready, and return how many reached somebody.

    An e-mail is marked after it is sent, so a crash in between repeats it, under one Message-ID.
    """
    if not options.host:
        return 0
    with store.read() as db:  # this runs every few seconds, and should not wait for a writer
        ready = outbox.ready(db)
    sent = 0
    for mail_id in ready:
        with store.write() as db:
            mail = outbox.lease(db, mail_id, lease_seconds)
        if mail is None:
            continue
        try:
            with _lease_renewed(store, mail, lease_seconds):
                failures = smtp.deliver(mail, options)
        except smtp.NoSessionError as error:
            failure = outbox.DeliveryFailure(str(error))
            _record(store, mail, dict.fromkeys(mail.recipients, failure))
            break  # the others would wait for the same error
        _record(store, mail, failures)
        sent += bool(set(mail.recipients) - failures.keys())
    return sent


def _record(
    store: Store, mail: outbox.LeasedMail, failures: dict[str, outbox.DeliveryFailure]
) -> None:
    for cause, permanent in set(failures.values()):
        fate = "is not tried again" if permanent else "will be tried again"
        log.warning("E-mail %d %s: %s", mail.id, fate, cause)
    with store.write() as db:
        outbox.record_attempt(db, mail, failures)


@contextmanager
def _lease_renewed(store: Store, mail: outbox.LeasedMail, seconds: float) -> Iterator[None]:
    """The lease lasts as long as a slow server takes, and still ends soon after a crash."""
    finished = Event()

    def renew() -> None:
        while not finished.wait(seconds / 4):
            with suppress(StoreUnavailableError), store.write() as db:
                outbox.renew(db, mail, seconds)

    thread = Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
