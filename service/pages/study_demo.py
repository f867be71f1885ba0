"""Simulated participants, so that a visitor to the demo has a report to look at."""

from random import Random

import numpy as np
import sqlalchemy as sa

from service import explanations
from service.access import demo
from trustcast.events.batch import YearId
from trustcast.store import study as stored
from trustcast.store import tables
from trustcast.store.runs import results
from trustcast.store.schema import of_year
from trustcast.study import order, simulated
from trustcast.study.records import Participant, Study

PARTICIPANTS = 150
# Planted in the direction that the published study found.
LIKING = {"bars": 0.7, "importance": 0.4, "accuracy": -0.4, "confusion": -0.3}


def learners_year(db: sa.Connection) -> YearId | None:
    """Where a study must start for the demo's learner to be invited."""
    theirs = tables.roster.c.learner == demo.learner(db)
    row = db.execute(sa.select(*tables.roster.c["course", "year"]).where(theirs)).first()
    return YearId(*row) if row else None


def fill(db: sa.Connection, study: Study) -> None:
    """Each borrows the group and prediction of a simulated learner, but takes nobody's place."""
    run = results.last_run(db, study.name)
    said = results.sheet(db, study.name, run.week) if run else None
    if study.simulated or run is None or said is None:
        return
    roster = sa.select(*tables.roster.c["learner", "group"]).where(
        of_year(tables.roster, study.name)
    )
    groups = {row.learner: row.group for row in db.execute(roster)}
    blocks = {key: explanations.ALL[key].block for key in study.explanations}
    shuffler, chance = Random(study.id), np.random.default_rng(study.id)
    lenders = said[["learner", "predicted", "trust"]].head(PARTICIPANTS)
    for number, (learner, predicted, trust) in enumerate(lenders.itertuples(index=False)):
        screens = tuple(order.screens(blocks, shuffler))
        person = Participant(
            f"simulated-{number}", screens, run.week, groups.get(learner), predicted, trust
        )
        stored.join(db, study, person)
        for sheet in simulated.sheets(person, study.wording, LIKING, chance, careless=0.03):
            stored.send(db, study, person, sheet)
    stored.mark_simulated(db, study)
