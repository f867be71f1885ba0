"""Opening a store, bringing it up to date, and its transactions."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from trustcast.errors import InputError, StoreUnavailableError
from trustcast.private_files import open_private
from trustcast.store import address

Connection = sa.Connection  # code outside the store only passes it on
APPLICATION_NAME = "trustcast"  # how PostgreSQL lists our connections
MIGRATIONS = Path(__file__).with_name("migrations")
UNFINISHED_RESTORE = "unfinished_restore"  # a table that exists only then
YEARS_IN_A_WRITE = 50  # for work on many years: other writers wait meanwhile
_WAIT_SECONDS = 60
_LOCKS = {
    "migrate": 0x7C01,
    "erasure": 0x7C02,
    "programs": 0x7C10,
    "access log": 0x7C20,
    "access lists": 0x7C21,
    "calls": 0x7C30,
    "sync": 0x7C40,
    "teachers": 0x7C41,
}


class Store:
    """A database with Trustcast's tables. It can be pickled, and prints with no password."""

    def __init__(
        self, url: str, *, create: bool = True, migrate: bool = True, restoring: bool = False
    ) -> None:
        """Without `create`, a missing store is an error. Without `migrate`, it is not changed."""
        self.url, self._opening = url, uuid4()
        self.engine = _engine(address.parse(url), create)
        self._side_file = Path(f"{self.engine.url.database}-inbox").absolute()
        try:
            if not restoring:
                self._require_whole()
            version = self.version()
            self.is_new = version is None
            if self.is_new and not create:
                raise NoStoreError(str(self))
            if migrate:
                self._migrate(version)
        except BaseException as error:
            self.engine.dispose()
            if isinstance(error, sa.exc.DatabaseError | StoreUnavailableError):
                cause = getattr(error, "orig", error)
                raise InputError(f"Cannot open the store {self}: {cause}") from None
            raise

    def __reduce__(self) -> tuple[Callable[[str, UUID], "Store"], tuple[str, UUID]]:
        return _reopened, (self.url, self._opening)

    def __str__(self) -> str:
        return address.shown(self.engine.url)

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
    def write(self, *, wait: bool = True) -> Iterator[sa.Connection]:
        """A transaction that is committed whole, or not at all.

        Without `wait`, it fails at once while SQLite has another writer.
        """
        with _unavailable_on_failure(), self.engine.begin() as db:
            if db.dialect.name == "sqlite":
                _begin_write(db, wait)
            yield db

    @contextmanager
    def side_write(self, table: sa.Table) -> Iterator[sa.Connection]:
        """A write to one table that no `write` holds up. SQLite keeps it in a second file."""
        with _unavailable_on_failure(), self.side_engine.begin() as db:
            if db.dialect.name == "sqlite":
                _begin_write(db, wait=True)
                db.execute(sa.schema.CreateTable(table, if_not_exists=True))
            yield db

    def has_side(self) -> bool:
        return self.engine.dialect.name != "sqlite" or self._side_file.exists()

    @cached_property
    def side_engine(self) -> sa.Engine:
        if self.engine.dialect.name != "sqlite":
            return self.engine
        is_new = not self.has_side()
        side = _engine(self.engine.url.set(database=str(self._side_file)), create=True)
        if is_new:
            owner = Path(str(self.engine.url.database)).stat()
            with suppress(PermissionError):  # root may be running a command for the service's user
                os.chown(self._side_file, owner.st_uid, owner.st_gid)
        sa.event.listen(self.engine, "engine_disposed", lambda _: side.dispose())
        return side

    def is_current(self) -> bool:
        return self.version() == versions()[-1]

    def version(self) -> str | None:
        with self.read() as db:
            if not sa.inspect(db).has_table("alembic_version"):
                return None
            version: str | None = db.scalar(sa.text("SELECT version_num FROM alembic_version"))
            return version

    def _require_whole(self) -> None:
        """Half restored, it may hold learners who were erased and tokens that were revoked."""
        with self.read() as db:
            if sa.inspect(db).has_table(UNFINISHED_RESTORE):
                raise InputError(
                    f"The store {self} is being restored. If that was cut short, "
                    "run `trustcast restore` again."
                )

    def _migrate(self, version: str | None) -> None:
        if version and version not in versions():
            raise InputError(f"The store {self} was written by a later Trustcast")
        if version != versions()[-1]:
            from alembic import command, config

            with self.write() as db:
                lock(db, "migrate")
                settings = config.Config(attributes={"connection": db})
                settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                command.upgrade(settings, "head")


@lru_cache(maxsize=1)
def _reopened(url: str, opening: UUID) -> Store:
    """A worker's tasks share connections and compiled statements until their sender reopens the
    store, which may have been restored meanwhile.
    """
    return Store(url, create=False)


class NoStoreError(InputError):
    def __str__(self) -> str:
        return (
            f"There is no store at {self.args[0]}. Check the working folder and the setting "
            "database_url, or start one with `trustcast import FILE` or `trustcast migrate`."
        )


def versions() -> list[str]:
    """The schema's versions, oldest first."""
    return sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


@contextmanager
def _unavailable_on_failure() -> Iterator[None]:
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.TimeoutError) as error:
        cause = str(getattr(error, "orig", "no connection is free")).splitlines()[0]
        raise StoreUnavailableError(f"the store failed, and nothing was changed: {cause}") from None


def _begin_write(db: sa.Connection, wait: bool) -> None:
    if wait:
        db.exec_driver_sql("BEGIN IMMEDIATE")
        return
    db.exec_driver_sql("PRAGMA busy_timeout = 0")
    try:
        db.exec_driver_sql("BEGIN IMMEDIATE")
    finally:
        db.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")


def lock(db: sa.Connection, name: str, *, shared: bool = False) -> None:
    """Hold a named lock until a write ends. SQLite has one writer at a time in any case."""
    if db.dialect.name == "postgresql":
        take = sa.func.pg_advisory_xact_lock_shared if shared else sa.func.pg_advisory_xact_lock
        db.execute(sa.select(take(_LOCKS[name])))


def upsert(db: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that takes `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return upsert_in(db.dialect.name, table)


def upsert_in(dialect: str, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


def put(db: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows that name the same columns, or set those columns where a row is there already."""
    if rows:
        db.execute(_put_statement(db.dialect.name, table, tuple(rows[0])), rows)


def put_new(db: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert those of the rows that are not there already."""
    if rows:
        db.execute(_put_statement(db.dialect.name, table, ()), rows)


@cache
def _put_statement(dialect: str, table: sa.Table, columns: tuple[str, ...]) -> sa.Insert:
    insert = upsert_in(dialect, table)
    if not columns:
        return insert.on_conflict_do_nothing()
    new = {name: insert.excluded[name] for name in columns if not table.c[name].primary_key}
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=new)


def _engine(url: sa.URL, create: bool) -> sa.Engine:
    shared: dict[str, Any] = {
        "hide_parameters": True,  # errors are logged, and must not show learners' data
        "json_serializer": lambda value: msgspec.json.encode(value).decode(),
        "json_deserializer": msgspec.json.decode,
        "max_overflow": 45,
    }
    if url.get_backend_name() == "postgresql":
        connecting = {"connect_timeout": 10, "application_name": APPLICATION_NAME}
        return sa.create_engine(url, pool_pre_ping=True, connect_args=connecting, **shared)
    if not (file := Path(str(url.database))).exists():
        if not create:
            raise NoStoreError(file.absolute())
        open_private(file, "ab").close()
    engine = sa.create_engine(
        url, connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None}, **shared
    )
    sa.event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: Any, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
