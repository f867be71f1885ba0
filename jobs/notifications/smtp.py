"""Delivers one e-mail over SMTP. A reply may quote an address, so only its code is kept."""

import smtplib
import ssl
from base64 import b64encode
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from email import policy
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr
from urllib.parse import quote

from jobs.notifications.options import MailOptions
from trustcast.store.outbox import DeliveryFailure, LeasedMail

# RFC 5321, 4.5.3.2. The wait for a session grows with each attempt, so a wrong port shows soon.
_SESSION_STEP_SECONDS, _SESSION_SECONDS, _REPLY_SECONDS, _QUIT_SECONDS = 10, 300, 600, 2
_AUTHENTICATED, _AUTHENTICATION_REQUIRED, _TOO_MANY_RECIPIENTS = 235, 530, 552
_NOT_ASCII = DeliveryFailure("the address is not ASCII, and the server has no SMTPUTF8", True)


class NoSessionError(Exception):
    """Connecting or signing in failed. That says nothing against an e-mail, so each one waits."""


def deliver(mail: LeasedMail, options: MailOptions) -> dict[str, DeliveryFailure]:
    """Return the recipients who did not get it."""
    try:
        server = _connect(options, min(_SESSION_STEP_SECONDS * mail.attempts, _SESSION_SECONDS))
    except (OSError, UnicodeError) as error:
        raise NoSessionError(_session_failure(error, options)) from None
    try:
        utf8 = server.has_extn("smtputf8")
        reachable = [address for address in mail.recipients if utf8 or address.isascii()]
        failures = {address: _NOT_ASCII for address in mail.recipients if address not in reachable}
        if reachable:
            failures |= _send(server, _message(mail, options.sender, reachable), reachable)
        return failures
    finally:
        with suppress(OSError):  # the e-mail's fate is known, whatever the answer to QUIT
            _set_timeout(server, _QUIT_SECONDS)
            server.quit()
        server.close()


def _send(
    server: smtplib.SMTP, message: EmailMessage, recipients: list[str]
) -> dict[str, DeliveryFailure]:
    _set_timeout(server, _REPLY_SECONDS)
    try:
        refused = server.send_message(message, to_addrs=recipients)
    except smtplib.SMTPRecipientsRefused as error:  # nobody got it, even those who were accepted
        unasked = dict.fromkeys(recipients, DeliveryFailure("the server closed the connection"))
        return unasked | {to: _refusal("recipient", r[0]) for to, r in error.recipients.items()}
    except smtplib.SMTPResponseException as error:
        part = "sender" if isinstance(error, smtplib.SMTPSenderRefused) else "message"
        return dict.fromkeys(recipients, _refusal(part, error.smtp_code))
    except OSError as error:
        return dict.fromkeys(recipients, DeliveryFailure(str(error)))
    return {address: _refusal("recipient", code) for address, (code, _) in refused.items()}


def _refusal(part: str, code: int) -> DeliveryFailure:
    """5yz is permanent (RFC 5321, 4.2.1), but for a missing sign-in and for 4.5.3.1.10."""
    cause = f"the server refused the {part} with {code}"
    if code == _AUTHENTICATION_REQUIRED:
        return DeliveryFailure(f"{cause}: check smtp.username and smtp.security")
    return DeliveryFailure(
        cause, code >= 500 and (part, code) != ("recipient", _TOO_MANY_RECIPIENTS)
    )


def _connect(options: MailOptions, timeout: float) -> smtplib.SMTP:
    host, context = str(options.host), ssl.create_default_context()
    server = (
        smtplib.SMTP_SSL(host, options.port, timeout=timeout, context=context)
        if options.encryption == "tls"
        else smtplib.SMTP(host, options.port, timeout=timeout)
    )
    with ExitStack() as on_failure:
        on_failure.callback(server.close)
        if options.encryption == "starttls":
            server.starttls(context=context)
        server.ehlo_or_helo_if_needed()
        if options.username:
            password = options.password.get_secret_value() if options.password else ""
            _sign_in(server, options.username, password)
        on_failure.pop_all()
    return server


def _sign_in(server: smtplib.SMTP, username: str, password: str) -> None:
    """smtplib takes only ASCII, where PLAIN (RFC 4616) and LOGIN take UTF-8."""
    if (username + password).isascii():
        server.login(username, password)
        return
    if "PLAIN" in server.esmtp_features.get("auth", "").upper().split():
        mechanism, answers = "PLAIN", [f"\0{username}\0{password}"]
    else:
        mechanism, answers = "LOGIN", [username, password]
    code, reply = server.docmd("AUTH", mechanism)
    while code == 334 and answers:
        code, reply = server.docmd(b64encode(answers.pop(0).encode()).decode())
    if code != _AUTHENTICATED:
        raise smtplib.SMTPAuthenticationError(code, reply)


def _session_failure(error: Exception, options: MailOptions) -> str:
    cause = str(error)
    if isinstance(error, smtplib.SMTPAuthenticationError):
        cause = f"the server refused smtp.username and smtp.password with {error.smtp_code}"
    elif isinstance(error, smtplib.SMTPResponseException):
        cause = f"the server refused the connection with {error.smtp_code}"
    elif isinstance(error, smtplib.SMTPServerDisconnected) and options.encryption != "tls":
        cause += '. If this port expects TLS from the start, set smtp.security to "tls"'
    elif isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER":
        cause = 'this port does not start with TLS: set smtp.security to "starttls"'
    return f"{options.host}:{options.port}: {cause}"


def _set_timeout(server: smtplib.SMTP, seconds: float) -> None:
    if server.sock:
        server.sock.settimeout(seconds)


def _message(mail: LeasedMail, sender: str, recipients: Sequence[str]) -> EmailMessage:
    message = EmailMessage()
    message["From"] = sender
    message["To"] = " ".join(", ".join(recipients).split())
    message["Subject"] = " ".join(mail.subject.split())
    message["Date"] = format_datetime(mail.at)
    message["Message-ID"] = f"<{mail.message_id}@{parseaddr(sender)[1].rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    if mail.unsubscribe:  # RFC 8058
        message.policy = policy.default.clone(refold_source="none")  # folding would encode the URL
        message.set_raw("List-Unsubscribe", f"<{quote(mail.unsubscribe, safe=':/?=[]')}>")
        message["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    message.set_content(mail.text, cte="quoted-printable")
    if mail.html:
        message.add_alternative(mail.html, subtype="html", cte="quoted-printable")
    return message
