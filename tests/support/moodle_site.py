"""The sample Moodle's tables in a real database, as they stood at any time."""

import io
import json
import tempfile
import zipfile
from functools import cache
from urllib.parse import urlsplit

import pandas as pd
import psycopg
import pyarrow as pa
import pyarrow.csv

from consumers.moodle.database.options import MoodleOptions

LOG = "logstore_standard_log"
COURSES = {
    "AAA-2013J": 2, "AAA-2014J": 3, "NATURAL": 4, "NATWEIGHT": 5, "NESTED": 6, "SIMPLE": 7,
    "DROPLOW": 8, "DEFAULTS": 9, "MIXED": 10, "QUIZ": 11,
}  # fmt: skip
_MYSQL_TYPES = {"character varying": "varchar", "text": "longtext", "double precision": "double"}


@cache
def _archive(shared):
    with zipfile.ZipFile(shared / "moodle" / "tables.zip") as archive:
        columns = json.loads(archive.read("tables/columns.json"))
        types = {name.removeprefix("mdl_"): own for name, own in columns.items()}
        return types, {n: _parse(archive.read(f"tables/mdl_{n}.csv"), t) for n, t in types.items()}


def _parse(data, types):
    kinds = {
        name: pa.int64() if "int" in kind else pa.float64() if "numeric" in kind else pa.string()
        for name, kind in types.items()
    }
    options = pyarrow.csv.ConvertOptions(
        column_types=kinds, null_values=[""], strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )  # fmt: skip
    parsing = pyarrow.csv.ParseOptions(newlines_in_values=True)
    table = pyarrow.csv.read_csv(io.BytesIO(data), parse_options=parsing, convert_options=options)
    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)


def sample(shared, *names):
    """The tables by their names, less the rows of all other courses if some are named."""
    tables = dict(_archive(shared)[1])
    if not names:
        return tables
    ids = [0, 1, *(COURSES[name] for name in names)]

    def keep(table, column, values):
        tables[table] = tables[table][tables[table][column].isin(values)]

    keep("course", "id", ids)
    for table in (LOG, "enrol", "groups", "grade_items", "grade_items_history", "grade_categories"):
        keep(table, "courseid", ids)
    for table in ("assign", "quiz", "course_modules"):
        keep(table, "course", ids)
    context = tables["context"]
    keep("role_assignments", "contextid", context.id[context.instanceid.isin(ids)])
    keep("user_enrolments", "enrolid", tables["enrol"].id)
    keep("groups_members", "groupid", tables["groups"].id)
    for table in ("grade_grades", "grade_grades_history"):
        keep(table, "itemid", tables["grade_items"].id)
    for table in ("assign_submission", "assign_grades"):
        keep(table, "assignment", tables["assign"].id)
    return tables


def as_they_stood(tables, time):
    """Later rows are gone, edited ones have their old values, and deleted ones are back."""
    then, log = dict(tables), tables[LOG]
    dated = {
        LOG: "timecreated", "course": "timecreated", "user": "timecreated",
        "grade_grades_history": "timemodified", "grade_items_history": "timemodified",
        "grade_items": "timecreated", "assign_submission": "timecreated",
        "assign_grades": "timecreated", "quiz_attempts": "timefinish",
    }  # fmt: skip
    for name, column in dated.items():
        then[name] = tables[name][tables[name][column] <= time]

    def events(name, rows=log):
        return rows[rows.eventname.str.endswith("\\" + name)]

    later = log[log.timecreated > time]
    for table, event, column, target in (
        ("assign_user_flags", "extension_granted", "assignment", "objectid"),
        ("assign_overrides", "group_override_created", "assignid", None),
        ("quiz_overrides", "group_override_created", "quiz", None),
    ):
        coming = events(event, later)
        coming = coming[coming.component == f"mod_{table.split('_')[0]}"]
        own = tables[table][column if target else "id"]
        then[table] = tables[table][~own.isin(coming.objectid)]

    deleted = [
        json.loads(o)["userenrolment"] for o in events("user_enrolment_deleted", later).other
    ]
    enrolments = tables["user_enrolments"]
    back = pd.DataFrame(deleted, columns=enrolments.columns).astype("Int64")
    enrolments = pd.concat([enrolments, back], ignore_index=True)
    edited = enrolments.timemodified > time
    enrolments.loc[edited, "status"] = 0
    enrolments.loc[edited, "timemodified"] = enrolments.timecreated
    then["user_enrolments"] = enrolments[enrolments.timecreated <= time]

    def standing(added, removed):
        both = pd.concat([events(added, then[LOG]), events(removed, then[LOG])]).sort_values("id")
        last = both.drop_duplicates(["contextid", "objectid", "relateduserid"], keep="last")
        return events(added, last).rename(columns={"userid": "by", "relateduserid": "userid"})

    roles = standing("role_assigned", "role_unassigned").rename(columns={"objectid": "roleid"})
    then["role_assignments"] = roles[["id", "roleid", "contextid", "userid"]]
    members = standing("group_member_added", "group_member_removed")
    then["groups_members"] = members.rename(columns={"objectid": "groupid"})[
        ["id", "groupid", "userid"]
    ]

    last = then["grade_grades_history"].drop_duplicates("oldid", keep="last")
    grades = last[last.action != 3].drop(columns="id").rename(columns={"oldid": "id"})
    then["grade_grades"] = grades[grades.columns.intersection(tables["grade_grades"].columns)]

    users = then["user"] = then["user"].copy()
    for row in events("user_deleted", later).itertuples():
        old = json.loads(row.other)
        users.loc[users.id == row.objectid, ["deleted", "idnumber", "email"]] = [
            0,
            old["idnumber"],
            old["email"],
        ]
    return then


