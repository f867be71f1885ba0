"""A small simulated course that has been run, for the tests of explanations and studies."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from functools import cache

import numpy as np

from jobs import demo
from jobs.simulator.years import school
from jobs.weekly.scheduler import run_due
from service.context import Context
from service.settings import Settings
from tests.support.study import BLOCKS, WORDING, people
from trustcast.events.batch import Batch, YearId
from trustcast.store import study as stored
from trustcast.store.runs import results
from trustcast.study import simulated

NOW = datetime.now(UTC)
MARKUP = "<img src=x onerror=alert(1)>"
COURSE = f"R&D/{MARKUP}"
WEEK = 6


def fill(context, *, as_demo=False):
    made = school(courses=1, learners=120, weeks=12, past_years=2, fault=None, week=WEEK, now=NOW)
    batches = [Batch({YearId(COURSE, n.year): e for n, e in b.years.items()}) for b in made]
    if as_demo:
        demo.fill(context.writer, batches)
    else:
        for batch in batches:
            context.writer.append(batch)
    (outcome,) = run_due(context.store, context.settings.options, NOW)
    assert outcome.published[-1] == WEEK
    return outcome.name


def opened(url, **settings):
    return Context.open(
        Settings(database_url=url, **{"defaults": {"learner_page": True}} | settings),
        create=True,
    )


@cache
def _original(base):
    path = base / "study-school.db"
    return path, fill(opened(f"sqlite:///{path}"))


def copy(folders, **settings):
    """A context on a store of its own, and its running year. `folders` is `tmp_path_factory`."""
    original, name = _original(folders.getbasetemp())
    path = folders.mktemp("copy") / "trustcast.db"
    with closing(sqlite3.connect(original)) as source, closing(sqlite3.connect(path)) as target:
        source.backup(target)
    return opened(f"sqlite:///{path}", **settings), name


def learners(context, name):
    with context.store.read() as db:
        return results.sheet(db, name, WEEK).learner.tolist()


def finished_study(context, name, sizes, liking=None, wording=WORDING):
    """A closed study, with simulated answers from groups of the given sizes."""
    rng = np.random.default_rng(0)
    with context.store.write() as db:
        study = stored.start(db, name, list(BLOCKS), wording)
        for group, size in sizes.items():
            for person in people(size, group=group):
                stored.join(db, study, person)
                for submitted in simulated.screen_answers(person, wording, liking or {}, rng, 0.02):
                    stored.send(db, study, person, submitted)
        stored.close(db, study)
        return stored.find(db, study.id)
