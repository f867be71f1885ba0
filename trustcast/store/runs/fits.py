"""Each year's latest fit, so that a weekly run in a new process need not train again."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.store.database import Store, put
from trustcast.store.packed import PackedFormat
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year
from trustcast.store.tables import fits
from trustcast.training.fit import Fit

FORMAT = PackedFormat("a fit", Fit)
KEPT_FOR = timedelta(days=60)


@dataclass(frozen=True)
class StoredFits:
    """The `FitCache` of one year. Saving replaces its fit, and prunes any year's expired one."""

    store: Store
    name: YearId

    def load(self, key: str) -> Fit | None:
        with self.store.read() as db:
            data = _saved(db, self.name, key).scalar()
        return None if data is None else FORMAT.unpack(data)

    def save(self, key: str, fit: Fit) -> None:
        row = {"key": key, "saved_at": clock.now(), "data": FORMAT.pack(fit)}
        year = fits.c["course", "year"]
        expired = sa.select(*year).where(fits.c.saved_at < clock.now() - KEPT_FOR)
        with self.store.write() as db:
            put(db, fits, [self.name._asdict() | row])
            # Rows that another run has locked are skipped, so that two runs cannot deadlock.
            unlocked = expired.with_for_update(skip_locked=True)
            db.execute(sa.delete(fits).where(sa.tuple_(*year).in_(unlocked)))


@prepared
def _saved(name: YearId, key: str) -> sa.Executable:
    return sa.select(fits.c.data).where(of_year(fits, name), fits.c.key == key)
