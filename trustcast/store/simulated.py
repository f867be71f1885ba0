"""Whether a store holds the simulated school and nothing else."""

import sqlalchemy as sa

from trustcast.store.events import counters

ADVISER = "adviser@demo.example"  # the one user that the demo stores


def _tally(db: sa.Connection) -> tuple[int, int]:
    """How many events were ever kept or quarantined, and how many of those were simulated."""
    totals = counters.totals(db)
    return sum(totals.get(result, 0) for result in ("stored", "corrected", "refused")), totals.get(
        "simulated", 0
    )


def is_simulated(db: sa.Connection) -> bool:
    taken, simulated = _tally(db)
    return taken == simulated > 0


def is_empty(db: sa.Connection) -> bool:
    return _tally(db) == (0, 0)


def mark(db: sa.Connection, events: int) -> None:
    counters.add(db, {"simulated": events})
