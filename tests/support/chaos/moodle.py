"""The university's Moodle: the columns that a sync reads, filled as the year goes on."""

from collections import defaultdict
from itertools import count

import psycopg

from consumers.moodle.database.columns import LOG, OPTIONAL, REQUIRED
from jobs.simulator.plan import SCALE, ZONE

_TEXTS = (
    "archetype availability calculation crud email eventname firstname fullname idnumber "
    "itemmodule itemname itemtype lastname name origin other path shortname source state value "
    "workflowstate"
)
_DECIMALS = (
    "aggregationcoef aggregationcoef2 finalgrade grademax grademin gradepass rawgrademax "
    "rawgrademin"
)
_INDEXES = {
    "context": "instanceid", "enrol": "courseid", "user_enrolments": "enrolid",
    "role_assignments": "contextid", "grade_items": "courseid", "grade_grades": "itemid",
    "grade_grades_history": "itemid", "assign_submission": "assignment", LOG: "courseid",
}  # fmt: skip
_TEACHER, _STUDENT = 3, 5
_COURSE_CONTEXT = 50
_WEIGHTED_MEAN = 10
_MOST_VIEWS = 3  # rows of the log for a learner and day
_STRIDE = 10_000  # between the ids of one course's rows and the next's


class Moodle:
    def __init__(self, server):
        self.url = server.database()
        self._ids = defaultdict(lambda: count(1))  # a sequence would skip some after a crash
        with psycopg.connect(self.url) as db:
            for table, names in (REQUIRED | OPTIONAL | {"config": "name value"}).items():
                columns = [f"{x} {_type(table, x)}" for x in names.split() if x != "id"]
                db.execute(
                    f"CREATE TABLE mdl_{table} (id bigint PRIMARY KEY, {', '.join(columns)})"
                )
            for table, column in _INDEXES.items():
                db.execute(f"CREATE INDEX ON mdl_{table} ({column})")
            db.execute("INSERT INTO mdl_config VALUES (1, 'timezone', %s)", [ZONE])
            db.execute("INSERT INTO mdl_modules VALUES (1, 'assign')")
            roles = [(_TEACHER, "editingteacher"), (_STUDENT, "student")]
            db.cursor().executemany("INSERT INTO mdl_role VALUES (%s, %s)", roles)

    def announce(self, years):
        self._write(_announcement(year) for year in years)

    def record(self, heard):
        self._write((_rows(year, happenings) for year, happenings in heard))

    def _write(self, courses):
        """In one transaction. A row that has an id replaces any other with that id."""
        with psycopg.connect(self.url) as db:
            for rows in courses:
                tables = defaultdict(list)
                for table, row in rows:
                    tables[table, tuple(row)].append(tuple(row.values()))
                for (table, columns), values in tables.items():
                    self._insert(db, table, columns, values)
            db.execute("ANALYZE " + ", ".join(f"mdl_{table}" for table in _INDEXES))

    def _insert(self, db, table, columns, rows):
        if "id" in columns:
            db.execute(f"DELETE FROM mdl_{table} WHERE id = ANY(%s)", [[row[0] for row in rows]])
        else:
            columns, rows = ("id", *columns), [(next(self._ids[table]), *row) for row in rows]
        with db.cursor().copy(f"COPY mdl_{table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def _type(table, column):
    if column in _TEXTS.split() or (table, column) == ("assign_submission", "status"):
        return "text"
    if column in _DECIMALS.split():
        return "numeric DEFAULT 0"
    return "bigint" if column in ("parent", "outcomeid", "categoryid") else "bigint DEFAULT 0"


def _course(year):
    return 2 + 3 * year.course + year.ago


def _item(year, assessment):
    return 100 * _course(year) + assessment + 1


def _user(year, index):
    return (3 * year.faculty + year.ago + 1) * _STRIDE + index + 1


def _time(year, day):
    return int(year.instant(day).timestamp())


def _announcement(year):
    plan, course, made = year.plan, _course(year), _time(year, -30)
    dates = {"startdate": _time(year, 0), "enddate": _time(year, 7 * plan.calendar.weeks - 0.01)}
    name = "-".join(plan.name)
    yield "course", {"id": course, "category": 1, "shortname": name, "showgrades": 1, **dates}
    yield "context", {"id": course, "contextlevel": _COURSE_CONTEXT, "instanceid": course}
    yield "enrol", {"id": course, "courseid": course}
    category = {"courseid": course, "fullname": "?", "aggregation": _WEIGHTED_MEAN}
    yield "grade_categories", {"id": course, **category}
    item = {"courseid": course, "gradetype": 1, "timecreated": made}
    total = {"itemtype": "course", "iteminstance": course, "grademax": 100}
    yield "grade_items", {"id": _item(year, -1), **item, **total}
    for index, title in enumerate(plan.assessments):
        number, due = _item(year, index), _time(year, plan.due_day[index] + 0.99)
        work = {
            "itemtype": "mod",
            "itemmodule": "assign",
            "iteminstance": number,
            "itemname": title,
        }
        weight = {"categoryid": course, "grademax": SCALE, "aggregationcoef": plan.weight[index]}
        yield "grade_items", {"id": number, **item, **work, **weight}
        yield "assign", {"id": number, "course": course, "duedate": due}
        module = {"course": course, "module": 1, "instance": number, "visible": 1}
        yield "course_modules", {"id": number, **module}
    teacher = (year.faculty + 1, f"teacher-{year.faculty}", _TEACHER)
    learners = [(_user(year, i), year.learner(i), _STUDENT) for i in year.learners.numbers.tolist()]
    for user, name, role in [*learners, teacher]:
        person = {"firstname": "Simulated", "lastname": name, "email": f"{name}@school.example"}
        yield "user", {"id": user, "idnumber": name, **person}
        yield "role_assignments", {"roleid": role, "contextid": course, "userid": user}
        yield _enrolment(year, user, 0, _time(year, -1))


def _enrolment(year, user, status, time):
    course, made = _course(year), _time(year, -1)
    row = {"id": course * 10**9 + user, "enrolid": course, "userid": user, "status": status}
    return "user_enrolments", row | {"timestart": made, "timecreated": made, "timemodified": time}


def _rows(year, happenings):
    for kind, day, index, assessment, value, _ in happenings:
        user, item, time = _user(year, index), _item(year, assessment), _time(year, day)
        own = {"id": item * _STRIDE + index, "userid": user, "timemodified": time}
        if kind == "activity":
            view = _logged(year, "core\\event\\course_viewed", "r", user, time)
            yield from [view] * min(int(value), _MOST_VIEWS)
        elif kind == "submission":
            yield "assign_submission", own | {"assignment": item, "status": "submitted"}
            yield _logged(year, "mod_assign\\event\\assessable_submitted", "u", user, time, item)
        elif kind == "mark":
            grade = own | {"itemid": item, "finalgrade": value, "rawgrademax": SCALE}
            yield "grade_grades", grade
            change = {name: cell for name, cell in grade.items() if name != "id"}
            yield "grade_grades_history", change | {"action": 2, "source": "mod/assign"}
        else:
            yield (suspended := _enrolment(year, user, 1, time))
            event = "core\\event\\user_enrolment_updated"
            yield _logged(year, event, "u", user, time, suspended[1]["id"])


def _logged(year, event, crud, user, time, target=0):
    row = {"eventname": f"\\{event}", "crud": crud, "edulevel": 2, "origin": "web"}
    row |= {"courseid": _course(year), "userid": user, "timecreated": time}
    return LOG, row | {"objectid": target, "contextinstanceid": target}
