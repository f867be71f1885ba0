"""Opening a store, bringing it up to date, and its transactions."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from trustcast.errors import InputError, StoreUnavailableError

Connection = sa.Connection  # code outside the store only passes it on
MIGRATIONS = Path(__file__).with_name("migrations")
_WAIT_SECONDS = 60
_LOCKS = {"migrate": 0x7C01, "import": 0x7C02}


class Store:
    """A database with Trustcast's tables, made or migrated on opening. It can be pickled."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.engine = _engine(url)
        try:
            self._migrate()
        except (sa.exc.DatabaseError, StoreUnavailableError) as error:
            cause = getattr(error, "orig", error)
            raise InputError(f"Cannot open the store {self.engine.url}: {cause}") from None

    def __reduce__(self) -> tuple[type["Store"], tuple[str]]:
        return Store, (self.url,)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A transaction that sees one moment of the store throughout."""
        with _unavailable_on_failure(), self.engine.connect() as db:
            if db.dialect.name == "sqlite":
                db.exec_driver_sql("BEGIN")
            else:
                db.execution_options(isolation_level="REPEATABLE READ")
            yield db

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is committed whole, or not at all."""
        with _unavailable_on_failure(), self.engine.begin() as db:
            if db.dialect.name == "sqlite":
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    def _migrate(self) -> None:
        known = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
        with self.read() as db:
            started = sa.inspect(db).has_table("alembic_version")
            found = (
                db.scalar(sa.text("SELECT version_num FROM alembic_version")) if started else None
            )
        if found and found not in known:
            raise InputError(f"The store {self.engine.url} was written by a later Trustcast")
        if found != known[-1]:
            from alembic import command, config

            with self.write() as db:
                lock(db, "migrate")
                settings = config.Config(attributes={"connection": db})
                settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                command.upgrade(settings, "head")


@contextmanager
def _unavailable_on_failure() -> Iterator[None]:
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.TimeoutError) as error:
        cause = str(getattr(error, "orig", "no connection is free")).splitlines()[0]
        raise StoreUnavailableError(f"the store failed, and nothing was changed: {cause}") from None


def lock(db: sa.Connection, name: str, *, shared: bool = False) -> None:
    """Hold a named lock until a write ends. SQLite has one writer at a time in any case."""
    if db.dialect.name == "postgresql":
        take = sa.func.pg_advisory_xact_lock_shared if shared else sa.func.pg_advisory_xact_lock
        db.execute(sa.select(take(_LOCKS[name])))


def upsert(db: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that takes `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if db.dialect.name == "sqlite" else postgresql.insert(table)


def _engine(address: str) -> sa.Engine:
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.make_url("unknown://")
    shared: dict[str, Any] = {
        "hide_parameters": True,  # errors are logged, and must not show learners' data
        "json_serializer": lambda value: msgspec.json.encode(value).decode(),
        "json_deserializer": msgspec.json.decode,
        "max_overflow": 45,
    }
    if url.get_backend_name() in ("postgresql", "postgres"):
        url = url.set(drivername="postgresql+psycopg")
        waits = {"connect_timeout": 10}
        return sa.create_engine(url, pool_pre_ping=True, connect_args=waits, **shared)
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("database_url must be sqlite:///FILE or postgresql://USER@HOST/DATABASE")
    if not Path(str(url.database)).exists():  # only its owner may read learners' data
        os.close(os.open(str(url.database), os.O_CREAT | os.O_WRONLY, 0o600))
    engine = sa.create_engine(
        url, connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None}, **shared
    )
    sa.event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: Any, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
