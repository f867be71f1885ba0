"""Anonymises in a restored store the years that were anonymised after its backup."""

import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.store.database import Store
from trustcast.store.events import year_versions
from trustcast.store.privacy import anonymised, anonymous_blocks, erasure, retention


class AnonymisedYears:
    """Their anonymous events are taken over, since the backup may hold only part of a year."""

    def __init__(self, db: sa.Connection) -> None:
        self._years = {
            name: retention.Replacement(
                at, anonymous_blocks.stored(db, name), anonymised.summaries(db, name)
            )
            for name, at in anonymised.years(db).items()
        }

    def apply(self, store: Store) -> list[YearId]:
        with store.read() as db:
            names = sorted(self._years.keys() - anonymised.years(db).keys())
        for name in names:
            with store.write() as db:
                year_versions.advance(db, [name], self._years[name].at)
                retention.anonymise(db, name, self._years[name])
        if names:
            erasure.truncate_log(store)
        return names
