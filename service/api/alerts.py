"""Every alert that fires now, to read."""

from fastapi import APIRouter
from pydantic import BaseModel

from service.access.bearer import needs
from service.answered_alerts import AlertAnswer
from service.dependencies import Current
from trustcast.programs.wording import words
from trustcast.results.notices import CourseNotice
from trustcast.store.alerting import acknowledgements, firing

router = APIRouter(tags=["alerts"], dependencies=[needs("courses:read", unless_private=True)])


class FiringAlert(BaseModel):
    """It is about a `program`, or about a `course` and `year` and perhaps an outside `model`."""

    program: str | None
    course: str | None
    year: str | None
    model: str | None
    kind: str
    scope: str
    message: str
    acknowledgement: AlertAnswer | None


@router.get("/api/alerts")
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
