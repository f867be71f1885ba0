"""Small events for one course, whose day 0 is Monday 7 September 2026."""

from datetime import UTC, datetime, timedelta
from itertools import count

from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.events.check import check_each
from trustcast.state.in_memory import InMemoryYears
from trustcast.store.events import loading

NAME = YearId("physics", "2026")
START = datetime(2026, 9, 7, tzinfo=UTC)
_numbers = count()


def at(day):
    return START + timedelta(days=day)


def event(kind, day=-1, /, **fields):
    common = {"id": f"e{next(_numbers):06}", "type": kind, **NAME._asdict()}
    return common | {"time": at(day).isoformat()} | fields


def plan(**course):
    """Ten weeks, two tests of equal weight, and the learners ada and bob."""
    return [
        event("course", **{"start": "2026-09-07", "weeks": 10} | course),
        event("assessment", assessment="t1", weight=1, due_day=20),
        event("assessment", assessment="t2", weight=1, due_day=60),
        event("enrolment", learner="ada"),
        event("enrolment", learner="bob"),
    ]


def mark(day, score, learner="ada", assessment="t1", **fields):
    work = {"learner": learner, "assessment": assessment}
    return event("mark", day, score=score, out_of=20, **work, **fields)


def click(day, learner="ada", **fields):
    return event("activity", day, learner=learner, **fields)


def prediction(day, learner="ada", success=0.7, **fields):
    stated = {"success": success, "medium_risk": 0, "high_risk": 1 - success}
    usual = {"learner": learner, "model": "theirs", "probabilities": stated}
    return event("prediction", day, **usual | fields)


def sent(year, week, model="theirs"):
    """Each learner's probability of success in a week."""
    return {
        learner: row[each.classes.index("success")]
        for each in year.outside.of_week(model, week) or ()
        for learner, row in zip(each.learners, each.probabilities, strict=True)
    }


def batch_of(events):
    batch = check_each(events)
    assert batch.refused == []
    return batch


def year_of(events):
    return InMemoryYears([batch_of(events)])[NAME]


def stored_year(store, name=NAME):
    with store.read() as db:
        return loading.load(db, name, CourseOptions())


def clicks_in(store):
    return stored_year(store).final().activity.sum()
