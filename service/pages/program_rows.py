"""What the overview says of each program."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from service.pages.year_status import YearStatus
from trustcast.alerts.doubt import Cause
from trustcast.alerts.wording import Words
from trustcast.programs.options import SCHOOL
from trustcast.programs.wording import words
from trustcast.results.contacts import CallCounts, StratumFigures
from trustcast.results.programs import ProgramFigures
from trustcast.store.database import Connection
from trustcast.store.programs.outlook import Outlook, outlooks


@dataclass(frozen=True)
class ProgramRow:
    name: str
    outlook: Outlook
    running: int  # how many of its courses are not over
    doubts: list[Cause]  # one for each of those whose figures are in doubt

    @property
    def title(self) -> str:
        return "The whole school" if self.name == SCHOOL else self.name

    @property
    def alert(self) -> Words | None:
        drop = self.outlook.state.result.firing
        return words(drop, "en") if drop else None

    @property
    def doubt(self) -> Cause | None:
        """A gap in any of its courses comes before a drop."""
        return min(self.doubts, default=None)

    @property
    def is_unreliable(self) -> bool:
        """Its own alert fires, or all of its courses are in doubt."""
        return bool(self.alert) or len(self.doubts) == self.running

    @property
    def is_current(self) -> bool:
        return bool(self.running and self.whole)

    @property
    def whole(self) -> ProgramFigures | None:
        """The row that counts its courses and learners. The risks miss nobody that a model did."""
        return self.live("not_pass") or self.live("overall")

    @property
    def calls(self) -> dict[str, CallCounts]:
        return {each.period: each for each in self.outlook.contacts.calls}

    @property
    def trust_by_stratum(self) -> list[StratumFigures[date]]:
        """Without the live figures, where those of the whole are not given.

        Once no course is running, the results have replaced every estimate.
        """
        rows = self.outlook.contacts.trust
        if not self.running:
            return [row for row in rows if row.view == "realised"]
        return [row for row in rows if row.view != "live" or not self.is_unreliable]

    def live(self, scope: str) -> ProgramFigures | None:
        return self.outlook.state.figure("live", scope)


def program_rows(db: Connection, running: Sequence[YearStatus]) -> list[ProgramRow]:
    """Those with an alert come first, then those with most in doubt, then the most at risk."""
    doubts = {year.name.course: year.predictions_doubt for year in running}
    rows = []
    for name, outlook in outlooks(db).items():
        own = [doubts[course] for course in outlook.state.result.courses if course in doubts]
        rows.append(ProgramRow(name, outlook, len(own), list(filter(None, own))))
    return sorted(rows, key=_rank)


def _rank(row: ProgramRow) -> tuple[bool, float, float]:
    trend = row.outlook.trends.get("not_pass")
    return row.alert is None, -len(row.doubts) / max(row.running, 1), -trend.share if trend else 0
