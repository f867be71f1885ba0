"""Simulated participants, so that a visitor to the demo has a report to look at."""

from random import Random

import numpy as np

from service import explanations
from trustcast.store import roster
from trustcast.store import study as stored
from trustcast.store.database import Connection
from trustcast.store.runs import results
from trustcast.study import order, simulated
from trustcast.study.records import Participant, Study

PARTICIPANTS = 150
# Planted in the direction that the published study found.
LIKING = {"bars": 0.7, "importance": 0.4, "accuracy": -0.4, "confusion": -0.3}


def fill(db: Connection, study: Study) -> None:
    """Add participants who copy a learner's group and prediction, under ids of their own."""
    run = results.last_run(db, study.name)
    predictions = results.sheet(db, study.name, run.week) if run else None
    if study.simulated or run is None or predictions is None:
        return
    groups = roster.table(db, study.name).set_index("learner").group.dropna().to_dict()
    blocks = {key: explanations.ALL[key].block for key in study.explanations}
    shuffler, rng = Random(study.id), np.random.default_rng(study.id)
    copied = predictions[["learner", "predicted", "trust"]].head(PARTICIPANTS)
    for number, (learner, predicted, trust) in enumerate(copied.itertuples(index=False)):
        screens = tuple(order.screens(blocks, shuffler))
        person = Participant(
            f"simulated-{number}", screens, run.week, groups.get(learner), predicted, trust
        )
        stored.join(db, study, person)
        for submitted in simulated.screen_answers(
            person, study.wording, LIKING, rng, careless=0.03
        ):
            stored.send(db, study, person, submitted)
    stored.mark_simulated(db, study)
