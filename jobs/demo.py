"""Fills a store with the simulated school."""

from collections.abc import Iterable

from jobs import facts
from jobs.replay.run import replay
from jobs.replay.saving import save
from jobs.simulator.years import SUBJECTS
from trustcast.errors import InputError
from trustcast.events.batch import Batch
from trustcast.state.in_memory import OptionsFor
from trustcast.store import simulated
from trustcast.store.database import Store
from trustcast.store.events.loading import StoredYears
from trustcast.store.events.writer import EventWriter
from trustcast.store.runs import results


def fill(writer: EventWriter, school: Iterable[Batch]) -> None:
    """Store the school, unless it is there already. It is never mixed with real events."""
    with writer.transaction() as transaction:
        if simulated.is_simulated(transaction.db):
            return
        if not simulated.is_empty(transaction.db):
            raise InputError("The store holds real events, and the demo is never mixed with them")
        for batch in school:
            transaction.append(batch)
        simulated.mark(transaction.db, transaction.result.stored)


def save_last_year(store: Store, options: OptionsFor) -> None:
    """Replay the first course's last finished year, to show what came true."""
    with store.read() as db:
        years = StoredYears(db, options)
        name = [name for name in years if name.course == SUBJECTS[0]][-2]
        played = None if results.last_run(db, name) else replay(years, name)
    if played:
        save(store, played)
        facts.refresh(store, options)
