"""Restores a PostgreSQL store in place, and puts the replaced one back if a later step fails."""

import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from trustcast.errors import InputError
from trustcast.store import postgres_tools
from trustcast.store.backup import back_up
from trustcast.store.database import APPLICATION_NAME, Store, versions
from trustcast.store.restore.carryover import Carryover
from trustcast.store.schema import metadata

SIGNATURE = b"PGDMP"
_CLOSING_SECONDS = 2  # a closed connection is still listed for a moment
_OTHER_CONNECTIONS = sa.text("""
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = :name AND pid <> pg_backend_pid()
""")
_PRIVILEGES = sa.text("""
    SELECT table_name, format(
        'GRANT %s ON %I TO %s', privilege_type, table_name,
        CASE grantee WHEN 'PUBLIC' THEN grantee ELSE quote_ident(grantee) END
    )
    FROM information_schema.table_privileges
    WHERE table_schema = current_schema() AND grantee <> grantor
""")


def restore(url: sa.URL, backup: Path, kept_suffix: str) -> list[str]:
    address = url.render_as_string(hide_password=False)
    kept = Path(re.sub(r"[^\w.-]", "_", url.database or "trustcast") + kept_suffix).absolute()
    with TemporaryDirectory(prefix="trustcast-restore-") as folder:
        script = _checked_script(backup, Path(folder, "backup.sql"))
        target = Store(address, migrate=False)
        try:
            _require_unused(target)
            if not target.is_new:
                back_up(target, kept)
            privileges = _privileges(target)
            carryover = Carryover(address)
            _load(target, script)
            try:
                report = _finish(address, carryover)
            except BaseException:
                _load(target, None if target.is_new else _script(kept, script))
                raise
            finally:
                _grant(target, privileges)
        finally:
            target.engine.dispose()
    return report if target.is_new else [*report, f"The replaced store is kept as {kept}."]


def _checked_script(backup: Path, script: Path) -> Path:
    try:
        _script(backup, script)  # this reads the whole archive
    except InputError as error:
        raise InputError(f"It cannot be read: {error}") from None
    table = ("--data-only", "--table=alembic_version", "--file=-")
    rows = postgres_tools.run("pg_restore", *table, str(backup.absolute()))
    if not (version := re.search(r"FROM stdin;\n(\d{4})\n", rows)):
        raise InputError("It is not a backup of Trustcast")
    if version[1] not in versions():
        raise InputError("It was written by a later Trustcast")
    return script


def _script(archive: Path, script: Path) -> Path:
    """The archive as SQL, less what depends on the roles of the server that it came from."""
    portable = ("--no-owner", "--no-privileges", "--no-comments")
    postgres_tools.run("pg_restore", *portable, f"--file={script}", str(archive.absolute()))
    return script


def _require_unused(target: Store) -> None:
    deadline = time.monotonic() + _CLOSING_SECONDS
    while time.monotonic() < deadline:
        with target.read() as db:
            if not db.scalar(_OTHER_CONNECTIONS, {"name": APPLICATION_NAME}):
                return
        time.sleep(0.1)
    raise InputError("The store is in use: stop every role first")


def _load(target: Store, script: Path | None) -> None:
    """Drop Trustcast's tables and run the script, in one transaction."""
    names = ", ".join(f'"{name}"' for name in [*metadata.tables, "alembic_version"])
    steps = [f"--command=DROP TABLE IF EXISTS {names} CASCADE"]
    steps += [f"--file={script}"] if script else []
    strict = ("--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1")
    quiet = "--command=SET client_min_messages = error"
    postgres_tools.run_on(target, "psql", *strict, quiet, *steps)


def _finish(address: str, carryover: Carryover) -> list[str]:
    restored = Store(address, create=False)
    try:
        return carryover.apply(restored)
    finally:
        restored.engine.dispose()


def _privileges(target: Store) -> list[tuple[str, str]]:
    """Other roles' rights, such as Grafana's: each table or view, and its GRANT statement."""
    with target.read() as db:
        return [(table, statement) for table, statement in db.execute(_PRIVILEGES)]


def _grant(target: Store, privileges: list[tuple[str, str]]) -> None:
    with target.write() as db:
        for table, statement in privileges:
            if sa.inspect(db).has_table(table):
                db.exec_driver_sql(statement.replace("%", "%%"))
