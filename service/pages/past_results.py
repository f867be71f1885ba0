"""How a course's past years ended, with small numbers withheld."""

from trustcast.events.batch import YearId
from trustcast.store.database import Connection
from trustcast.store.facts.reading import past_years
from trustcast.suppression import headcounts


def of_course(db: Connection, name: YearId) -> list[tuple[str, int, dict[str, int | None]]]:
    """The course's last closed years, but for this one: their names, sizes and headcounts."""
    return [
        (year, sum(counts.values()), headcounts(counts, list(counts)))
        for year, counts in past_years(db, name)
    ]
