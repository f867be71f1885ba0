"""What Canvas Live Events add to Caliper: ids that are URNs, and an extension on each entity."""

import re

from consumers.common import people
from consumers.streams.decoding import JsonObject
from consumers.streams.statement import Action, IgnoredError, Kind, Person

_URN = "urn:instructure:canvas:"
_COURSE = re.compile(rf"{_URN}course:[^:]+")
_STATES: dict[str, Kind] = {
    "active": "enrolment",
    "creation_pending": "enrolment",
    "invited": "enrolment",
    "deleted": "withdrawal",
    "inactive": "withdrawal",
    "rejected": "withdrawal",
    "completed": "conclusion",
}


def is_a(entity: JsonObject, kind: str) -> bool:
    return str(entity.get("id")).startswith(f"{_URN}{kind}:")


def fields(entity: JsonObject) -> JsonObject:
    return (entity.get("extensions") or {}).get("com.instructure.canvas") or {}


def courses(target: JsonObject, groups: list[str]) -> list[str]:
    """The course that the object states, and those that the groups are or are sections of."""
    matches = map(_COURSE.match, [str(fields(target).get("course_id")), *groups])
    return [match[0] for match in matches if match]


def set_enrolment(action: Action, enrolment: JsonObject) -> None:
    """The actor is whoever made the change. The learner, role and state are in the extension."""
    stated = fields(enrolment)
    if not stated.get("user_id"):
        raise IgnoredError("a change of an enrolment's access names no learner")
    user = str(stated["user_id"]).strip().removeprefix(f"{_URN}user:")
    action.learner = Person(f"{_URN}user:{user}", stated.get("user_name"))
    action.kind = _STATES[stated["workflow_state"]]
    action.membership = enrolment["id"].rpartition(":")[2]
    if stated["type"] != "StudentEnrollment":  # a teacher, an observer or the test student
        if action.kind != "enrolment":
            raise IgnoredError(people.STAFF)
        action.kind = "teaching"
