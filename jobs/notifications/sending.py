"""Sends the outbox's e-mails and channels' messages, each by one sender at a time."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from jobs.notifications import smtp
from jobs.notifications.options import ChannelOptions, MailOptions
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


def send_to_channel(
    store: Store, name: str, options: ChannelOptions, lease_seconds: float = 60
) -> int:
    """Send a channel's messages in order, until one fails. Returns how many arrived."""
    from jobs.notifications import channels  # Apprise is slow to import

    sent = 0
    while True:
        with store.read() as db:
            mail_id = outbox.next_for(db, name)
        if mail_id is None:
            return sent
        with store.write() as db:
            mail = outbox.lease(db, mail_id, lease_seconds)
        if mail is None:
            return sent
        with _lease_renewed(store, mail, lease_seconds):
            failure = channels.deliver(mail, options.url.get_secret_value())
        _record(store, mail, dict.fromkeys(mail.recipients, failure) if failure else {})
        if failure and not failure.permanent:
            return sent
        sent += not failure


def _record(
    store: Store, mail: outbox.LeasedMail, failures: dict[str, outbox.DeliveryFailure]
) -> None:
    for cause, permanent in set(failures.values()):
        fate = "is not tried again" if permanent else "will be tried again"
        what = f"Message {mail.id} to {mail.channel}" if mail.channel else f"E-mail {mail.id}"
        log.warning("%s %s: %s", what, fate, cause)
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
