"""Which of a year's results rest on data that seemed missing or wrong."""

from service.pages.year_status import YearStatus
from trustcast.alerts import doubtful_weeks, unresolved_gaps
from trustcast.store.database import Connection
from trustcast.store.runs import results


def weeks(db: Connection, year: YearStatus) -> set[int]:
    return doubtful_weeks(results.alerts(db, year.name), year.run.week) if year.run else set()


def final_grades(db: Connection, year: YearStatus) -> bool:
    """Whether the year closed with a gap in its data."""
    return year.over and bool(unresolved_gaps(results.alerts(db, year.name)))
