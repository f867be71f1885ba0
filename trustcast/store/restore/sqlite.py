"""Restores a SQLite store: a checked copy is prepared beside it, and then takes its place."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from trustcast.errors import InputError
from trustcast.private_files import open_private
from trustcast.store.database import NoStoreError, Store
from trustcast.store.restore import checksum
from trustcast.store.restore.carryover import Carryover

SIGNATURE = b"SQLite format 3\0"
_FILES = ("", "-wal", "-shm")


def restore(url: sa.URL, backup: Path, kept_suffix: str) -> list[str]:
    live = Path(str(url.database)).resolve()
    if live.exists() and live.samefile(backup):
        raise InputError("It is the store itself")
    _require_closed(live)
    with TemporaryDirectory(prefix=".restore-", dir=live.parent) as folder:
        staged = Path(folder, "backup")
        restored = _checked_copy(backup, staged)
        try:
            report = Carryover(url.render_as_string()).apply(restored)
        finally:
            restored.engine.dispose()
        _require_closed(staged)
        _require_closed(live)
        kept = live.with_name(live.name + kept_suffix)
        if live.exists():
            with suppress(PermissionError):  # root may be restoring for the service's user
                os.chown(staged, live.stat().st_uid, live.stat().st_gid)
            open_private(live, "ab").close()
            report.append(f"The replaced store is kept as {kept}.")
        for ending in _FILES:
            with suppress(FileNotFoundError):
                Path(f"{live}{ending}").rename(f"{kept}{ending}")
        staged.rename(live)
    return report


def _checked_copy(backup: Path, staged: Path) -> Store:
    for ending in ("", "-wal"):  # a store that was copied by hand may have a log
        if (file := Path(f"{backup}{ending}")).exists():
            with file.open("rb") as source, open_private(Path(f"{staged}{ending}")) as copy:
                shutil.copyfileobj(source, copy)
    if checksum.is_wrong(staged):
        raise InputError("It is damaged: its content does not match its checksum")
    try:
        with closing(sqlite3.connect(staged)) as db:
            (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    except (sqlite3.DatabaseError, UnicodeError) as error:
        verdict = str(error)
    if verdict != "ok":
        raise InputError(f"It is damaged: {verdict}")
    try:
        return Store(
            url=sa.URL.create("sqlite", database=str(staged)).render_as_string(), create=False
        )
    except NoStoreError:
        raise InputError("It is not a backup of Trustcast") from None


def _require_closed(file: Path) -> None:
    """Fold the write-ahead log into the file, which SQLite allows only to a sole user."""
    if file.exists():
        try:
            with closing(sqlite3.connect(file, timeout=0)) as db:
                db.execute("PRAGMA journal_mode=DELETE")
        except sqlite3.DatabaseError as error:  # a damaged store can still be replaced
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError("The store is in use: stop every role first") from None
