"""The alerts that fired when a year's recipients were last notified.

A row lasts, with its id, for as long as its alert fires, whatever weeks are run again meanwhile.
"""

from collections.abc import Collection
from typing import Literal, NamedTuple

import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year
from trustcast.store.tables import notified_alerts


class AlertKey(NamedTuple):
    kind: Literal["trust_drop", "data_gap", "leavers"]
    scope: str


def identities(db: sa.Connection, name: YearId) -> dict[AlertKey, int]:
    return {AlertKey(kind, scope): number for kind, scope, number in _rows(db, name)}


@prepared
def _rows(name: YearId) -> sa.Executable:
    query = sa.select(*notified_alerts.c["kind", "scope", "id"]).order_by("id")
    return query.where(of_year(notified_alerts, name))


def update(db: sa.Connection, name: YearId, firing: Collection[AlertKey]) -> list[AlertKey]:
    """Record which alerts fire now. Returns those that were recorded before."""
    before = identities(db, name)
    if ended := [number for key, number in before.items() if key not in firing]:
        db.execute(sa.delete(notified_alerts).where(notified_alerts.c.id.in_(ended)))
    if new := [name._asdict() | key._asdict() for key in firing if key not in before]:
        db.execute(sa.insert(notified_alerts), new)
    return list(before)
