"""Sends the outbox's e-mails over SMTP."""

import logging
import smtplib
import ssl
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr
from typing import Any

import sqlalchemy as sa

from jobs.notifications.options import THIS_MACHINE, MailOptions
from trustcast.store import outbox
from trustcast.store.database import Store

log = logging.getLogger(__name__)
_WAIT_SECONDS = 10


def send_waiting(store: Store, smtp: MailOptions, hold_seconds: float = 60) -> int:
    """Send what is ready, and return how many went. With no mail server, everything waits.

    An e-mail is marked after it is sent, so a crash in between repeats it, under one Message-ID.
    """
    sent = 0
    while smtp.host and (mail := _take(store, hold_seconds)):
        again, error = _deliver(mail, smtp)
        if error:
            log.warning("E-mail %d: %s", mail.id, error)
        with store.write() as db:
            if again:
                outbox.failed(db, mail, again, error)
            else:
                outbox.sent(db, mail.id)
                sent += 1
    return sent


def _take(store: Store, hold_seconds: float) -> sa.Row[Any] | None:
    with store.read() as db:  # this runs every few seconds, and should not wait for a writer
        if not outbox.any_ready(db):
            return None
    with store.write() as db:
        return outbox.take(db, hold_seconds)


def _deliver(mail: sa.Row[Any], smtp: MailOptions) -> tuple[list[str], str]:
    """Those to try again, and why. A server's own words may quote an address, so are left out."""
    try:
        with _connect(smtp) as server:
            refused = server.send_message(_message(mail, smtp.sender))
    except smtplib.SMTPRecipientsRefused as error:
        refused = error.recipients
    except smtplib.SMTPResponseException as error:
        return mail.recipients, f"{type(error).__name__}: the server answered {error.smtp_code}"
    except OSError as error:
        return mail.recipients, f"{smtp.host}:{smtp.port}: {error}"
    codes = ", ".join(str(code) for code, _ in refused.values())
    return list(refused), codes and f"the server refused a recipient with {codes}"


def _connect(smtp: MailOptions) -> smtplib.SMTP:
    host, context = str(smtp.host), ssl.create_default_context()
    security = smtp.security or ("none" if host in THIS_MACHINE else "starttls")
    server = (
        smtplib.SMTP_SSL(host, smtp.port, timeout=_WAIT_SECONDS, context=context)
        if security == "tls"
        else smtplib.SMTP(host, smtp.port, timeout=_WAIT_SECONDS)
    )
    try:
        if security == "starttls":
            server.starttls(context=context)
        if smtp.username:
            server.login(smtp.username, smtp.password.get_secret_value() if smtp.password else "")
    except OSError:
        server.close()
        raise
    return server


def _message(mail: sa.Row[Any], sender: str) -> EmailMessage:
    message = EmailMessage()
    message["From"] = sender
    message["To"] = " ".join(", ".join(mail.recipients).split())
    message["Subject"] = " ".join(mail.subject.split())
    message["Date"] = format_datetime(mail.at)
    message["Message-ID"] = f"<{mail.message_id}@{parseaddr(sender)[1].rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(mail.text, cte="quoted-printable")
    if mail.html:
        message.add_alternative(mail.html, subtype="html", cte="quoted-printable")
    return message
