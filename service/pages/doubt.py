"""Which of a year's results rest on data that seemed missing or wrong."""

from service.pages.year_status import YearStatus
from trustcast.alerts import doubtful_weeks, firing
from trustcast.store.database import Connection
from trustcast.store.runs import results


def weeks(db: Connection, year: YearStatus) -> set[int]:
    return doubtful_weeks(results.alerts(db, year.name), year.run.week) if year.run else set()


def final_grades(db: Connection, year: YearStatus) -> bool:
    """Whether the year closed with a gap in its data."""
    changes = results.alerts(db, year.name) if year.over else []
    left = firing(alert for alert in changes if not alert.ended_with_year)
    return any(alert.kind == "data_gap" for alert in left)
