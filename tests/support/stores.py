"""Stores as copies of a template: migrating or filling one takes far longer than copying it."""

import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg

from tests.support.sharing import once_per_run, run_folder
from trustcast.store.database import Store

SQLITE = "sqlite:///"


def migrated(url):
    """Give the database at `url` a new store's tables, unless it has some. Returns `url`."""
    if _is_empty(url):
        copy(url, _migrate)
    return url


def opened(url):
    return Store(migrated(url))


def copy(url, fill, *arguments):
    """Make the empty database at `url` what `fill(url, *arguments)` would, and return its result.

    `fill` runs once for each server, so it may depend on its arguments alone. It cannot be a
    nested function, since workers know it by its name.
    """
    assert _is_empty(url), "it would be overwritten"
    server, _, name = url.rpartition("/")
    if url.startswith(SQLITE):
        template, result = _template(f"{SQLITE}{run_folder()}", fill, *arguments)
        _file(url).touch(0o600)
        with (
            closing(sqlite3.connect(run_folder() / template)) as source,
            closing(sqlite3.connect(_file(url))) as target,
        ):
            source.backup(target)
        return result
    template, result = _template(server, fill, *arguments)
    with psycopg.connect(f"{server}/postgres", autocommit=True) as db:
        leave = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
        db.execute(leave, [template])  # a database in use cannot be copied
        db.execute(f"DROP DATABASE {name} WITH (FORCE)")
        strategy = "STRATEGY FILE_COPY" if db.info.server_version >= 150000 else ""
        db.execute(f"CREATE DATABASE {name} TEMPLATE {template} {strategy}")
    return result


@once_per_run
def _template(server, fill, *arguments):
    name = f"template_{secrets.token_hex(4)}"
    if not server.startswith(SQLITE):
        with psycopg.connect(f"{server}/postgres", autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
    return name, fill(f"{server}/{name}", *arguments)


def _migrate(url):
    Store(url).engine.dispose()


def _file(url):
    return Path(url.removeprefix(SQLITE))


def _is_empty(url):
    if url.startswith(SQLITE):
        return not _file(url).exists()
    with psycopg.connect(url) as db:
        return not db.execute("SELECT FROM pg_tables WHERE schemaname = 'public'").rowcount
