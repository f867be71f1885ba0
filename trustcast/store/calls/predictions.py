"""Some learners' predictions in all of their open years at once."""

from collections.abc import Collection
from typing import Any

import msgspec
import sqlalchemy as sa

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.facts.predictions import LearnerPredictions
from trustcast.store.facts.parts import PREDICTIONS, chunks
from trustcast.store.schema import same
from trustcast.store.tables import learner_facts, years


def latest(
    db: sa.Connection, learners: Collection[str]
) -> dict[tuple[YearId, str], tuple[int, dict[str, Any]]]:
    """By year and learner: the last week in which they were predicted, and that prediction."""
    query = sa.select(learner_facts).join(years, same(years, learner_facts, "course", "year"))
    query = query.where(learner_facts.c.part == PREDICTIONS.name, years.c.closes_at > clock.now())
    found = {}
    for some in chunks(learners):
        for row in db.execute(query.where(learner_facts.c.learner.in_(some))):
            own = msgspec.convert(row.data, LearnerPredictions)
            found[YearId(row.course, row.year), row.learner] = own.weeks[-1].week, own.latest
    return found
