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

    def over(self, earlier: "ScreenAnswers") -> "ScreenAnswers":
        """These answers, with their blanks filled from earlier ones to the same screen.

        >>> ScreenAnswers("bars", 5, (None, 2, None)).over(ScreenAnswers("bars", 60, (7, 7, None)))
        ScreenAnswers(screen='bars', seconds=60, given=(7, 2, None))
        """
        if earlier.screen != self.screen:
            return self
        given = tuple(new or old for new, old in zip(self.given, earlier.given, strict=True))
        return ScreenAnswers(self.screen, max(self.seconds, earlier.seconds), given)


class Participant(msgspec.Struct, frozen=True):
    learner: str
    screens: tuple[str, ...]
    week: int
    group: str | None
    predicted: str
    computed_trust: float
    pseudonym: str = msgspec.field(default_factory=lambda: "p" + secrets.token_hex(6))
    draft: ScreenAnswers | None = None
