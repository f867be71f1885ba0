"""Making and e-mailing sign-in links, and starting and ending a session."""

from datetime import timedelta
from urllib.parse import urlencode

from fastapi import Request

from service.access import cookie, people
from service.access.recording import record_sign_in
from service.context import Context
from trustcast.store import outbox, secrets
from trustcast.store.auth import launches, sessions, users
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
        # A link would let them keep a role that the provider has since taken back.
        if any(user.role_from_provider for user in users.listed(db, email=email)):
            return
    with context.store.write() as db:
        client = secrets.digest(secrets.key(db, sessions.CLIENT_KEY), client)
        for_address, by_client = sessions.unused_links(db, email, client)
        if for_address < limits.links_per_address and by_client < limits.links_per_client:
            link = new_link(db, context, principal, to, client=client)
            text = _TEXT.format(link=link, minutes=limits.link_minutes)
            outbox.add(db, [email], outbox.Mail(sessions.LINK_SUBJECT, text))


def start_session(db: Connection, request: Request, principal: Principal, how: str) -> None:
    """It replaces whatever the browser was signed in as. `how` is for the access log."""
    context: Context = request.app.state.context
    end_session(db, request)
    lasts = timedelta(hours=context.settings.access.session_hours)
    cookie.replace(request, sessions.issue(db, "session", principal, lasts))
    if person := request.app.state.identify(db, context, principal):
        record_sign_in(db, context, person, how)


def end_session(db: Connection, request: Request) -> None:
    sessions.use_up(db, "session", cookie.secret(request))
    launches.end(db, cookie.launch_secret(request))
