"""The setting `database_url`: reading it, and showing it without its secrets."""

import re

import sqlalchemy as sa

from trustcast.errors import InputError

_SHOWN_PARAMETERS = ("host", "port", "user")
_PASSWORD_PARAMETER = re.compile(r"[?&]\w*password=", re.IGNORECASE)


def parse(address: str) -> sa.URL:
    """A SQLite or PostgreSQL URL. An error never quotes it."""
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.make_url("unknown://")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError("database_url must be sqlite:///FILE or postgresql://USER@HOST/DATABASE")
    if _is_split_inside_password(address, url):
        raise InputError("database_url has an @ in its password: write it as %40")
    return url.set(drivername="postgresql+psycopg")


def _is_split_inside_password(address: str, url: sa.URL) -> bool:
    """Part of the password would be taken for the host or the user, and shown in errors."""
    stray_at = "@" in f"{url.host}{url.database}" or (not url.database and address.count("@") > 1)
    return stray_at or bool(_PASSWORD_PARAMETER.search(f"{url.username}:{url.password}"))


def shown(url: sa.URL) -> str:
    """Only the parts that say where the store is.

    >>> shown(parse("postgresql://ada:secret@db/school?sslpassword=secret&port=5433"))
    'postgresql://ada@db/school?port=5433'
    """
    query = {name: url.query[name] for name in _SHOWN_PARAMETERS if name in url.query}
    bare = url._replace(drivername=url.get_backend_name(), password=None)
    return bare.set(query=query).render_as_string()
