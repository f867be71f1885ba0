"""How a course's past years ended, with small numbers withheld."""

from service.explanations.past import past_years
from trustcast.events.batch import YearId
from trustcast.store.database import Connection
from trustcast.suppression import headcounts


def past_results(db: Connection, name: YearId) -> list[tuple[str, int, dict[str, int | None]]]:
    """The course's last closed years, but for this one: their names, sizes and headcounts."""
    return [
        (year, sum(counts.values()), headcounts(counts, list(counts)))
        for year, counts in past_years(db, name)
    ]
