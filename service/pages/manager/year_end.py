"""What the overview says of a program once all its courses have closed."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from service.pages.program_rows import ProgramRow
from trustcast.results.programs import ProgramFigures
from trustcast.store import overview
from trustcast.store.database import Connection
from trustcast.store.programs import results


@dataclass(frozen=True)
class YearEnd:
    """One week's risks of not passing, beside what came of them."""

    realised: ProgramFigures
    expected: ProgramFigures | None
    gaps: int  # years that closed with a gap in their data

    @classmethod
    def read(cls, db: Connection, program: ProgramRow) -> "YearEnd | None":
        rows = results.figures(db, program.name, scope="not_pass")
        realised = {row.week: row for row in rows if row.view == "realised"}
        if not realised:
            return None
        beside = (row.week for row in program.trust_by_stratum if row.week in realised)
        result = realised[next(beside, None) or _half_way(realised.values())]
        same = ("live", result.week, result.courses)
        expected = next((x for x in rows if (x.view, x.week, x.courses) == same), None)
        courses, then = program.outlook.state.result.courses, datetime.combine(result.week, time())
        which = overview.Selection(courses=courses, closing_after=then.replace(tzinfo=UTC))
        gaps = sum(year.doubt.gap_unresolved for year in overview.years(db, which).values())
        return cls(result, expected, gaps)


def _half_way(rows: Collection[ProgramFigures]) -> date:
    """Through the weeks in which most courses ran. By the end, little was left to predict."""
    most = max(row.courses for row in rows)
    weeks = sorted(row.week for row in rows if row.courses == most)
    return weeks[(len(weeks) - 1) // 2]
