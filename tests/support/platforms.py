"""Simulated exports of Moodle, Canvas, xAPI and Caliper, and OULAD written out as such."""

import csv
import io
import uuid
import zipfile
from datetime import UTC, datetime

import pandas as pd

LOG_HEADER = (
    "Time", "User full name", "Affected user", "Event context", "Component", "Event name",
    "Description", "Origin", "IP address",
)  # fmt: skip
SITE = "https://lms.example"
COURSE_ID = f"{SITE}/course/view.php?id=2"
TEACHER = ("Tess Tutor", 2)
_LOGGED = {
    "viewed": ("Course viewed", "The user with id '{}' viewed the course with id '2'."),
    "submitted": (
        "A submission has been submitted.",
        "The user with id '{}' has submitted the submission with id '1' for the assignment.",
    ),
    "attempted": (
        "Quiz attempt submitted",
        "The user with id '{}' has submitted the attempt with id '1' for the quiz.",
    ),
    "graded": (
        "The submission has been graded.",
        "The user with id '{}' has graded the submission '1' for the user with id '{}' for it.",
    ),
    "enrolled": (
        "User enrolled in course",
        "The user with id '{}' enrolled the user with id '{}' using the method 'manual'.",
    ),
    "unenrolled": (
        "User unenrolled from course",
        "The user with id '{}' unenrolled the user with id '{}' using the method 'manual'.",
    ),
    "suspended": (
        "User enrolment updated",
        "The user with id '{}' updated the enrolment for the user with id '{}' in the course.",
    ),
    "role": (
        "Role assigned",
        "The user with id '{0}' assigned the role with id '{role}' to the user with id '{1}'.",
    ),
    "grade_changed": (
        "User graded",
        "The user with id '{}' updated the grade with id '9' for the user with id '{}' for the "
        "grade item with id '{item}'.",
    ),
    "item_saved": (
        "Grade item created",
        "The user with id '{}' created a grade item with id '{item}' of type '{type}' and name "
        "'{name}' in the course with the id '2'.",
    ),
}


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def logged(time, who, deed="viewed", context="Course: Physics", whom=("-", None), **details):
    """A row of a Moodle log. People are pairs of a name and a user id."""
    event, description = _LOGGED[deed]
    said = description.format(who[1], whom[1], **details)
    return (time, who[0], whom[0], context, "System", event, said, "web", "192.0.2.1")


def moodle_log(rows, header=LOG_HEADER):
    return as_csv([header, *rows])


def moodle_gradebook(taken, rows, items=("Assignment: Essay (Real)", "Quiz: Final (Real)")):
    """Each row is a full name, an ID number and the cells of `items`."""
    stamp = int(datetime.fromisoformat(taken).replace(tzinfo=UTC).timestamp())
    header = ["First name", "Last name", "ID number", "Email address", *items]
    lines = [
        [*name.split(), n, f"{n}@school.example", *cells, "-", stamp] for name, n, *cells in rows
    ]
    return as_csv([[*header, "Course total (Real)", "Last downloaded from this course"], *lines])


def activity(identity, kind, title=None):
    named = {"name": {"en": title}} if title else {}
    return {
        "id": identity,
        "definition": {"type": f"http://adlnet.gov/expapi/activities/{kind}"} | named,
    }


def agent(person):
    return {"account": {"homePage": SITE, "name": person}}


def statement(person, verb="viewed", time="2026-09-10T10:00:00Z", thing=None, **more):
    course = activity(more.pop("course", COURSE_ID), "course", "Physics")
    context = {"contextActivities": {"parent": [course]}} | more.pop("context", {})
    said = {"id": str(uuid.uuid4()), "timestamp": time, "actor": agent(person)}
    verb = {"id": f"http://adlnet.gov/expapi/verbs/{verb}"}
    return said | {"verb": verb, "object": thing or course, "context": context} | more


def scored(person, raw, time="2026-09-25T10:00:00Z", work=1, title="Essay", most=20, **more):
    thing = activity(f"{SITE}/mod/assign/view.php?id={work}", "assessment", title)
    result = {"score": {"raw": raw, "min": 0, "max": most, "scaled": 2 * raw / most - 1}}
    return statement(person, "scored", time, thing, result=result, **more)


