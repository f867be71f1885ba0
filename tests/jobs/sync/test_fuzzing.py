"""Whatever one course's rows hold, it is read or refused in words, and no other course suffers."""

import re
import warnings

import pandas as pd

from consumers.moodle.database import columns
from tests.support.fuzzing import AWKWARD, for_each_seed
from tests.support.moodle_site import LOG, sample
from tests.support.syncing import START, differences

FORMULAS = ["=", "=##gi1##+##gi999999##", "=sum([[a]];", "=1/0", "=" + "(" * 900]
DOCUMENTS = [
    "null", "[]", '{"op":"&","c":[{"type":"group","id":"x"}]}', '{"c":' * 500, '{"itemid":1.2.3}',
    '{"itemid":' + "9" * 30 + ',"finalgrade":"-."}', '{"idnumber":"\\x","email":"\\ud800"}',
    '{"op":"|","c":[{"type":"grouping"},{"op":"!&","c":[]}]}', 'a:1:{s:6:"itemid";i:-1;}',
]  # fmt: skip
TEXTS = [word for word in AWKWARD if "\0" not in word]
WHOLE = [0, 1, -1, 2, 3, 13, 99, START, 2**31, 10**10 - 1, -(10**9)]
DECIMAL = [0, 1, -1, 0.00001, 0.5, 99999, -99999]
# Moodle declares the other columns NOT NULL.
NULLABLE = (
    "finalgrade", "itemname", "itemmodule", "iteminstance", "calculation", "categoryid", "parent",
    "outcomeid", "other", "availability", "relateduserid", "realuserid", "objectid", "origin",
    "workflowstate", "source",
)  # fmt: skip
KEPT = ("course_categories", "context", "modules", "role")  # they serve every course


def altered(rng, tables, shared_rows, types):
    """Some tables, with cells changed and rows deleted or doubled in what only they hold."""
    read = columns.REQUIRED | columns.OPTIONAL
    own = {
        name: rows.index[~rows.id.isin(shared_rows[name].id)]
        for name, rows in tables.items()
        if name in read and name not in KEPT
    }
    names = [name for name in own if len(own[name])]
    changed = {}
    for name in rng.choices([*names, *["grade_items", "grade_categories"] * 3], k=10):
        rows = changed.setdefault(name, tables[name].copy())
        some = rng.sample(list(own[name]), rng.choice([1, -(-len(own[name]) // 3)]))
        some, action = rows.index.intersection(some), rng.random()
        if action < 0.1:
            changed[name] = rows.drop(some)
        elif action < 0.2:
            twins = rows.loc[some].assign(id=lambda each, rows=rows: each.id + rows.id.max())
            changed[name] = pd.concat([rows, twins.set_axis(some + rows.index.max() + 1)])
        elif (column := rng.choice(read[name].split())) not in ("id", "course", "courseid"):
            others = tables[name].loc[own[name], column].dropna().tolist()
            rows.loc[some, column] = value(rng, column, types[name, column], others)
    return changed


def value(rng, column, kind, others):
    name, length = kind
    if column in NULLABLE and rng.random() < 0.25:
        return None
    if others and rng.random() < 0.3:
        return rng.choice(others)
    if name in ("numeric", "smallint"):
        return rng.choice(DECIMAL if name == "numeric" else WHOLE[:7])
    if "int" in name:
        return rng.choice(WHOLE)
    special = {"calculation": FORMULAS, "availability": DOCUMENTS, "other": DOCUMENTS}
    return rng.choice(special.get(column, TEXTS))[:length]


def thinned(tables):
    log = tables[LOG]
    learners = tables["user"].id.isin(tables["user_enrolments"].userid)
    return tables | {
        LOG: log[(log.crud != "r") | (log.id % 50 == 0)],
        "user": tables["user"][learners],
    }


def test_no_rows_crash_a_sync_or_change_another_course(moodle, follow, shared):
    bystander = thinned(sample(shared, "DROPLOW"))
    site = moodle(tables=bystander)
    follower = follow(site)
    follower.sync()
    expected = follower.contents()
    described = "table_name, column_name, data_type, character_maximum_length"
    types = {
        (table.removeprefix("mdl_"), column): kind
        for table, column, *kind in site.run(f"SELECT {described} FROM information_schema.columns")
    }

    def check(rng):
        tables = thinned(sample(shared, "DROPLOW", rng.choice(["NESTED", "MIXED", "QUIZ"])))
        site.load(tables | altered(rng, tables, bystander, types))
        follower = follow(site)
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            result = follower.sync()
            for course in result.courses.values():
                assert not re.search(r"\.py:\d", course.state.problem or ""), course.state.problem
                if course.name and not course.state.left_out:
                    year = follower.year(*course.name)
                    assert len(year.final().average) >= len(year.as_of_week(5).average)
            follower.summarise()
        first = follower.contents()
        assert not differences({key: first[key] for key in expected}, expected)
        follower.sync()
        assert not differences(follower.contents(), first)

    for_each_seed(check, 0.1)
