"""Every alert that fires now, to read, acknowledge and mute."""

from datetime import date

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field

from service import answering
from service.access.bearer import needs
from service.access.recording import TokenLog
from service.answered_alerts import AlertAnswer
from service.dependencies import Current
from trustcast.errors import InputError
from trustcast.programs.wording import words
from trustcast.results.notices import AlertId, CourseNotice
from trustcast.store.alerting import acknowledgements, firing
from trustcast.store.database import Connection

router = APIRouter(tags=["alerts"])


class NamedAlert(BaseModel):
    """It is about a `program`, or about a `course` and `year` and perhaps an outside `model`."""

    program: str | None = None
    course: str | None = None
    year: str | None = None
    model: str | None = None
    kind: str
    scope: str

    @property
    def id(self) -> AlertId:
        return AlertId(*(getattr(self, name) or "" for name in AlertId._fields))


class FiringAlert(NamedAlert):
    message: str
    acknowledgement: AlertAnswer | None


class Chosen(BaseModel, extra="forbid"):
    """An item of `GET /api/alerts` can be sent as it is."""

    alerts: list[NamedAlert] = Field(min_length=1)


class Answer(Chosen):
    """Without `muted_until` an earlier mute stays, and without a comment an earlier one does."""

    comment: str = Field(default="", pattern=r"^[^\x00]*$")
    muted_until: date | None = None


@router.get("/api/alerts", dependencies=[needs("courses:read", unless_private=True)])
def firing_alerts(context: Current) -> list[FiringAlert]:
    """The alerts of programs, courses and outside models that fire, muted or not."""
    with context.store.read() as db:
        notices, answers = firing.everywhere(db), acknowledgements.standing(db)
    return [
        FiringAlert.model_validate(
            {name: value or None for name, value in each.id._asdict().items()}
            | {"acknowledgement": AlertAnswer.of(answers.get(each.id))}
            | {
                "message": each.alert.message
                if isinstance(each, CourseNotice)
                else str(words(each.drop, "en"))
            }
        )
        for each in notices
    ]


@router.post("/api/alerts/acknowledge", status_code=204, dependencies=[needs("alerts:write")])
def acknowledge_alerts(request: Request, context: Current, log: TokenLog, answer: Answer) -> None:
    """Acknowledge alerts and, with `muted_until`, mute them through that day in UTC."""
    with context.store.read() as db:
        alerts = _firing(db, answer)
    author = f"the token “{request.state.token_name}”"
    try:
        answering.acknowledge(
            context.store, log, alerts, author, answer.comment, answer.muted_until
        )
    except InputError as error:
        raise HTTPException(422, str(error)) from None


@router.post("/api/alerts/withdraw", status_code=204, dependencies=[needs("alerts:write")])
def withdraw_answers(context: Current, log: TokenLog, chosen: Chosen) -> None:
    """Delete the alerts' comments, and end their mutes."""
    with context.store.write() as db:
        answering.withdraw(db, log, _firing(db, chosen))


def _firing(db: Connection, chosen: Chosen) -> set[AlertId]:
    known = {each.id for each in firing.everywhere(db)}
    for place, alert in enumerate(chosen.alerts):
        if alert.id not in known:
            raise HTTPException(409, f"alerts[{place}] is not firing, so nothing was changed")
    return {alert.id for alert in chosen.alerts}