def voiding(target):
    return statement("admin", "voided", thing={"objectType": "StatementRef", "id": target["id"]})


def caliper_event(person, action="Viewed", time="2026-09-10T10:00:00.000Z", **more):
    return {
        "@context": "http://purl.imsglobal.org/ctx/caliper/v1p2",
        "id": f"urn:uuid:{uuid.uuid4()}",
        "type": "Event",
        "actor": {"id": f"{SITE}/users/{person}", "type": "Person"},
        "action": action,
        "object": {"id": f"{SITE}/pages/1", "type": "WebPage"},
        "eventTime": time,
        "group": {"id": COURSE_ID, "type": "CourseSection"},
    } | more


def envelope(*events):
    return {
        "sensor": f"{SITE}/sensor",
        "sendTime": "2026-09-10T10:00:01.000Z",
        "data": list(events),
    }


class Presentation:
    """One year of an OULAD course. A learner's clicks of a day become one, for size."""

    def __init__(self, archive, year):
        def table(name):
            with zipfile.ZipFile(archive) as opened, opened.open(f"{name}.csv") as file:
                rows = pd.read_csv(file)
            return rows[rows.code_presentation == year] if "code_presentation" in rows else rows

        self.year, self.start = year, pd.Timestamp(int(year[:4]), 10, 1)
        self.weeks = int(table("courses").module_presentation_length.iloc[0]) // 7
        self.work = table("assessments").query("assessment_type != 'Exam'")
        self.results = table("studentAssessment").merge(self.work[["id_assessment"]])
        self.people = table("studentRegistration").fillna({"date_registration": -1})
        self.clicks = table("studentVle").drop_duplicates(["id_student", "date"])

    def deeds(self, spelling):
        """Each one's time, kind, learner, assessment and score."""
        left, marked = self.people.dropna(), self.results.dropna()
        for kind, rows, days in (
            ("enrolled", self.people, self.people.date_registration),
            ("suspended", left, left.date_unregistration),
            ("viewed", self.clicks, self.clicks.date),
            ("submitted", self.results, self.results.date_submitted),
            ("graded", marked, marked.date_submitted + 14),
        ):
            noon = self.start + pd.Timedelta(hours=12)
            times = {day: (noon + pd.Timedelta(days=day)).strftime(spelling) for day in set(days)}
            columns = rows.reindex(columns=["id_student", "id_assessment", "score"])
            for day, row in zip(days, columns.itertuples(index=False), strict=True):
                yield times[day], kind, *row

    def moodle_log(self):
        def row(time, kind, learner, work, _):
            who, context = (f"Learner L{learner}", learner), f"Assignment: TMA {work}"
            if kind in ("enrolled", "suspended"):
                return logged(time, TEACHER, kind, whom=who)
            return logged(time, who) if kind == "viewed" else logged(time, who, kind, context)

        deeds = self.deeds("%d/%m/%y, %H:%M")  # with no marking, which leaves marks undated
        return moodle_log(row(*deed) for deed in deeds if deed[1] != "graded")

    def moodle_gradebook(self):
        scores = self.results.set_index(["id_student", "id_assessment"]).score.dropna().to_dict()
        items = [f"Assignment: TMA {work} (Real)" for work in self.work.id_assessment]
        rows = [
            (f"Learner L{who}", who, "Yes" * (left == left),
             *(scores.get((who, work), "-") for work in self.work.id_assessment))
            for who, left in self.people.set_index("id_student").date_unregistration.items()
        ]  # fmt: skip
        return moodle_gradebook(f"{self.start.year + 1}-09-01", rows, ["Suspended", *items])

    def statements(self):
        course = {"course": f"{SITE}/course/{self.year}"}
        for time, kind, learner, work, score in self.deeds("%Y-%m-%dT%H:%M:%SZ"):
            who, title = str(learner), f"TMA {work}"
            if kind == "graded":
                marker = {"instructor": agent("tutor")}
                yield scored(who, score, time, work, title, 100, context=marker, **course)
            elif kind == "submitted":
                thing = activity(f"{SITE}/mod/assign/view.php?id={work}", "assessment", title)
                yield statement(who, kind, time, thing, **course)
            else:
                yield statement(who, kind, time, **course)
