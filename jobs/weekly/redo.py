"""`run --redo`: asking for a course's published weeks to be run again."""

from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store.database import Store
from trustcast.store.privacy import anonymised
from trustcast.store.runs import revisions, schedule
from trustcast.store.runs.schedule import ScheduledYear


def request_redo(store: Store, course: str, year: str | None, first_week: int) -> list[YearId]:
    """Of the year named or else of the open ones, or the last. Returns those with weeks to redo."""
    with store.write() as db:
        years = [each for name, each in schedule.years(db).items() if name.course == course]
        if not years:
            raise InputError(f"There is no course {course!r}; `trustcast status` lists them")
        chosen = _chosen(years, year)
        for each in chosen or ([] if year else years):
            anonymised.refuse(db, each.name, "its weeks cannot be run again")
        last_weeks = {each.name: each.current.week for each in chosen if each.current}
        names = [name for name, last in last_weeks.items() if first_week <= last]
        if last_weeks and not names:
            raise InputError(f"--from-week: the last week published is {max(last_weeks.values())}")
        for name in names:
            revisions.request(db, name, "redo", first_week)
    return names


def _chosen(years: list[ScheduledYear], year: str | None) -> list[ScheduledYear]:
    if year is not None:
        if named := [each for each in years if each.name.year == year]:
            return named
        known = ", ".join(sorted(each.name.year for each in years))
        raise InputError(f"There is no year {year!r} of {years[0].name.course}; there is {known}")
    now = clock.now()
    served = sorted(
        (each for each in years if each.current), key=lambda each: each.closes_at or now
    )
    return [each for each in served if (each.closes_at or now) >= now] or served[-1:]
