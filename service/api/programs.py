"""Programs, their trust and their alerts, to read."""

from datetime import date

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from service.access.bearer import needs
from service.answered_alerts import AlertAnswer, Answers
from service.api.courses import Exempt, View
from service.dependencies import Current
from trustcast.programs.trend import Trend
from trustcast.programs.wording import words
from trustcast.results.contacts import Contacts
from trustcast.results.notices import AlertId
from trustcast.results.programs import ProgramDrop, ProgramFigures
from trustcast.store.alerting import acknowledgements
from trustcast.store.database import Connection
from trustcast.store.programs import results
from trustcast.store.programs.outlook import outlooks

router = APIRouter(
    prefix="/api/programs",
    tags=["programs"],
    dependencies=[needs("courses:read", unless_private=True)],
)


class ProgramAlert(BaseModel):
    """A `trust_drop`. It fires while `until` is null."""

    kind: str = "trust_drop"
    classes: list[str]
    since: date
    judged_week: date
    until: date | None
    outcome: str | None
    message: str
    acknowledgement: AlertAnswer | None

    @classmethod
    def of(cls, program: str, drop: ProgramDrop, answers: Answers) -> "ProgramAlert":
        answer = AlertAnswer.of(answers.get(AlertId.of_program(program)) if drop.firing else None)
        return cls(**vars(drop), message=str(words(drop, "en")), acknowledgement=answer)


class Program(BaseModel):
    program: str
    courses: list[str]
    week: date | None
    firing: list[ProgramAlert]
    trust: list[ProgramFigures]
    trend: dict[str, Trend]
    contacts: Contacts[date]


@router.get("")
def programs(context: Current, exempt: Exempt) -> list[Program]:
    """Every program, with its latest figures in each view. A week is named by its Sunday."""
    with context.store.read() as db:
        found, answers = outlooks(db, withhold=not exempt), acknowledgements.standing(db)
    return [
        Program(
            program=name,
            courses=each.state.result.courses,
            week=each.state.result.week,
            firing=[ProgramAlert.of(name, x, answers) for x in each.state.result.drops if x.firing],
            trust=each.state.figures,
            trend=each.trends,
            contacts=each.contacts,
        )
        for name, each in found.items()
    ]


@router.get("/{program}/trust")
def program_trust(
    program: str, context: Current, exempt: Exempt, view: View | None = None
) -> list[ProgramFigures]:
    """The trust indices and the risks of every week of the last year."""
    with context.store.read() as db:
        _state(db, program)
        return results.figures(db, program, view, withhold=not exempt)


@router.get("/{program}/alerts")
def program_alerts(program: str, context: Current) -> list[ProgramAlert]:
    """Each drop of the last year, oldest first."""
    with context.store.read() as db:
        drops, answers = _state(db, program).result.drops, acknowledgements.standing(db)
    return [ProgramAlert.of(program, drop, answers) for drop in drops]


def _state(db: Connection, program: str) -> results.ProgramState:
    if state := results.states(db).get(program):
        return state
    raise HTTPException(404, "There is no such program")
