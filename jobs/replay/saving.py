"""Stores a replay, so that it shows on the dashboards. It sends no e-mail."""

from dataclasses import replace

import pandas as pd

from jobs.replay.run import Replay
from jobs.weekly import summary
from trustcast.errors import InputError
from trustcast.results.risks import MISSED
from trustcast.store import simulated
from trustcast.store.database import Connection, Store
from trustcast.store.privacy import anonymised
from trustcast.store.privacy.tombstones import Tombstones
from trustcast.store.runs import provenance, replays, results


def save(store: Store, replay: Replay) -> None:
    """It replaces an earlier saved replay of the year, but never what the service published."""
    year = replay.year
    with store.write() as db:
        version = _lock_year(db, replay)
        anonymised.refuse(db, year.name, "no replay of it can be saved")
        if provenance.published_weeks(db, year.name):
            raise InputError(f"{year} was not saved: the service has published weeks of it")
        results.forget(db, year.name)
        erased = Tombstones(db)
        gone = [learner for learner in year.learners if learner in erased]

        def kept(frame: pd.DataFrame) -> pd.DataFrame:
            return frame[~frame.learner.isin(gone)]

        for week in replay.weeks:
            memory = {MISSED: kept(week.memory[MISSED])} if MISSED in week.memory else {}
            result = replace(week, predictions=kept(week.predictions), memory=memory)
            results.publish(db, year.name, result, year.due_at(week.week), 0, "replay")
        if replay.realised:
            realised = replace(replay.realised, outcomes=kept(replay.realised.outcomes))
            results.publish_realised(db, year.name, realised, version)
        erased.confirm(db)


def _lock_year(db: Connection, replay: Replay) -> int:
    """Returns the version of the year's records."""
    year = replay.year
    events, version = replays.lock_year(db, year.name)
    if not events:
        if simulated.is_simulated(db):
            raise InputError(f"{year} was not saved: the store holds the simulated school")
        if replay.realised is None:
            raise InputError(f"{year} was not saved: it is still open, so import it instead")
        replays.describe_year(db, year.name, summary.dates(year) | {"learners": len(year.learners)})
    return version
