"""The university's streamed courses, as events."""

from datetime import timedelta

from jobs.simulator.plan import SCALE, ZONE

_ANNOUNCED_DAY = -30


def announcement(year):
    """The course, its assessments and its learners."""
    plan = year.plan
    yield course(year, _ANNOUNCED_DAY, plan.calendar.breaks)
    for name, weight, due in zip(plan.assessments, plan.weight, plan.due_day, strict=True):
        details = {"assessment": name, "weight": float(weight), "due_day": int(due)}
        yield _event(year, "assessment", name, _ANNOUNCED_DAY, **details)
    for index in year.learners.numbers.tolist():
        learner = year.learner(index)
        details = {"name": f"Simulated {learner}", "email": f"{learner}@school.example"}
        yield _event(year, "enrolment", index, -1, learner=learner, **details)


def course(year, day, breaks):
    calendar = year.plan.calendar
    details = {"start": calendar.start, "weeks": calendar.weeks, "timezone": ZONE, "scale": SCALE}
    return _event(year, "course", day, day, breaks=breaks, **details)


def holiday(year, week):
    """The news, two days after it, that a week was a holiday."""
    calendar = year.plan.calendar
    first = calendar.start + timedelta(weeks=week - 1)
    return course(year, 7 * week + 2, sorted({*calendar.breaks, (first, first + timedelta(6))}))


def events(year, happenings):
    for kind, day, index, assessment, value, is_correction in happenings:
        details = {"learner": year.learner(index)}
        if kind in ("submission", "mark"):
            details["assessment"] = year.plan.assessments[assessment]
        if kind == "mark":
            details |= {"score": float(value), "out_of": SCALE}
        if kind == "activity":
            details["count"] = int(value)
        serial = f"{index}-{assessment}-{int(day)}{'-corrected' * is_correction}"
        yield _event(year, kind, serial, day, **details)


def _event(year, kind, serial, day, **details):
    heading = {"id": f"{kind}-{serial}", "type": kind, "time": year.instant(day).isoformat()}
    return heading | year.plan.name._asdict() | details
