"""How each program is doing, as the overview, the API and the metrics give it."""

from dataclasses import dataclass
from datetime import date

import sqlalchemy as sa

from trustcast.programs.trend import TREND_WEEKS, Trend
from trustcast.results.contacts import Contacts
from trustcast.results.risks import RISKS
from trustcast.store.programs import contacts, results


@dataclass(frozen=True)
class Outlook:
    state: results.ProgramState
    trends: dict[str, Trend]  # by risk; always from the weeks that are not withheld
    contacts: Contacts[date]


def outlooks(db: sa.Connection, *, withhold: bool = True) -> dict[str, Outlook]:
    """By name, in the same few queries for any number of programs."""
    shares = results.expected_shares(db, TREND_WEEKS)
    counted = contacts.of_programs(db, withhold=withhold)
    return {
        name: Outlook(
            state,
            {x: trend for x in RISKS if (trend := Trend.of(shares[name, x], state.result.week))},
            counted.get(name) or Contacts([], []),
        )
        for name, state in results.states(db, withhold=withhold).items()
    }
