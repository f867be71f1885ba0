"""An alert of a course or of a program, as people are told of it and answer it."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

import msgspec

from trustcast.events.batch import YearId
from trustcast.results.alerts import Alert
from trustcast.results.models import ALERT_SCOPES
from trustcast.results.programs import ProgramDrop


class AlertId(NamedTuple):
    """What an alert is about. A field that does not apply is empty."""

    program: str
    course: str
    year: str
    model: str
    kind: str
    scope: str

    @classmethod
    def of_course(cls, name: YearId, alert: Alert) -> "AlertId":
        model = alert.facts.get("model", "")
        return cls("", *name, model, alert.kind, ALERT_SCOPES[alert.kind] if model else alert.scope)

    @classmethod
    def of_program(cls, program: str) -> "AlertId":
        """A program's drop is one alert, however many classes it reaches."""
        return cls(program, "", "", "", "trust_drop", "overall")


class CourseNotice(msgspec.Struct, frozen=True, tag="course"):
    name: YearId
    week: int  # the latest that is published
    alert: Alert
    reminder: bool = False  # its mute has ended

    @property
    def id(self) -> AlertId:
        return AlertId.of_course(self.name, self.alert)

    @property
    def firing(self) -> bool:
        return self.alert.state == "firing"

    @property
    def week_number(self) -> int:
        return self.week


class ProgramNotice(msgspec.Struct, frozen=True, tag="program"):
    program: str
    week: date  # the latest that is pooled
    drop: ProgramDrop | None  # None if it went when its weeks were run again
    reminder: bool = False

    @property
    def id(self) -> AlertId:
        return AlertId.of_program(self.program)

    @property
    def firing(self) -> bool:
        return self.drop is not None and self.drop.firing

    @property
    def week_number(self) -> int:
        return self.week.toordinal()


Notice = CourseNotice | ProgramNotice


@dataclass(frozen=True)
class Acknowledgement:
    """A manager's answer to an alert. It lasts until the alert ends."""

    at: datetime
    author: str
    comment: str
    public_comment: str  # with learners' names, ids and addresses masked
    muted_until: datetime | None  # kept once it has passed
    reminded: bool  # people have been told that the mute has ended
    withdrawn: bool
    week_number: int  # of the last week in which the alert was seen to fire

    @property
    def last_muted_day(self) -> date | None:
        return (self.muted_until - timedelta(microseconds=1)).date() if self.muted_until else None

    def is_muted(self, now: datetime) -> bool:
        return self.muted_until is not None and now < self.muted_until
