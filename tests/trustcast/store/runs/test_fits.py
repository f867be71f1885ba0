import re
from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np
import sqlalchemy as sa

from jobs.weekly.scheduler import run_due
from tests.support.events import batch_of
from tests.support.replaying import assert_same, latest, plain, simulated, years_of
from trustcast import clock
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.step import step
from trustcast.store import tables
from trustcast.store.database import Store
from trustcast.store.events.writer import EventWriter
from trustcast.store.privacy.erasure import erase
from trustcast.store.runs.fits import StoredFits
from trustcast.training.history import History
from trustcast.training.trained_model import TrainingSet, train

ONE, OTHER, CLOSED = (YearId(course, "2026") for course in ("one", "other", "closed"))


def fit_of(events, **options):
    years = years_of(events, **options)
    year = years[latest(events)]
    return train(
        TrainingSet(tuple(History(years).before(year, 1).cohorts), "physics", year.course)
    ).fit


def rows(store):
    with store.read() as db:
        return db.execute(sa.select(tables.fits).order_by("course")).all()


def test_a_store_opened_again_gives_the_same_week_to_the_bit_without_training(store):
    years, name, expected = years_of(simulated()), latest(simulated()), plain().weeks
    step(years[name], 1, History(years, StoredFits(store, name)), [])
    saved, reopened = rows(store), Store(store.url)
    history = History(years, StoredFits(reopened, name))
    assert_same([step(years[name], 6, history, expected[:5], explain=True)], expected[5:6])
    assert len(saved) == 1
    assert rows(store) == saved
    reopened.engine.dispose()


def test_weekly_runs_share_a_fit_until_a_learner_that_it_was_trained_on_is_erased(store):
    def fits_after(week):
        now = datetime(2026, 5, 20, tzinfo=UTC) + timedelta(weeks=week)
        run_due(store, lambda _: CourseOptions(), now)
        return [row for row in rows(store) if row.year == "2026"]

    writer = EventWriter(store)
    with writer.transaction() as transaction:
        transaction.append(batch_of(simulated()))
    (first,) = fits_after(1)
    assert fits_after(2) == [first]
    erase(writer, ["sim-physics-2025-0007"])
    (second,) = fits_after(3)
    assert second.data != first.data


def test_a_saved_fit_has_no_text_and_the_same_size_however_many_learners_there_were():
    def skeleton(events):
        shapes = msgspec.json.encode(fit_of(events), enc_hook=lambda x: np.zeros_like(x).tolist())
        return re.sub(r"-?\d[\d.e+-]*", "0", shapes.decode())

    half = [e for e in simulated() if e.get("learner", "0")[-1] in "02468"]
    assert skeleton(half) == skeleton(simulated())
    assert not re.search(r'"[,\]}]', skeleton(half))  # every string is a field's name


def test_a_years_fit_is_replaced_by_its_next_and_expired_ones_are_pruned(store):
    fit = fit_of(simulated())
    for name in (ONE, OTHER, CLOSED):
        StoredFits(store, name).save("old", fit)
    with store.write() as db:
        long_ago = clock.now() - timedelta(days=61)
        db.execute(sa.update(tables.fits).filter_by(course="closed").values(saved_at=long_ago))
    StoredFits(store, ONE).save("new", fit)
    assert [(row.course, row.key) for row in rows(store)] == [("one", "new"), ("other", "old")]
    assert StoredFits(store, ONE).load("old") is None
