"""Alerts with their acknowledgements, as the API gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from pydantic import BaseModel

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.results import Alert
from trustcast.results.notices import Acknowledgement, AlertId

Answers = Mapping[AlertId, Acknowledgement]


class AlertAnswer(BaseModel):
    """In `comment`, learners are masked. A mute lasts through `muted_until`, in UTC."""

    at: datetime
    comment: str
    muted: bool
    muted_until: date | None

    @classmethod
    def of(cls, answer: Acknowledgement | None) -> "AlertAnswer | None":
        if answer is None:
            return None
        return cls(
            at=answer.at,
            comment=answer.public_comment,
            muted=answer.is_muted(clock.now()),
            muted_until=answer.last_muted_day,
        )


@dataclass(frozen=True)
class AlertWithAnswer(Alert):
    """An alert that starts or stops. Only one that still fires can have an acknowledgement."""

    acknowledgement: AlertAnswer | None = None


def with_answers(name: YearId, changes: Sequence[Alert], answers: Answers) -> list[AlertWithAnswer]:
    last = {AlertId.of_course(name, each): each for each in changes}
    current = {id(x): answers.get(key) for key, x in last.items() if x.state == "firing"}
    return [
        AlertWithAnswer(**vars(each), acknowledgement=AlertAnswer.of(current.get(id(each))))
        for each in changes
    ]
