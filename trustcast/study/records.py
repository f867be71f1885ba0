"""A study, those who take part, and what they send."""

import secrets
from datetime import datetime

import msgspec

from trustcast.events.batch import YearId
from trustcast.study.questionnaires import Wording


class Study(msgspec.Struct, frozen=True):
    id: int
    course: str
    year: str
    started_at: datetime
    closed_at: datetime | None
    explanations: tuple[str, ...]
    wording: Wording
    note: str = ""
    simulated: bool = False  # some of its answers were made up by the demo

    @property
    def name(self) -> YearId:
        return YearId(self.course, self.year)


class ScreenAnswers(msgspec.Struct, frozen=True):
    """The answers on one screen, and how long they took."""

    screen: str
    seconds: float
    given: tuple[int | None, ...]


class Participant(msgspec.Struct, frozen=True):
    learner: str
    screens: tuple[str, ...]
    week: int
    group: str | None
    predicted: str
    computed_trust: float
    pseudonym: str = msgspec.field(default_factory=lambda: "p" + secrets.token_hex(6))
    draft: ScreenAnswers | None = None
