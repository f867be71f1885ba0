"""One read-only connection to PostgreSQL or MySQL, which gives a query's result as columns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.csv

from consumers.moodle.database.address import Address
from trustcast.errors import InputError

_CONNECT_SECONDS, _ANSWER_SECONDS = 10, 3600
_ROWS_IN_A_TEXT = 4096
_ARRAY_HEADER = 20  # bytes


class MoodleUnavailableError(OSError):
    """Moodle's database cannot be reached, or refused a query. The message holds no data."""


@dataclass(frozen=True)
class Query:
    """Each of `ints`, `floats` and `texts` gives expressions by the names of their columns.

    In `source`, `{name}` is a Moodle table. `row_id` is any id that few rows share: give it for a
    long result that holds only numbers, and the server packs it so that Python handles no row.
    """

    source: str
    ints: Mapping[str, str]
    floats: Mapping[str, str] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)
    row_id: str | None = None

    @property
    def expressions(self) -> list[str]:
        return [*self.ints.values(), *self.floats.values(), *self.texts.values()]

    @property
    def sql(self) -> str:
        return f"SELECT {', '.join(self.expressions)} FROM {self.source}"

    @property
    def schema(self) -> pa.Schema:
        kinds = ((self.ints, pa.int64()), (self.floats, pa.float64()), (self.texts, pa.string()))
        return pa.schema([(name, kind) for names, kind in kinds for name in names])


class Driver:
    quote: ClassVar[str]
    hash: ClassVar[str]  # a function from text to a whole number
    divide: ClassVar[str]  # the operator for whole numbers
    schemas: ClassVar[str]  # which rows of information_schema belong to the database
    begin: ClassVar[str]
    error: type[Exception]
    connection: Any

    def rows(self, sql: str) -> Sequence[Sequence[Any]]:
        with self.connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []

    def table(self, query: Query) -> pa.Table:
        raise NotImplementedError

    @contextmanager
    def explaining(self, address: Address) -> Iterator[None]:
        try:
            yield
        except self.error as error:
            cause = str(error.args[-1] if error.args else type(error).__name__).partition("\n")[0]
            raise MoodleUnavailableError(f"Cannot read Moodle at {address}: {cause}") from None


class Postgres(Driver):
    quote, hash, divide = '"', "hashtext", "/"
    schemas = "table_schema NOT IN ('pg_catalog', 'information_schema')"
    begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def __init__(self, address: Address) -> None:
        import psycopg

        self.error = psycopg.Error
        defaults = {"connect_timeout": _CONNECT_SECONDS, "application_name": "trustcast sync"}
        given: dict[str, Any] = defaults | {"keepalives_idle": 60} | address.parameters
        with self.explaining(address):
            self.connection = psycopg.connect(
                autocommit=True, prepare_threshold=None, dbname=address.database, **given
            )

    def table(self, query: Query) -> pa.Table:
        if not query.row_id:
            return _from_rows(self.rows(query.sql), query.schema)
        arrays = [f"array_agg(COALESCE({each}, 0)::int8)" for each in query.ints.values()]
        arrays += [
            f"array_agg(COALESCE(({each})::float8, 'NaN'))" for each in query.floats.values()
        ]
        with self.connection.cursor(binary=True) as cursor:
            cursor.execute(f"SELECT {', '.join(arrays)} FROM {query.source}")
            columns = [
                _from_array(cursor.pgresult.get_value(0, place), field.type.to_pandas_dtype())
                for place, field in enumerate(query.schema)
            ]
        return pa.table(columns, schema=query.schema)


def _from_array(data: bytes | None, kind: type[np.generic]) -> pa.Array:
    """PostgreSQL's binary array with no nulls: a header, then each value after its length."""
    element = np.dtype([("length", ">i4"), ("value", np.dtype(kind).newbyteorder(">"))])
    found = np.frombuffer(data, element, offset=_ARRAY_HEADER) if data else np.empty(0, element)
    return pa.array(found["value"].astype(kind), from_pandas=True)


class MySql(Driver):
    quote, hash, divide = "`", "crc32", "DIV"
    schemas = "table_schema = DATABASE()"
    begin = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"
    _PARAMETERS = ("host", "user", "password", "unix_socket", "ssl_ca", "ssl_cert", "ssl_key")

    def __init__(self, address: Address) -> None:
        import pymysql

        self.error = pymysql.Error
        given: dict[str, Any] = dict(address.parameters)
        port, _ = given.pop("port", "3306"), given.pop("charset", None)
        if given.keys() - self._PARAMETERS or not port.isdecimal():
            raise InputError(
                f"For MySQL, moodle.database_url takes only {', '.join(self._PARAMETERS[3:])}"
            )
        given["password"] = given.get("password", "").encode()  # the driver's own is Latin-1
        if "ssl_ca" in given:
            given |= {"ssl_verify_cert": True, "ssl_verify_identity": True}
        with self.explaining(address):
            self.connection = pymysql.connect(
                database=address.database, port=int(port), autocommit=True,
                connect_timeout=_CONNECT_SECONDS, read_timeout=_ANSWER_SECONDS, **given,
            )  # fmt: skip
            self.rows("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            self.rows(f"SET SESSION sql_mode = '', group_concat_max_len = {2**24}")

    def table(self, query: Query) -> pa.Table:
        if not query.row_id:
            return _from_rows(self.rows(query.sql), query.schema)
        line = ", ',', ".join(f"IFNULL({each}, '')" for each in query.expressions)
        texts = self.rows(
            f"SELECT GROUP_CONCAT({line} SEPARATOR '\\n'), COUNT(*) FROM {query.source} "
            f"GROUP BY {query.row_id} DIV {_ROWS_IN_A_TEXT}"
        )
        return _from_texts(texts, query)


def connect(address: Address) -> Driver:
    return Postgres(address) if address.kind == "postgresql" else MySql(address)


def _from_texts(texts: Sequence[Sequence[Any]], query: Query) -> pa.Table:
    schema = query.schema
    if not texts:
        return schema.empty_table()
    data = b"\n".join(text if isinstance(text, bytes) else text.encode() for text, _ in texts)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=schema.names),
        convert_options=pyarrow.csv.ConvertOptions(column_types=schema),
    )
    if len(table) != sum(count for _, count in texts):
        raise MoodleUnavailableError("Moodle's database cut an answer short")
    return table


def _from_rows(rows: Sequence[Sequence[Any]], schema: pa.Schema) -> pa.Table:
    if not rows:
        return schema.empty_table()
    columns = (pa.array(column) for column in zip(*rows, strict=True))
    # By way of text, since Arrow's cast of a decimal does not give the nearest float.
    return pa.table([each.cast(pa.string()) for each in columns], names=schema.names).cast(schema)
