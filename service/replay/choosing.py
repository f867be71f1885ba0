"""Which years to replay, from what the user named and what there is."""

from collections.abc import Iterable, Mapping, Sequence

from service.presentation.wording import listing
from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.state import CourseYear
from trustcast.training.history import readable

_MOST_LISTED = 12


def courses(known: Iterable[YearId], wanted: Sequence[str], *, every: bool = False) -> list[str]:
    found = sorted({name.course for name in known})
    if not found:
        raise InputError("There are no events: name the files to read, or import some first")
    for course in wanted:
        if course not in found:
            raise InputError(f"There is no course {course!r}; there is {_some(found)}")
    if not wanted and not every and len(found) > 1:
        raise InputError(f"Choose a course with --course: {_some(found)}")
    return list(dict.fromkeys(wanted)) or found


def years(
    known: Mapping[YearId, CourseYear], chosen: Sequence[str], year: str | None, *, closed: bool
) -> list[YearId]:
    """The year named, of the courses that have it, or each one's latest to have begun or closed."""
    names = [name for name in known if name.course in chosen]
    if year is None:
        return [_latest(known, [n for n in names if n.course == c], closed) for c in chosen]
    if named := [name for name in names if name.year == year]:
        return named
    labels = sorted({name.year for name in names})
    raise InputError(f"There is no year {year!r} of {_some(chosen)}; there is {_some(labels)}")


def begun(known: Mapping[YearId, CourseYear], names: Iterable[YearId]) -> list[YearId]:
    """Those that have learners, and whose first week has ended."""
    found = readable(known, (name for name in names if name in known))
    return [year.name for year in found if len(year.learners) and year.due_at(1) <= clock.now()]


def _latest(known: Mapping[YearId, CourseYear], names: list[YearId], closed: bool) -> YearId:
    def rank(year: CourseYear) -> tuple[object, ...]:
        return (year.closes_at if closed else year.due_at(1)) <= clock.now(), year.calendar.start

    latest = max(readable(known, names), key=rank, default=None)
    return latest.name if latest else names[-1]


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return listing([*names[:_MOST_LISTED], *[f"{more} more"] * (more > 0)])
