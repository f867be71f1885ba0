"""Visiting the pages as a browser would, without one."""

import re
from datetime import timedelta

from fastapi.testclient import TestClient

from service.access import signing_in
from trustcast.store.auth import launches, users
from trustcast.store.auth.sessions import Principal
from trustcast.store.auth.users import User

PLATFORM = {"issuer": "lms", "client_id": "tool", "deployments": ["1"]}
PLATFORM |= {"auth_url": "http://127.0.0.1/auth", "keys_url": "http://127.0.0.1/keys"}


class Visitor(TestClient):
    """A client that follows no redirect by itself, and can send a form with its token."""

    def __init__(self, app):
        url = app.state.context.settings.url
        super().__init__(app, url, follow_redirects=False, headers={"accept": "text/html"})

    def send_form(self, path, **fields):
        page = self.get("/sign-in").text
        return self.post(path, data=hidden_fields(page) | fields)


def hidden_fields(page, action="/sign-(in|out)"):
    """The token and the ticket of the first form whose action holds this pattern."""
    added = r'name="csrf" value="(?P<csrf>\w+)"><input [^>]*value="(?P<ticket>[^"]+)"'
    return re.search(rf'action="[^"]*{action}[^>]*><input [^>]*{added}', page).groupdict()


def add_user(context, email, role, *grants, name=None):
    with context.store.write() as db:
        users.add(db, User(email, name, role, grants))
    return email


def link_for(context, email=None, *, learner=None):
    with context.store.write() as db:
        return signing_in.new_link(db, context, Principal(email, learner))


def signed_in(app, email=None, *, learner=None):
    visitor = Visitor(app)
    secret = link_for(app.state.context, email, learner=learner).partition("secret=")[2]
    assert visitor.send_form("/sign-in/link", secret=secret).headers["location"] == "/"
    return visitor


def launched(app, launch):
    """As if they had come from a platform, which the settings must name."""
    visitor = Visitor(app)
    with app.state.context.store.write() as db:
        visitor.cookies["trustcast-launch"] = launches.add(db, launch, timedelta(hours=1), "")
    return visitor


def sign_in_page(page, context, email=None, *, learner=None):
    """Sign a Playwright page in. `context.settings.url` must be where the pages are served."""
    page.goto(link_for(context, email, learner=learner))
    with page.expect_navigation():
        page.get_by_role("button", name="Sign in").click()
