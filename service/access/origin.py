"""Whether a request came straight to the service, or from the public side of a proxy.

A client can add the signs of a proxy, but cannot remove those that a proxy adds.
"""

from urllib.parse import urlsplit

from fastapi import Request

from jobs.notifications.options import THIS_MACHINE
from service.settings import Settings

_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via")


def is_direct(request: Request, settings: Settings) -> bool:
    """Whether it passed no proxy, and was not addressed to the service's public name."""
    if any(name.startswith(_PROXY_HEADERS) for name in request.headers):
        return False
    if request.scope["http_version"] == "1.0":  # nginx's default, with which it adds no header
        return False
    host = _host(request)
    if host in THIS_MACHINE:
        return True
    if not host or host == urlsplit(settings.url).hostname:
        return False
    # A listener on the loopback address can be reached under another name only through a proxy.
    listener, _ = request.scope["server"]
    return settings.host not in THIS_MACHINE or host == listener


def _host(request: Request) -> str:
    try:
        return (urlsplit(f"//{request.headers.get('host', '')}").hostname or "").rstrip(".")
    except ValueError:
        return ""
