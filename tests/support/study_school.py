"""A small simulated course that has been run, for the tests of explanations and studies."""

import numpy as np

from jobs import demo
from jobs.weekly.scheduler import run_due
from service.context import Context
from service.settings import Settings
from tests.support import stores
from tests.support.present import NOW, school
from tests.support.study import BLOCKS, WORDING, people
from trustcast.events.batch import Batch, YearId
from trustcast.store import study as stored
from trustcast.store.runs import results
from trustcast.study import simulated

MARKUP = "<img src=x onerror=alert(1)>"
COURSE = f"R&D/{MARKUP}"
WEEK = 6


def fill(context, *, as_demo=False):
    made = school(courses=1, learners=120, weeks=12, past_years=2, fault=None, week=WEEK)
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
    settings = {"defaults": {"learner_page": True}} | settings
    return Context.open(Settings(database_url=stores.migrated(url), **settings))


def _fill(url):
    return fill(opened(url))


def copy_to(url, **settings):
    """A context on the school, in the empty database at `url`, and its running year."""
    name = stores.copy(url, _fill)
    return opened(url, **settings), name


def copy(folders, **settings):
    """The same on SQLite. `folders` is `tmp_path_factory`."""
    return copy_to(f"sqlite:///{folders.mktemp('copy')}/trustcast.db", **settings)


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
