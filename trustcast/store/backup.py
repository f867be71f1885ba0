"""A copy of the store at one moment, offsets included."""

from pathlib import Path

import sqlalchemy as sa

from trustcast.errors import InputError
from trustcast.private_files import open_private
from trustcast.store import postgres_tools
from trustcast.store.database import Store
from trustcast.store.restore import checksum


def back_up(store: Store, file: Path) -> None:
    """SQLite gives a database file, and PostgreSQL an archive of `pg_dump`."""
    if file.exists():
        raise InputError(f"{file} exists already, and a backup never replaces a file")
    open_private(file, "xb").close()
    try:
        if store.engine.dialect.name == "sqlite":
            _copy(store, file)
        else:
            postgres_tools.run_on(store, "pg_dump", "--format=custom", f"--file={file.absolute()}")
    except BaseException:
        file.unlink()
        raise


def _copy(store: Store, file: Path) -> None:
    try:
        with store.engine.connect() as db:
            db.exec_driver_sql("VACUUM INTO ?", (str(file.absolute()),))
    except sa.exc.DatabaseError as error:
        raise InputError(f"Cannot copy the store {store} to {file}: {error.orig}") from None
    checksum.stamp(file)
