"""The series of what the years have published. A process writes them again only when they change.

Each scrape reads what a year's series rest on, in the transaction that would read the series, so
no process can serve old ones, whichever process published the new.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import msgspec

from service.metrics import courses, models, risks, series
from service.metrics.series import Lines
from trustcast.events.batch import YearId
from trustcast.store import overview
from trustcast.store.database import Connection, Store

_BATCH = 100  # years whose series are written and kept together
States = Mapping[YearId, overview.YearState]
_kept = WeakKeyDictionary[Store, dict[Any, Lines]]()


def lines(store: Store, db: Connection, which: overview.Selection, states: States) -> list[Lines]:
    """Of those of the selected years that the service publishes."""
    served = [(name, x) for name, x in states.items() if x.run and x.run.origin == "service"]
    batches = {
        tuple((name, *_basis(state)) for name, state in batch): dict(batch)
        for batch in (served[first : first + _BATCH] for first in range(0, len(served), _BATCH))
    }
    kept = _kept.get(store, {})
    if changed := {basis: batch for basis, batch in batches.items() if basis not in kept}:
        named = {name.course for batch in changed.values() for name in batch}
        tables = _read(db, which if len(changed) == len(batches) else replace(which, courses=named))
        kept = kept | {basis: series.written(tables(batch)) for basis, batch in changed.items()}
    _kept[store] = current = {basis: kept[basis] for basis in batches}
    return list(current.values())


def _basis(state: overview.YearState) -> tuple[object, ...]:
    """A week's figures are written with its run's row, and the realised ones with their version."""
    year, changes = state.year, msgspec.json.encode(state.changes)
    return state.run, year.realised_version, year.details_json, state.phase, changes


def _read(db: Connection, which: overview.Selection) -> Callable[[States], Iterator[series.Table]]:
    trust, risk_rows = overview.trust(db, which), overview.risks(db, which)
    model_runs, model_trust = overview.model_runs(db, which), overview.model_trust(db, which)

    def tables(states: States) -> Iterator[series.Table]:
        yield from courses.tables(states, trust)
        yield from risks.RISKS.tables({name: risk_rows[name] for name in states})
        yield from models.TRUST.tables({name: model_trust[name] for name in states})
        yield from series.tabulated(models.samples(states, model_runs))

    return tables
