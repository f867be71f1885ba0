"""What is read of some courses. Each query has the column `course_id`."""

from collections.abc import Collection, Mapping

from consumers.moodle.database.drivers import Query
from consumers.moodle.database.site import Site, numbers

DUE_COLUMNS = {
    "assign": "duedate",
    "quiz": "timeclose",
    "forum": "duedate",
    "lesson": "deadline",
    "scorm": "timeclose",
    "workshop": "submissionend",
}
_ITEMS = "{grade_items} i ON i.id = g.itemid"
_FLAGS = "{assign_user_flags} f JOIN {assign} a ON a.id = f.assignment"
_ACCOUNT, _PERSON = "id deleted suspended", "idnumber firstname lastname email"
_GRADE = "hidden overridden excluded timemodified"


def _of(alias: str, names: str) -> dict[str, str]:
    return {name: f"{alias}.{name}" for name in names.split()}


def _by_course(
    ids: Collection[int],
    course: str,
    source: str,
    ints: Mapping[str, str],
    floats: Mapping[str, str] | None = None,
    texts: Mapping[str, str] | None = None,
    *,
    where: str = "1 = 1",
    row_id: str | None = None,
) -> Query:
    source = f"{source} WHERE {course} IN ({numbers(ids)}) AND {where}"
    return Query(source, {"course_id": course, **ints}, floats or {}, texts or {}, row_id)


def plan(ids: Collection[int]) -> dict[str, Query]:
    """The gradebook's set-up, the people and their due dates."""
    enrolments = "{user_enrolments} n JOIN {enrol} e ON e.id = n.enrolid"
    return {
        "items": _by_course(
            ids, "i.courseid", "{grade_items} i",
            _of("i", "id categoryid iteminstance gradetype outcomeid weightoverride hidden")
            | _of("i", "timecreated"),
            _of("i", "grademax grademin gradepass aggregationcoef aggregationcoef2"),
            _of("i", "itemname itemtype itemmodule calculation"),
        ),
        "categories": _by_course(
            ids, "c.courseid", "{grade_categories} c",
            _of("c", "id parent aggregation keephigh droplow aggregateonlygraded")
            | _of("c", "aggregateoutcomes hidden"),
            texts=_of("c", "fullname"),
        ),
        "modules": _by_course(
            ids, "c.course",
            "{course_modules} c JOIN {modules} m ON m.id = c.module JOIN {grade_items} i "
            "ON i.courseid = c.course AND i.itemmodule = m.name AND i.iteminstance = c.instance",
            {"item": "i.id", "module_id": "c.id"} | _of("c", "visible completionexpected"),
            texts=_of("c", "availability"),
        ),
        **{
            name: _by_course(ids, "a.course", f"{{{name}}} a", {"id": "a.id", "due": f"a.{due}"})
            for name, due in DUE_COLUMNS.items()
        },
        "enrolments": _by_course(
            ids, "e.courseid", enrolments,
            _of("n", "id userid status timestart timeend timecreated timemodified")
            | {"disabled": "CASE WHEN e.status <> 0 THEN e.timemodified END"},
            row_id="n.id",
        ),
        "roles": _by_course(
            ids, "x.instanceid", "{role_assignments} r JOIN {context} x ON x.id = r.contextid",
            _of("r", "userid roleid"), where="x.contextlevel = 50", row_id="r.contextid",
        ),
        "groups": _by_course(ids, "g.courseid", "{groups} g", _of("g", "id"), {}, _of("g", "name")),
        "groupings": _by_course(
            ids, "g.courseid", "{groupings_groups} m JOIN {groups} g ON g.id = m.groupid",
            _of("m", "groupingid groupid"),
        ),
        "members": _by_course(
            ids, "g.courseid", "{groups_members} m JOIN {groups} g ON g.id = m.groupid",
            _of("m", "groupid userid"), row_id="m.userid",
        ),
        "extensions": _by_course(
            ids, "a.course", _FLAGS,
            {"instance": "a.id", "userid": "f.userid", "due": "f.extensionduedate"},
            where="f.extensionduedate > 0",
        ),
        "assign_overrides": _by_course(
            ids, "a.course", "{assign_overrides} o JOIN {assign} a ON a.id = o.assignid",
            {"instance": "a.id"} | _of("o", "groupid userid sortorder"), {"due": "o.duedate"},
        ),
        "quiz_overrides": _by_course(
            ids, "a.course", "{quiz_overrides} o JOIN {quiz} a ON a.id = o.quiz",
            {"instance": "a.id"} | _of("o", "groupid userid"), {"due": "o.timeclose"},
        ),
    }  # fmt: skip


