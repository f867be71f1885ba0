"""Restores a PostgreSQL store in place, and puts the replaced one back if a later step fails.

That takes several transactions. Until the last, a table marks the store as unfit for use, and says
how to put the replaced one back if the process is killed.
"""

import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from trustcast.errors import InputError
from trustcast.store import postgres_tools
from trustcast.store.backup import back_up
from trustcast.store.database import APPLICATION_NAME, UNFINISHED_RESTORE, Store, versions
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
_UNFINISHED = sa.Table(
    UNFINISHED_RESTORE, sa.MetaData(), sa.Column("kept", sa.Text), sa.Column("privileges", sa.JSON)
)


def restore(url: sa.URL, backup: Path, kept_suffix: str) -> list[str]:
    address = url.render_as_string(hide_password=False)
    kept = Path(re.sub(r"[^\w.-]", "_", url.database or "trustcast") + kept_suffix).absolute()
    with TemporaryDirectory(prefix="trustcast-restore-") as folder:
        script = _checked_script(backup, Path(folder, "backup.sql"))
        target = Store(address, migrate=False, restoring=True)
        try:
            _require_unused(target)
            _put_back(target, Path(folder))
            if has_store := target.version() is not None:
                back_up(target, kept)
            carryover = Carryover(address)
            _begin(target, kept if has_store else None)
            try:
                _load(target, script)
                report = _carry_over(address, carryover)
            except BaseException:
                _put_back(target, Path(folder))
                raise
            _end(target)
        finally:
            target.engine.dispose()
    return [*report, f"The replaced store is kept as {kept}."] if has_store else report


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


def _carry_over(address: str, carryover: Carryover) -> list[str]:
    restored = Store(address, create=False, restoring=True)
    try:
        return carryover.apply(restored)
    finally:
        restored.engine.dispose()


def _begin(target: Store, kept: Path | None) -> None:
    """Note other roles' rights, such as Grafana's: each table or view, and its GRANT statement."""
    with target.write() as db:
        privileges = [tuple(row) for row in db.execute(_PRIVILEGES)]
        _UNFINISHED.create(db)
        db.execute(sa.insert(_UNFINISHED).values(kept=kept and str(kept), privileges=privileges))


def _end(target: Store) -> None:
    with target.write() as db:
        for table, statement in db.execute(sa.select(_UNFINISHED.c.privileges)).scalar_one():
            if sa.inspect(db).has_table(table):
                db.exec_driver_sql(statement.replace("%", "%%"))
        _UNFINISHED.drop(db)


def _put_back(target: Store, folder: Path) -> None:
    """Undo a restore that is unfinished, if there is one."""
    with target.read() as db:
        if not sa.inspect(db).has_table(UNFINISHED_RESTORE):
            return
        kept = db.scalar(sa.select(_UNFINISHED.c.kept))
    if kept and not Path(kept).exists():
        raise InputError(
            f"An earlier restore was cut short, and the store that it replaced is not at {kept}. "
            "Put that file back. If it is lost, restore into an empty database."
        )
    _load(target, _script(Path(kept), folder / "replaced.sql") if kept else None)
    _end(target)
