"""Starting and closing studies, and keeping each participant's consent and answers."""

from collections.abc import Sequence
from typing import Any

import msgspec
import pandas as pd
import sqlalchemy as sa

from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store.database import upsert
from trustcast.store.schema import of_year
from trustcast.store.tables import answers, participants, studies
from trustcast.study.questionnaires import Wording
from trustcast.study.records import Participant, ScreenAnswers, Study

_SENDS = 3  # how many versions of one screen are kept, for a learner who changes their answers


def start(
    db: sa.Connection, name: YearId, explanations: Sequence[str], wording: Wording, note: str = ""
) -> Study:
    new = upsert(db, studies).values(
        **name._asdict(),
        started_at=clock.now(),
        explanations=list(explanations),
        wording=wording,
        note=note,
    )
    row = db.execute(new.on_conflict_do_nothing().returning(studies)).first()
    if row is None:
        raise InputError("A study is already open for this course. Close it to start another.")
    return msgspec.convert(row, Study, from_attributes=True)


def close(db: sa.Connection, study: Study) -> None:
    """Take no more answers. What was never sent is deleted."""
    still_open = (studies.c.id == study.id, studies.c.closed_at.is_(None))
    db.execute(sa.update(studies).where(*still_open).values(closed_at=clock.now()))
    db.execute(sa.update(participants).where(participants.c.study == study.id).values(draft=None))


def delete(db: sa.Connection, study: Study) -> None:
    db.execute(sa.delete(studies).where(studies.c.id == study.id))


def mark_simulated(db: sa.Connection, study: Study) -> None:
    db.execute(sa.update(studies).where(studies.c.id == study.id).values(simulated=True))


def find(db: sa.Connection, number: int) -> Study | None:
    row = db.execute(sa.select(studies).where(studies.c.id == number)).first()
    return None if row is None else msgspec.convert(row, Study, from_attributes=True)


def listed(db: sa.Connection, name: YearId | None = None) -> list[Study]:
    """The studies of one year, or of all, the latest first."""
    query = sa.select(studies).where(of_year(studies, name) if name else sa.true())
    rows = db.execute(query.order_by(studies.c.id.desc()))
    return [msgspec.convert(row, Study, from_attributes=True) for row in rows]


def join(db: sa.Connection, study: Study, person: Participant) -> None:
    """Record a learner's consent. Doing so twice changes nothing."""
    row = _key(study, person.learner) | msgspec.structs.asdict(person)
    new = upsert(db, participants).on_conflict_do_nothing()
    db.execute(new, row | {"consented_at": clock.now()})


def leave(db: sa.Connection, study: Study, learner: str) -> None:
    """Take back a learner's consent, and delete their answers."""
    for table in (answers, participants):
        db.execute(sa.delete(table).where(_theirs(table, study, learner)))


def participant(
    db: sa.Connection, study: Study, learner: str, *, lock: bool = False
) -> Participant | None:
    """With `lock`, their other writes wait until this one ends."""
    query = sa.select(participants).where(_theirs(participants, study, learner))
    row = db.execute(query.with_for_update() if lock else query).first()
    return None if row is None else msgspec.convert(row, Participant, from_attributes=True)


def sent(db: sa.Connection, study: Study, learner: str) -> list[ScreenAnswers]:
    """The screens that a learner has sent, oldest first."""
    query = sa.select(answers).where(_theirs(answers, study, learner)).order_by(answers.c.id)
    return [msgspec.convert(row, ScreenAnswers, from_attributes=True) for row in db.execute(query)]


def keep_draft(db: sa.Connection, study: Study, learner: str, draft: ScreenAnswers | None) -> None:
    theirs = _theirs(participants, study, learner)
    db.execute(sa.update(participants).where(theirs).values(draft=draft))


def send(db: sa.Connection, study: Study, person: Participant, submitted: ScreenAnswers) -> None:
    """The same answers count once."""
    earlier = [
        each.given for each in sent(db, study, person.learner) if each.screen == submitted.screen
    ]
    if submitted.given not in earlier and len(earlier) < _SENDS:
        position = {"position": person.screens.index(submitted.screen) + 1}
        row = _key(study, person.learner) | position | msgspec.structs.asdict(submitted)
        db.execute(sa.insert(answers), row)
    if person.draft and person.draft.screen == submitted.screen:
        keep_draft(db, study, person.learner, None)


def learners(db: sa.Connection, study: Study) -> list[str]:
    return list(db.scalars(sa.select(participants.c.learner).filter_by(study=study.id)))


def progress(db: sa.Connection, study: Study) -> tuple[int, dict[str, int]]:
    """How many learners have joined, and how many have answered each screen."""
    joined = db.scalar(sa.select(sa.func.count()).where(participants.c.study == study.id))
    counts = sa.select(answers.c.screen, sa.func.count(answers.c.learner.distinct()))
    counts = counts.where(answers.c.study == study.id).group_by(answers.c.screen)
    return joined or 0, {row.screen: row[1] for row in db.execute(counts)}


def screen_answers(db: sa.Connection, study: Study) -> pd.DataFrame:
    """Every screen sent, in the order sent, under pseudonyms."""
    query = sa.select(
        participants.c.pseudonym.label("participant"),
        *participants.c["group", "predicted", "computed_trust"],
        *answers.c["screen", "position", "seconds", "given"],
    ).join(answers, _theirs(answers, study, participants.c.learner))
    rows = db.execute(query.where(participants.c.study == study.id).order_by(answers.c.id))
    return pd.DataFrame(rows.all(), columns=list(map(str, rows.keys())))


def _key(study: Study, learner: str) -> dict[str, Any]:
    return study.name._asdict() | {"study": study.id, "learner": learner}


def _theirs(table: sa.Table, study: Study, learner: Any) -> sa.ColumnElement[bool]:
    return sa.and_(table.c.study == study.id, table.c.learner == learner)
