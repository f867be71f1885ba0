"""The cookies. One names a session or, before sign-in, only ties a form to its browser.

The other names the browser's launches from a learning platform, so that they leave a session alone.
"""

import hmac

from fastapi import Request, Response

from trustcast.store.auth.sessions import new_secret


def secret(request: Request) -> str:
    """The browser's secret, or the one that it is about to be given."""
    if not hasattr(request.state, "secret"):
        request.state.secret = request.cookies.get(_name(request)) or new_secret()
    return str(request.state.secret)


def replace(request: Request, new: str) -> None:
    request.state.secret = new


def form_token(request: Request) -> str:
    """The CSRF token that a form must send back, derived from the cookie."""
    return hmac.digest(secret(request).encode(), b"form", "sha256").hex()


def keep(request: Request, response: Response) -> None:
    """Give the browser its secret, if that is new. It lasts until the browser is closed."""
    # Another site's form comes without the cookie, and a new one would replace the session's.
    if request.method == "POST" and request.headers.get("sec-fetch-site") == "cross-site":
        return
    if secret(request) != request.cookies.get(_name(request)):
        response.set_cookie(_name(request), secret(request), httponly=True, secure=secure(request))


def launch_secret(request: Request) -> str:
    return request.cookies.get(f"{_name(request)}-launch", "")


def set_launch_secret(request: Request, response: Response, new: str) -> None:
    response.set_cookie(f"{_name(request)}-launch", new, httponly=True, secure=secure(request))


def secure(request: Request) -> bool:
    url: str = request.app.state.context.settings.url
    return url.startswith("https:") or request.scope["scheme"] == "https"


def _name(request: Request) -> str:
    return "__Host-trustcast" if secure(request) else "trustcast"
