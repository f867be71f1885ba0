"""An open Moodle database: its tables under their prefix, and its configuration."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consumers.moodle.database import address, columns, drivers
from consumers.moodle.database.drivers import Query
from consumers.moodle.database.options import MoodleOptions, is_zone
from trustcast.errors import InputError

_LANDMARK = "grade_grades"
_ADVICE = "As Moodle's own user, `trustcast sync --grants` prints the grants."


def address_of(options: MoodleOptions) -> address.Address:
    if options.database_url is None:
        raise InputError(
            "Set moodle.database_url (TRUSTCAST_MOODLE__DATABASE_URL) to Moodle's database, "
            "such as postgresql://USER:PASSWORD@HOST/moodle"
        )
    return address.parse(options.database_url.get_secret_value())


class Site:
    """Use it in a `with` block. Every query runs in a read-only transaction."""

    def __init__(self, options: MoodleOptions) -> None:
        self.options, self.address = options, address_of(options)
        self.driver = drivers.connect(self.address)
        self._in_snapshot = False

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(self.driver.error):
            self.driver.connection.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """The queries within see one moment of the database."""
        if self._in_snapshot:
            yield
            return
        with self.driver.explaining(self.address):
            self.driver.rows(self.driver.begin)
            self._in_snapshot = True
            try:
                yield
            finally:
                self._in_snapshot = False
                with suppress(self.driver.error):
                    self.driver.rows("ROLLBACK")

    def rows(self, sql: str) -> Sequence[Sequence[Any]]:
        with self.snapshot():
            return self.driver.rows(self._with_tables(sql))

    def table(self, query: Query) -> pa.Table:
        """A null is read as 0 among whole numbers, and as empty among texts."""
        with self.snapshot():
            table = self.driver.table(replace(query, source=self._with_tables(query.source)))
        fills = dict.fromkeys(query.ints, 0) | dict.fromkeys(query.texts, "")
        named = zip(table.column_names, table.columns, strict=True)
        return pa.table({n: pc.fill_null(c, fills[n]) if n in fills else c for n, c in named})

    def frame(self, query: Query) -> pd.DataFrame:
        """Empty if the site lacks one of the query's tables."""
        table = self.table(query) if self.can_run(query) else query.schema.empty_table()
        frame: pd.DataFrame = table.to_pandas()
        return frame

    def can_run(self, query: Query) -> bool:
        return all(map(self.has, re.findall(r"\{(\w+)\}", query.source)))

    def has(self, table: str) -> bool:
        return self.prefix + table in self._visible[self.schema]

    def check_access(self) -> None:
        visible = self._visible[self.schema]
        needed = columns.REQUIRED | {t: c for t, c in columns.OPTIONAL.items() if self.has(t)}
        for table, names in needed.items():
            if lacking := set(names.split()) - visible.get(self.prefix + table, set()):
                raise InputError(
                    f"Moodle's table {self.prefix}{table} is missing, or this role may not read "
                    f"its {', '.join(sorted(lacking))}. {_ADVICE}"
                )

    @property
    def schema(self) -> str:
        return self._location[0]

    @property
    def prefix(self) -> str:
        return self._location[1]

    def quoted(self, table: str) -> str:
        quote = self.driver.quote
        return ".".join(quote + n.replace(quote, 2 * quote) + quote for n in (self.schema, table))

    @cached_property
    def config(self) -> dict[str, str]:
        for table in (self.prefix + "config", columns.CONFIG_VIEW):
            if {"name", "value"} <= self._visible[self.schema].get(table, set()):
                wanted = f"name IN ({words(columns.CONFIG_NAMES)})"
                found = self.rows(f"SELECT name, value FROM {self.quoted(table)} WHERE {wanted}")
                return {name: value or "" for name, value in found}
        return {}

    @cached_property
    def timezone(self) -> str | None:
        """None where Moodle leaves it to its server."""
        stated = self.config.get("timezone", "")
        return self.options.timezone or (stated if is_zone(stated) else None)

    @cached_property
    def roles(self) -> dict[int, str]:
        """Each role's archetype. One that the gradebook lists counts as `student`."""
        graded = self.config.get("gradebookroles", "").split(",")
        return {
            number: "student" if str(number) in graded and "teacher" not in kind else kind
            for number, kind in self.rows("SELECT id, COALESCE(archetype, '') FROM {role}")
        }

    @property
    def learner_roles(self) -> list[int]:
        return sorted(number for number, kind in self.roles.items() if kind == "student")

    def _with_tables(self, sql: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda name: self.quoted(self.prefix + name[1]), sql)

    @cached_property
    def _visible(self) -> dict[str, dict[str, set[str]]]:
        """By schema and table, the columns that the role may read."""
        found: dict[str, dict[str, set[str]]] = defaultdict(dict)
        names = [*columns.REQUIRED, *columns.OPTIONAL, "config"]
        alike = " OR ".join(f"table_name LIKE '%{name}'" for name in names)
        for schema, table, column in self.rows(
            "SELECT table_schema, table_name, column_name FROM information_schema.columns "
            f"WHERE {self.driver.schemas} AND ({alike})"
        ):
            found[schema].setdefault(table, set()).add(column.lower())
        return found

    @cached_property
    def _location(self) -> tuple[str, str]:
        found = [
            (schema, table.removesuffix(_LANDMARK))
            for schema, tables in sorted(self._visible.items())
            for table in sorted(tables)
            if table.endswith(_LANDMARK)
        ]
        fitting = [each for each in found if self.options.prefix in (None, each[1])]
        if len(fitting) > 1 and self.address.kind == "postgresql":
            current = self.driver.rows("SELECT current_schema()")[0][0]
            fitting = [each for each in fitting if each[0] == current] or fitting
        if len(fitting) == 1:
            return fitting[0]
        if not found:
            raise InputError(
                f"{self.address} has no Moodle tables that this role may read. {_ADVICE}"
            )
        prefixes = ", ".join(repr(prefix) for _, prefix in found)
        raise InputError(f"Set moodle.prefix: {self.address} has Moodle tables under {prefixes}")


def numbers(values: Iterable[int]) -> str:
    """For `IN (...)`."""
    return ", ".join(str(int(each)) for each in values) or "NULL"


def words(values: Iterable[str]) -> str:
    """For `IN (...)`. Only for constants of this program, which hold no quote or backslash."""
    return ", ".join(f"'{each}'" for each in values)
