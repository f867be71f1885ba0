"""Fills a store with the simulated school."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from jobs import calls, facts
from jobs.replay.run import replay
from jobs.replay.saving import save
from jobs.simulator.years import SUBJECTS
from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import Batch, YearId
from trustcast.state.in_memory import OptionsFor
from trustcast.store import notes, overview, roster, simulated
from trustcast.store.auth import advisees, users
from trustcast.store.calls import entries
from trustcast.store.database import Store
from trustcast.store.events.loading import StoredYears
from trustcast.store.events.writer import EventWriter
from trustcast.store.runs import results

_ADVISEES = 40
_CONTACTED_WEEKS_AGO, _AT_RISK, _ONE_IN = 3, 0.5, 4
_CALL = "A simulated call."


def fill(writer: EventWriter, batches: Iterable[Batch]) -> None:
    """Store the school, unless it is there already. It is never mixed with real events."""
    with writer.transaction() as transaction:
        if simulated.is_simulated(transaction.db):
            return
        if not simulated.is_empty(transaction.db):
            raise InputError("The store holds real events, and the demo is never mixed with them")
        for batch in batches:
            transaction.append(batch)
        simulated.mark(transaction.db, transaction.result.stored)


def add_adviser(store: Store) -> None:
    """Give the demo's adviser learners from across the running years, and so their calls."""
    with store.write() as db:
        running = [name for name, state in overview.years(db).items() if state.phase == "running"]
        learners = sorted({each for name in running for each in roster.groups(db, name)})
        users.add(db, users.User(simulated.ADVISER, "Demo adviser", "adviser"))
        advisees.give(db, simulated.ADVISER, learners[:: len(learners) // _ADVISEES + 1])
    calls.refresh(store)


def add_contacts(store: Store) -> None:
    """Let the adviser have reached some of those who were at risk a few weeks ago."""
    author, then = simulated.ADVISER, clock.now() - timedelta(weeks=_CONTACTED_WEEKS_AGO)
    with store.write() as db:
        if notes.read(db):
            return
        listed = {entry.who.learner for entry in entries.current(db)}  # so not just contacted
        for name, state in overview.years(db).items():
            week = state.run.week - _CONTACTED_WEEKS_AGO if state.run else 0
            if state.phase == "running" and (rows := results.sheet(db, name, week)) is not None:
                at_risk = rows.learner[(rows.risk_not_pass > _AT_RISK) & ~rows.learner.isin(listed)]
                for learner in at_risk[::_ONE_IN]:
                    notes.add(
                        db, name, learner, author, "contacted", _CALL, by_adviser=True, at=then
                    )


def replay_past_years(store: Store, options: OptionsFor) -> Iterator[YearId]:
    """Replay and save each past year that has no results, the latest first, and yield its name."""
    with store.read() as db:
        states = overview.years(db)
    empty = [name for name, state in states.items() if state.phase == "history" and not state.run]
    for name in sorted(empty, key=lambda name: (-int(name.year), name.course != SUBJECTS[0])):
        with store.read() as db:
            played = replay(StoredYears(db, options), name)
        save(store, played)
        facts.refresh(store, options)
        yield name
