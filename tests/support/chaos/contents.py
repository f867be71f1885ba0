"""How a year ended, saved one course to a file, and the differences between two endings."""

import hashlib
import pickle
import re
from collections import defaultdict
from dataclasses import fields
from datetime import UTC, datetime
from fnmatch import fnmatch
from itertools import islice
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
import sqlalchemy as sa

from jobs.simulator.plan import ZONE
from tests.support.decoded_store import all_tables, holding
from trustcast.course.options import CourseOptions
from trustcast.store.events import blocks, loading

# Every table is compared, except for what only records when, in which order or by whom.
_TABLES_LEFT_OUT = {"blocks", "offsets", "outbox", "secrets", "access_log", "access_lists"}
# The release drew these at random, for each of its two databases.
_TABLES_LEFT_OUT |= {"study_answers", "study_participants", "erased", "tokens"}
_COLUMNS_LEFT_OUT = {
    "*": "id seconds held_until *version",
    "call_lists": "basis",
    "course_tallies": "fingerprint",
    "fits": "saved_at",
    "moodle_courses": "compared_at",
    "program_contacts": "pooled notes strata",
    "programs": "digest",
    "runs": "end_offsets blocked_on",
    "snapshots": "key",
    "superseded_predictions": "revision",
    "weekly_mails": "token",
    "year_contacts": "fingerprint",
    "year_facts": "progress",
    "years": "rewritten",
}
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
_SCHOOL = "the school"


def save(store, messages, erased, folder):
    folder.mkdir()
    found = all_tables(store)
    compared = [table for name, table in found.items() if name not in _TABLES_LEFT_OUT]
    with store.read() as db:
        for course in db.scalars(sa.select(found["years"].c.course).distinct()).all():
            own = {t.name: _rows(db, t, t.c.course == course) for t in compared if "course" in t.c}
            _write(folder, course, own | _events_and_state(db, course))
        school = {table.name: _rows(db, table) for table in compared if "course" not in table.c}
        school["erased"] = db.scalar(sa.select(sa.func.count()).select_from(found["erased"]))
    school["counters"] = [row for row in school["counters"] if row["name"] == "stored"]
    school["messages"] = received(messages)
    school["tables that hold an erased learner"] = sorted(holding(store, *erased))
    _write(folder, _SCHOOL, school)


def received(messages):
    """Each message once. A repeat counts as another, unless it has the same id and text."""
    texts = {
        (m["Message-ID"], *m.recipients, m["Subject"], m.get_body(("plain",)).get_content())
        for m in messages
    }
    return sorted(re.sub(r"token=\S+", "token=", "\n".join(each[1:])) for each in texts)


def _write(folder, name, parts):
    (folder / name).write_bytes(pickle.dumps(parts))


def read(folder, name=_SCHOOL):
    return pickle.loads((folder / name).read_bytes())


def _rows(db, table, *conditions):
    left_out = f"{_COLUMNS_LEFT_OUT['*']} {_COLUMNS_LEFT_OUT.get(table.name, '')}".split()
    columns = [each for each in table.c if not any(fnmatch(each.name, x) for x in left_out)]
    rows = db.execute(sa.select(*columns).where(*conditions).order_by(*table.primary_key))
    found = [{name: _decoded(cell) for name, cell in row._asdict().items()} for row in rows]
    keys = [each.name for each in columns if each.primary_key]
    if not keys and table.name != "alerts":  # elsewhere, the order of serial numbers means nothing
        return sorted(found, key=repr)
    return sorted(found, key=lambda row: [row[key] for key in keys])


def _decoded(cell):
    """Of a moment, only the day counts."""
    if isinstance(cell, bytes) and cell.startswith(b"ARROW1"):
        return pa.ipc.open_file(cell).read_all().to_pydict()
    if isinstance(cell, str) and _MOMENT.fullmatch(cell):
        cell = datetime.fromisoformat(cell)
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=cell.tzinfo or UTC).astimezone(ZoneInfo(ZONE)).date()
    if isinstance(cell, dict):  # `feeds` is a set
        return {k: sorted(x) if k == "feeds" else _decoded(x) for k, x in cell.items()}
    return cell


def _events_and_state(db, course):
    tables = defaultdict(list)
    for block in blocks.each(db, sa.column("course") == course):
        table = blocks.active_table(block)
        tables[block.year, block.part].append(
            table.drop_columns(["arrived"] * (block.part == "records"))
        )
    years = loading.StoredYears(db, lambda _: CourseOptions())
    finals = {name.year: years[name].final() for name in years if name.course == course}
    return {
        "events": {key: _digest(pa.concat_tables(own)) for key, own in tables.items()},
        "state": {
            year: {each.name: _plain(getattr(final, each.name)) for each in fields(final)}
            for year, final in finals.items()
        },
    }


def _digest(table):
    """Of its rows in any order. A sealed year's clicks have no keys to be sorted by."""
    text = "\n".join(sorted(table.to_pandas().to_csv(index=False).splitlines()))
    return len(table), hashlib.sha256(text.encode()).hexdigest()


def _plain(value):
    return value.tolist() if isinstance(value, np.ndarray) else repr(value)


def differences(ours, theirs):
    """For each course and table that differs between two folders, the first place where it does."""
    names = [{file.name for file in folder.iterdir()} for folder in (ours, theirs)]
    yield from (f"{name}: only in one" for name in sorted(names[0] ^ names[1]))
    for name in sorted(names[0] & names[1]):
        one, other = read(ours, name), read(theirs, name)
        for part in sorted(one.keys() | other.keys()):
            yield from islice(_differing(one.get(part), other.get(part), f"{name}: {part}"), 1)


def _differing(one, other, place):
    if one == other:
        return
    if isinstance(one, dict) and isinstance(other, dict):
        for key in sorted(one.keys() | other.keys()):
            yield from _differing(
                one.get(key, "missing"), other.get(key, "missing"), f"{place}/{key}"
            )
    elif isinstance(one, list) and isinstance(other, list):
        if len(one) != len(other):
            yield f"{place}: {len(one)} items against {len(other)}"
        for index, pair in enumerate(zip(one, other, strict=False)):
            yield from _differing(*pair, f"{place}/{index}")
    elif not (isinstance(one, float) and other == pytest.approx(one, abs=1e-9, nan_ok=True)):
        yield f"{place}: {one!r:.300} against {other!r:.300}"


def is_whole(folder):
    return (folder / _SCHOOL).exists()