def work(ids: Collection[int]) -> dict[str, Query]:
    """What learners have handed in and been given."""
    return {
        "grades": _by_course(
            ids, "i.courseid", f"{{grade_grades}} g JOIN {_ITEMS}",
            _of("g", f"itemid userid {_GRADE}"), _of("g", "finalgrade rawgrademin rawgrademax"),
            row_id="g.id",
        ),
        "stale": _by_course(
            ids, "i.courseid", "{grade_items} i", {},
            where="i.itemtype = 'course' AND i.needsupdate <> 0",
        ),
        "submissions": _by_course(
            ids, "a.course", "{assign_submission} s JOIN {assign} a ON a.id = s.assignment",
            {"instance": "a.id", "time": "s.timemodified"} | _of("s", "userid groupid"),
            where="s.status = 'submitted'", row_id="s.id",
        ),
        "attempts": _by_course(
            ids, "a.course", "{quiz_attempts} s JOIN {quiz} a ON a.id = s.quiz",
            {"instance": "a.id", "time": "s.timefinish", "userid": "s.userid"},
            where="s.state IN ('finished', 'submitted') AND s.preview = 0", row_id="s.id",
        ),
        "unreleased": _by_course(
            ids, "a.course", _FLAGS, {"instance": "a.id", "userid": "f.userid"},
            where="a.markingworkflow = 1 AND COALESCE(f.workflowstate, '') <> 'released'",
        ),
    }  # fmt: skip


def history(ids: Collection[int]) -> dict[str, Query]:
    """Earlier marks and maxima. Totals that Moodle worked out itself are left out."""
    stated = (
        "(i.itemtype NOT IN ('course', 'category') OR i.calculation IS NOT NULL "
        "OR g.overridden > 0 OR g.excluded > 0)"
    )
    return {
        "history": _by_course(
            ids, "i.courseid", f"{{grade_grades_history}} g JOIN {_ITEMS}",
            _of("g", f"id action itemid userid {_GRADE}")
            | {"unenrolled": "CASE WHEN g.source = 'userdelete' THEN 1 END"},
            _of("g", "finalgrade rawgrademax"), where=stated, row_id="g.id",
        ),
        "maxima": _by_course(
            ids, "h.courseid", "{grade_items_history} h",
            {"id": "h.id", "itemid": "h.oldid", "time": "h.timemodified"}, _of("h", "grademax"),
            row_id="h.id",
        ),
    }  # fmt: skip


def users(ids: Collection[int]) -> Query:
    source = f"{{user}} u WHERE u.id IN ({numbers(ids)})"
    return Query(source, _of("u", _ACCOUNT), texts=_of("u", _PERSON))


def fingerprints(site: Site, ids: Collection[int]) -> dict[int, tuple[int, int]]:
    """For each course, a checksum of its plan and one of its work, made by the server."""
    accounts = _by_course(
        ids, "e.courseid",
        "{user_enrolments} n JOIN {enrol} e ON e.id = n.enrolid JOIN {user} u ON u.id = n.userid",
        _of("u", _ACCOUNT), texts=_of("u", _PERSON),
    )  # fmt: skip
    sums = {number: [0, 0] for number in ids}
    for part, queries in enumerate(([*plan(ids).values(), accounts], work(ids).values())):
        each_table = [
            f"SELECT {query.ints['course_id']}, SUM({site.driver.hash}"
            f"(CONCAT_WS(',', {place}, {', '.join(query.expressions)}))) "
            f"FROM {query.source} GROUP BY 1"
            for place, query in enumerate(queries)
            if site.can_run(query)
        ]
        for number, total in site.rows(" UNION ALL ".join(each_table)) if ids else ():
            sums[number][part] += int(total)
    return {number: (first, second) for number, (first, second) in sums.items()}


def sizes(site: Site, ids: Collection[int]) -> dict[int, int]:
    """About how many grades each course can have."""
    counted = [
        dict(map(tuple, site.rows(f"SELECT {course}, COUNT(*) FROM {source} "
                                  f"WHERE {course} IN ({numbers(ids)}) GROUP BY 1")))
        for course, source in (
            ("e.courseid", "{user_enrolments} n JOIN {enrol} e ON e.id = n.enrolid"),
            ("i.courseid", "{grade_items} i"),
        )
    ]  # fmt: skip
    return {n: (counted[0].get(n, 0) + 1) * (counted[1].get(n, 0) + 1) for n in ids}
