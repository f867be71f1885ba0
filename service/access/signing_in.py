"""Sign-in links: making one, e-mailing one, and trading one for a session."""

from datetime import timedelta
from urllib.parse import urlencode

import sqlalchemy as sa

from service.access import people
from service.context import Context
from trustcast.store import outbox, secrets, tables
from trustcast.store.auth import sessions
from trustcast.store.auth.sessions import Principal
from trustcast.store.tables import links

_TEXT = """\
Open this link to sign in to Trustcast:

{link}

It works once, within {minutes} minutes. Do not pass it on: whoever opens it is signed in as you.
If you did not ask for it, you can ignore this message.
"""


def new_link(
    db: sa.Connection, context: Context, holder: Principal, to: str = "/", **more: str
) -> str:
    """The address comes from the settings, since whoever sends a request chooses its Host."""
    lasts = timedelta(minutes=context.settings.access.link_minutes)
    secret = sessions.issue(db, links, holder, lasts, **more)
    query = {"secret": secret} | ({} if to == "/" else {"next": to})
    return f"{context.settings.url}/sign-in/link?{urlencode(query)}"


def send_link(context: Context, email: str, client: str, to: str) -> None:
    """E-mail a link, if the address is known and within the limits. Nobody is told which."""
    limits, holder = context.settings.access, Principal(email)
    with context.store.read() as db:
        if people.identify(db, context, holder) is None:
            return
    with context.store.write() as db:
        client = secrets.digest(secrets.key(db, "sign-in"), client)
        turn = sa.select(tables.secrets.c.name).filter_by(name="sign-in").with_for_update()
        db.execute(turn)  # or requests that come together would all pass the limits
        if (
            sessions.unused_links(db, links.c.email == email) < limits.links_per_address
            and sessions.unused_links(db, links.c.client == client) < limits.links_per_client
        ):
            link = new_link(db, context, holder, to, client=client)
            text = _TEXT.format(link=link, minutes=limits.link_minutes)
            outbox.add(db, [email], outbox.Mail(sessions.LINK_SUBJECT, text))


def new_session(db: sa.Connection, context: Context, holder: Principal, instead_of: str) -> str:
    sessions.use_up(db, tables.sessions, instead_of)
    lasts = timedelta(hours=context.settings.access.session_hours)
    return sessions.issue(db, tables.sessions, holder, lasts)
