"""What the alerts remember from one week to the next. It is JSON, and about no learner."""

from typing import Any

import msgspec

from trustcast.alerts.measurement import Measurement


class Gap(msgspec.Struct):
    """A feed that looks wrong."""

    check: str
    since: float  # the term day from which it was read
    found: float  # the term day of the run that found it
    week: int  # in which it began
    reading: Measurement


class Drop(msgspec.Struct):
    """One fall in trust, however many classes it reaches."""

    week: int  # whose predictions are contradicted
    classes: list[str]
    explained: bool  # by a gap in the marks or the submissions


class State(msgspec.Struct):
    classes: tuple[str, ...] = ()
    gaps: dict[str, Gap] = {}
    read_from: dict[str, float] = {}  # by feed, the term day before which a gap is old news
    drop: Drop | None = None
    sound_from: int = 0  # the first week that can be judged: after a fault, or a change of classes
    under_floor: list[str] = []
    work: tuple[int, int, float] = (0, 0, 0)  # the submissions, the marks and their sum

    @classmethod
    def from_json(cls, said: Any) -> "State":
        return msgspec.convert(said, cls)

    def to_json(self) -> Any:
        return msgspec.json.decode(msgspec.json.encode(self, enc_hook=float))
