"""The store's size and each process's memory, week by week, against the number of events."""

from typing import NamedTuple

import sqlalchemy as sa

from trustcast.store import tables

MIB = 2**20
# Learners drop out and send less, while each week's results stay about the same size.
_STORE_MARGIN = 1.5
_STORE_NOISE, _MEMORY_NOISE = MIB, 32 * MIB


class Measurement(NamedTuple):
    events: int  # ever stored, so erasures do not lower it
    store: int
    memory: dict[str, int]  # by process


def measure(store, processes):
    """PostgreSQL is first vacuumed, as it would have been in a real week."""
    with store.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
        if db.dialect.name == "postgresql":
            db.exec_driver_sql("VACUUM ANALYZE")
            size = "SELECT pg_database_size(current_database())"
        else:
            size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        events = db.scalar(sa.select(tables.counters.c.total).filter_by(name="stored"))
        return Measurement(events, db.scalar(sa.text(size)), {x.name: x.memory for x in processes})


def describe(week):
    memory = " ".join(f"{name} {size / MIB:.0f}" for name, size in week.memory.items())
    return f"{week.events:,} events, store {week.store / MIB:.1f} MiB, memory {memory} MiB"


def bytes_for_each_event(weeks):
    """What the store grew by for each new event, in the first half and in the second."""
    first, middle, last = weeks[0], weeks[len(weeks) // 2], weeks[-1]
    return [
        (b.store - a.store) / (b.events - a.events) for a, b in ((first, middle), (middle, last))
    ]


def too_fast(weeks, *, memory=True):
    """Whatever grew faster than the events. Memory means nothing if processes were restarted."""
    early, late = bytes_for_each_event(weeks)
    noise = _STORE_NOISE / (weeks[-1].events - weeks[len(weeks) // 2].events)
    if late > _STORE_MARGIN * early + noise:
        yield f"The store grew by {early:.0f} bytes an event, and then by {late:.0f}"
    warm = max(len(weeks) // 4, 2)
    for name in weeks[0].memory if memory else ():
        for_each_event = max(each.memory[name] / each.events for each in weeks[:warm])
        for number, week in enumerate(weeks[warm:], warm + 1):
            if week.memory[name] > for_each_event * week.events + _MEMORY_NOISE:
                yield f"{name} grew to {week.memory[name] / MIB:.0f} MiB by week {number}"
                break
