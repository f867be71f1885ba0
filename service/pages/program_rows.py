"""What the overview says of each program."""

from collections.abc import Sequence
from dataclasses import dataclass

from service.pages.year_status import YearStatus
from trustcast.alerts.wording import Words
from trustcast.programs.options import SCHOOL
from trustcast.programs.wording import words
from trustcast.store.database import Connection
from trustcast.store.programs import results


@dataclass(frozen=True)
class ProgramRow:
    name: str
    state: results.ProgramState
    in_doubt: int  # how many of its courses' figures are

    @property
    def title(self) -> str:
        return "The whole school" if self.name == SCHOOL else self.name

    @property
    def alert(self) -> Words | None:
        drop = self.state.result.firing
        return words(drop, "en") if drop else None


def program_rows(db: Connection, years: Sequence[YearStatus]) -> list[ProgramRow]:
    """Those with a course that is not over, alerts first. One course is no school of its own."""
    running = {year.name.course for year in years if not year.over}
    doubted = {
        year.name.course for year in years if not year.over and year.figures and year.figures.doubt
    }
    rows = [
        ProgramRow(name, state, len(doubted.intersection(courses)))
        for name, state in results.states(db).items()
        if running.intersection(courses := state.result.courses)
        and state.figure("live", "overall")
        and (name != SCHOOL or len(courses) > 1 or state.result.firing)
    ]
    return sorted(rows, key=lambda row: (row.alert is None, row.name != SCHOOL))
