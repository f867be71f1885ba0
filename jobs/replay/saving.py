"""Stores a replay, so that it shows on the dashboards. It sends no e-mail."""

from dataclasses import replace

import pandas as pd
import sqlalchemy as sa

from jobs.replay.run import Replay
from jobs.weekly import summary
from trustcast import clock
from trustcast.errors import InputError
from trustcast.store import simulated
from trustcast.store.database import Store, upsert
from trustcast.store.privacy.tombstones import Tombstones
from trustcast.store.runs import results
from trustcast.store.schema import of_year
from trustcast.store.tables import runs, years


def save(store: Store, replay: Replay) -> None:
    """It replaces an earlier saved replay of the year, but never what the service published."""
    year = replay.year
    with store.write() as db:
        version = _hold_year(db, replay)
        live = (of_year(runs, year.name), runs.c.origin == "service", runs.c.state == "published")
        if db.scalar(sa.select(runs.c.week).where(*live)):
            raise InputError(f"{year} was not saved: the service has published weeks of it")
        results.forget(db, year.name)
        erased = Tombstones(db)
        gone = [learner for learner in year.learners if learner in erased]

        def kept(frame: pd.DataFrame) -> pd.DataFrame:
            return frame[~frame.learner.isin(gone)]

        for week in replay.weeks:
            said = replace(week, predictions=kept(week.predictions), memory={})
            results.publish(db, year.name, said, year.due_at(week.week), 0, "replay")
        if replay.realised:
            realised = replace(replay.realised, outcomes=kept(replay.realised.outcomes))
            results.publish_realised(db, year.name, realised, version)


def _hold_year(db: sa.Connection, replay: Replay) -> int:
    """Lock the year's row, which is made if the year came from files. Returns its version."""
    year = replay.year
    key = year.name._asdict() | {"first_stored": clock.now()}
    db.execute(upsert(db, years).values(key).on_conflict_do_nothing())
    row = db.execute(sa.select(years).where(of_year(years, year.name)).with_for_update()).one()
    if not row.events:
        if simulated.is_simulated(db):
            raise InputError(f"{year} was not saved: the store holds the simulated school")
        if replay.realised is None:
            raise InputError(f"{year} was not saved: it is still open, so import it instead")
        columns = summary.dates(year) | {
            "summary_version": row.records_version,
            "learners": len(year.learners),
            "history": True,
        }
        db.execute(sa.update(years).where(of_year(years, year.name)).values(columns))
    return int(row.records_version)
