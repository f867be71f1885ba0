"""A store of many courses, made by copying the rows of a few. It works on any release's SQLite."""

import sqlite3
from contextlib import closing
from pathlib import Path

PROGRAMS = 20
_NOT_COPIED = ("access_log", "access_lists", "import_offers")


def multiply(file: Path, courses: int) -> None:
    """Copy all but the first course, whose learners thus stay in one course, up to that many.

    A copy is named `<number>-p<program>`.
    """
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        names = [name for (name,) in db.execute("SELECT DISTINCT course FROM years ORDER BY 1")]
        copied = names[1:]
        db.execute("CREATE TEMP TABLE copies (original, copy)")
        db.executemany(
            "INSERT INTO copies VALUES (?, ?)",
            [(copied[n % len(copied)], f"{n}-p{n % PROGRAMS}") for n in range(len(names), courses)],
        )
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (table,) in tables:
            columns = [
                row[1] for row in db.execute(f"PRAGMA table_info({table})") if row[1] != "id"
            ]
            if "course" in columns and table not in _NOT_COPIED:
                quoted = [f'"{name}"' for name in columns]
                values = ["copy" if name.endswith('course"') else name for name in quoted]
                db.execute(
                    f"INSERT INTO {table} ({', '.join(quoted)}) SELECT {', '.join(values)} "
                    f"FROM copies CROSS JOIN (SELECT * FROM {table}) ON course = original"
                )
