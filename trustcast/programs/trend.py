"""How the share of a program's learners who are expected not to pass, or to leave, has moved."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

TREND_WEEKS = 12
_COMPARED_WITH = timedelta(weeks=4)


@dataclass(frozen=True)
class Trend:
    """It follows the share, since the count also moves when a course starts or ends.

    `change` is from the week `since`: four weeks earlier, or the first shown after that.
    """

    share: float
    change: float | None
    since: date | None
    weeks: dict[date, float]  # oldest first

    @classmethod
    def of(cls, shares: Mapping[date, float], week: date | None) -> "Trend | None":
        """None where the share of `week` is unknown or withheld.

        >>> shares = {date(2026, 10, 4): 0.25, date(2026, 10, 18): 0.75}
        >>> trend = Trend.of(shares, date(2026, 10, 18))
        >>> trend.change, trend.since
        (0.5, datetime.date(2026, 10, 4))
        """
        if week is None or week not in shares:
            return None
        since = min((each for each in shares if week - _COMPARED_WITH <= each < week), default=None)
        change = shares[week] - shares[since] if since else None
        return cls(shares[week], change, since, dict(shares))
