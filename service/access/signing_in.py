"""Sign-in links: making one, e-mailing one, and trading one for a session."""

from datetime import timedelta
from urllib.parse import urlencode

from service.access import people
from service.context import Context
from trustcast.store import outbox, secrets
from trustcast.store.auth import sessions
from trustcast.store.auth.sessions import Principal
from trustcast.store.database import Connection

_TEXT = """\
Open this link to sign in to Trustcast:

{link}

It works once, within {minutes} minutes. Do not pass it on: whoever opens it is signed in as you.
If you did not ask for it, you can ignore this message.
"""


def new_link(
    db: Connection, context: Context, principal: Principal, to: str = "/", **more: str
) -> str:
    """The address comes from the settings, since whoever sends a request chooses its Host."""
    lasts = timedelta(minutes=context.settings.access.link_minutes)
    secret = sessions.issue(db, "link", principal, lasts, **more)
    query = {"secret": secret} | ({} if to == "/" else {"next": to})
    return f"{context.settings.url}/sign-in/link?{urlencode(query)}"


def send_link(context: Context, email: str, client: str, to: str) -> None:
    """E-mail a link, if the address is known and within the limits. The caller cannot tell."""
    limits, principal = context.settings.access, Principal(email)
    with context.store.read() as db:
        if people.identify(db, context, principal) is None:
            return
    with context.store.write() as db:
        client = secrets.digest(secrets.key(db, sessions.CLIENT_KEY), client)
        for_address, by_client = sessions.unused_links(db, email, client)
        if for_address < limits.links_per_address and by_client < limits.links_per_client:
            link = new_link(db, context, principal, to, client=client)
            text = _TEXT.format(link=link, minutes=limits.link_minutes)
            outbox.add(db, [email], outbox.Mail(sessions.LINK_SUBJECT, text))


def new_session(db: Connection, context: Context, principal: Principal, instead_of: str) -> str:
    sessions.use_up(db, "session", instead_of)
    lasts = timedelta(hours=context.settings.access.session_hours)
    return sessions.issue(db, "session", principal, lasts)
