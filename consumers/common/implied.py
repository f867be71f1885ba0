"""Enrolments and assessments that a platform never states, but that its events imply.

Each has one fixed id in its year, so it is stored once however often it is implied. That id is
also what takes back the enrolment of someone who turns out to be staff.
"""

from typing import Any

from trustcast import limits
from trustcast.events.batch import Batch, YearId
from trustcast.events.check import check_each
from trustcast.events.ids import IMPLIED_ENROLMENT

Event = dict[str, Any]
# The time of events that hold for the whole year, and an earlier one for defaults.
ALWAYS = f"{limits.FIRST_YEAR}-01-02T00:00:00Z"
_BEFORE_ALWAYS = f"{limits.FIRST_YEAR}-01-01T00:00:00Z"


def event(kind: str, year: YearId, time: str, **fields: Any) -> Event:
    return {"type": kind, "course": year.course, "year": year.year, "time": time, **fields}


def enrolment_id(learner: str) -> str:
    return IMPLIED_ENROLMENT + learner


class Implied:
    def __init__(self) -> None:
        self._events: dict[tuple[YearId, str, str], Event] = {}

    def learner(
        self,
        year: YearId,
        learner: str,
        time: str,
        name: str | None = None,
        email: str | None = None,
    ) -> None:
        """Enrolled since they were first seen."""
        known = self._events.get((year, "enrolment", learner))
        if known is None:
            about = {"id": enrolment_id(learner), "learner": learner, "name": name, "email": email}
            self._events[year, "enrolment", learner] = event("enrolment", year, time, **about)
        elif time < known["time"] or (name and not known["name"]):
            known |= {"time": min(time, known["time"]), "name": known["name"] or name}

    def staff(self, year: YearId, person: str) -> None:
        self._events[year, "staff", person] = event(
            "retraction", year, ALWAYS, id=f"staff/{person}", target=enrolment_id(person)
        )

    def assessment(self, year: YearId, identity: str, title: str | None, due: str | None) -> None:
        """With no weight, so that such assessments count equally until any is given one."""
        self._events[year, "assessment", identity] = event(
            "assessment", year, _BEFORE_ALWAYS,
            id=f"assessment/{identity}", assessment=identity, title=title, due=due, weight=0,
        )  # fmt: skip

    def events(self) -> list[Event]:
        return [
            implied
            for (year, kind, who), implied in self._events.items()
            if kind != "enrolment" or (year, "staff", who) not in self._events
        ]

    def batch(self) -> Batch:
        events = self.events()
        return check_each(events, lambda row: f"an implied {events[row]['type']}")