class MoodleSite:
    """A database of its own on a `Postgres` or a `MariaDb`. In SQL, `mdl_` is the prefix."""

    def __init__(self, server, shared, tables, prefix="mdl_"):
        self.server, self.prefix, self.url = server, prefix, server.database()
        self.mysql = self.url.startswith("mysql")
        self.quote = "`" if self.mysql else '"'
        for name, types in _archive(shared)[0].items():
            columns = ", ".join(f"{self.quoted(c)} {self._type(kind)}" for c, kind in types.items())
            self._run(f"CREATE TABLE {self.quoted(prefix + name)} ({columns}, PRIMARY KEY (id))")
        self.load(tables)

    def _type(self, kind):
        for theirs, ours in _MYSQL_TYPES.items() if self.mysql else ():
            kind = kind.replace(theirs, ours)
        return kind

    def quoted(self, name):
        return self.quote + name + self.quote

    def connect(self):
        if self.mysql:
            return self.server.connect(urlsplit(self.url).path[1:])
        return psycopg.connect(self.url, autocommit=True)

    @property
    def db(self):
        if "_db" not in vars(self):
            self._db = self.connect()
        return self._db

    def close(self):
        self.db.close()

    def _run(self, sql):
        with self.db.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []

    def run(self, *statements):
        """Returns the last one's rows."""
        return [self._run(sql.replace("mdl_", self.prefix)) for sql in statements][-1]

    def load(self, tables):
        """Replace the rows of these tables."""
        for name, rows in tables.items():
            self._run(f"DELETE FROM {self.quoted(self.prefix + name)}")
            self.insert(name, rows)

    def insert(self, name, rows):
        if not len(rows := pd.DataFrame(rows)):
            return
        target, columns = self.quoted(self.prefix + name), ", ".join(map(self.quoted, rows.columns))
        data = io.BytesIO()
        options = pyarrow.csv.WriteOptions(include_header=False, null_string="NULL")
        pyarrow.csv.write_csv(pa.Table.from_pandas(rows, preserve_index=False), data, options)
        if self.mysql:
            with tempfile.NamedTemporaryFile() as file:
                file.write(data.getvalue())
                file.flush()
                self._run(
                    f"LOAD DATA LOCAL INFILE '{file.name}' INTO TABLE {target} FIELDS TERMINATED "
                    f"BY ',' OPTIONALLY ENCLOSED BY '\"' ESCAPED BY '' ({columns})"
                )
        else:
            sql = f"COPY {target} ({columns}) FROM STDIN (FORMAT csv, NULL 'NULL')"
            with self.db.cursor().copy(sql) as copy:
                copy.write(data.getvalue())

    def next_id(self, table):
        return self.run(f"SELECT COALESCE(MAX(id), 0) + 1 FROM mdl_{table}")[0][0]

    def add(self, table, **row):
        row = {"id": self.next_id(table)} | row
        self.insert(table, [row])
        return row["id"]

    def log(self, event, course, time, **row):
        """Add an event of Moodle's core, which by default is no view."""
        usual = {"crud": "u", "edulevel": 0, "anonymous": 0, "userid": 2, "origin": "web"}
        own = {"eventname": f"\\core\\event\\{event}", "courseid": course, "timecreated": time}
        return self.add(LOG, **usual | own | row)

    def view(self, course, user, time, **row):
        return self.log(
            "course_viewed", course, time, **{"crud": "r", "edulevel": 2, "userid": user} | row
        )

    def options(self, **more):
        return MoodleOptions(**{"database_url": self.url} | more)
