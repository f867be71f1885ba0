"""Caliper 1.1 and 1.2 events and envelopes."""

import re
from typing import Any

import msgspec

from consumers.common import people
from consumers.streams import canvas
from consumers.streams.decoding import JsonObject, items_of
from consumers.streams.document import ABSENT, Document, ParseCache, encode
from consumers.streams.statement import (
    TITLE_LENGTH,
    Action,
    AssessmentRef,
    IgnoredError,
    Kind,
    Person,
    RefusedError,
    Statement,
    normal_id,
)

REQUIRED = "it has no `sensor` or `eventTime`"
_NONE: JsonObject = {}
_COURSES = ("CourseOffering", "CourseSection")
_ENROLMENT_ACTIONS: dict[str, Kind] = {"Activated": "enrolment", "Deactivated": "withdrawal"}
_COURSE_IN_URL = re.compile(r"(https?://[^/]+)/courses?/((?:course|ccx)-v1:[^/?#]+)")


def recognises(document: Document) -> bool:
    return bool(document.event_time) or not (document.sensor is document.json_ld_context is ABSENT)


def unpack(document: Document) -> list[bytes] | None:
    """The items of an envelope, if this is one."""
    return None if document.data is ABSENT else items_of(document.data)


def parse(event: Document) -> Statement:
    if event.action is ABSENT is not event.type and not bytes(event.type).endswith(b'Event"'):
        raise IgnoredError("a Caliper entity describes something, and is no event")
    parts = event.action, event.object, event.generated, event.group, event.membership
    referrer = event.referrer if event.group is ABSENT else None
    action, actor = _actions[encode((*parts, referrer))], _actors[encode(event.actor)]
    if not (person := action.learner):
        if isinstance(actor, str):
            raise IgnoredError(actor)
        person = actor
    elif isinstance(actor, Person):
        if actor.id == person.id:
            person = actor if actor.name else person
            if action.actor_is_staff and action.kind == "submission":  # such as a quiz's preview
                action = msgspec.structs.replace(action, kind="teaching")
        elif action.actor_is_staff:
            action = msgspec.structs.replace(action, instructor=actor.id)
    return Statement(normal_id(event.id), event.event_time, person, action)


def _parse_action(parts: list[Any]) -> Action:
    verb, *entities = parts
    if not isinstance(verb, str) or entities[0] is None:
        raise ValueError("an event has an action and an object")
    target, generated, group, membership, referrer = map(_entity, entities)
    groups = [group, _entity(membership.get("organization"))]
    action = Action(courses=_courses(target, groups, referrer), course_title=group.get("name"))
    roles = membership.get("roles") or ()
    is_learner = any("Learner" in role for role in ([roles] if isinstance(roles, str) else roles))
    action.actor_is_staff = not is_learner and (bool(roles) or verb == "Graded")
    action.role_is_missing = not roles and canvas.is_a(groups[1], "course")
    if verb == "Graded":
        _set_mark(action, target, generated)
    elif canvas.is_a(target, "enrollment"):
        canvas.set_enrolment(action, target)
    elif verb == "Submitted":
        if assignee := _property(target, "assignee"):
            action.learner = _learner(assignee["id"], assignee.get("name"))
        action.kind = "teaching" if action.actor_is_staff and not assignee else "submission"
        action.assessment = _assessment(_property(target, "assignable") or target)
    elif action.actor_is_staff:
        action.kind = "teaching"
    elif target.get("type") in _COURSES and verb in _ENROLMENT_ACTIONS:
        action.kind = _ENROLMENT_ACTIONS[verb]
    return action


def _set_mark(action: Action, attempt: JsonObject, generated: JsonObject) -> None:
    """The actor is the marker, often software. The learner is the attempt's assignee."""
    score = _entity(generated.get("score")) or generated
    attempt = attempt if _property(attempt, "assignee") else _entity(score.get("attempt"))
    if not (assignee := _property(attempt, "assignee")):
        raise RefusedError("the grade event names no assignee")
    assignable = _property(attempt, "assignable")
    action.learner = _learner(assignee["id"], assignee.get("name"))
    action.assessment = _assessment(assignable)
    if score.get("scoreGiven") is None:
        is_blank = score.get("type") == "Score" or canvas.is_a(attempt, "submission")
        if not is_blank or canvas.fields(score).get("grade") or not action.assessment:
            raise IgnoredError("the grade event holds no mark")
        action.kind = "cleared_mark"
    elif score.get("maxScore") == 0:
        raise IgnoredError("the work is worth no points")
    else:
        action.kind, action.score = "mark", float(score["scoreGiven"])
        action.out_of = float(score.get("maxScore") or assignable.get("maxScore") or 0)


def _parse_actor(value: Any) -> Person | str:
    """The person, or why this actor's own activity is ignored."""
    actor = _entity(value)
    if actor.get("type", "Person") != "Person":
        return "what software does is no learner's activity"
    try:
        return _learner(actor["id"], actor.get("name"))
    except IgnoredError as reason:
        return str(reason)


_actions, _actors = ParseCache(_parse_action), ParseCache(_parse_actor)


def _learner(identity: str, name: str | None) -> Person:
    if people.is_nobody(name) or people.is_nobody(identity.rpartition("/")[2]):
        raise IgnoredError(people.NOBODY)
    return Person(identity.strip(), name)


def _courses(target: JsonObject, groups: list[JsonObject], referrer: JsonObject) -> tuple[str, ...]:
    if any(groups):
        found = [*groups, *(_entity(each.get("subOrganizationOf")) for each in groups)]
    else:
        found = [e for e in (target, _property(target, "isPartOf")) if e.get("type") in _COURSES]
    named = [each["id"].strip() for each in found if each]
    if courses := tuple(dict.fromkeys([*canvas.courses(target, named), *named])):
        return courses
    matches = (_COURSE_IN_URL.match(page.get("id", "")) for page in (referrer, target))
    return tuple(f"{match[1]}/course/{match[2]}" for match in matches if match)


def _assessment(entity: JsonObject) -> AssessmentRef | None:
    if "id" not in entity:
        return None
    identity = entity["id"].strip().partition("?ver=")[0]
    title = (entity.get("name") or "").strip()[:TITLE_LENGTH] or None
    is_part = entity.get("type") == "AssessmentItem"
    # Canvas marks a quiz under its assignment's id, and reports that assignment's submission too.
    is_part |= canvas.is_a(entity, "quiz")
    return AssessmentRef(identity, title, entity.get("dateToSubmit"), is_part)


def _property(entity: JsonObject, name: str) -> JsonObject:
    """Open edX puts some properties among the extensions."""
    return _entity(entity.get(name) or (entity.get("extensions") or _NONE).get(name))


def _entity(value: Any) -> JsonObject:
    """An entity may be given as its id alone."""
    return {"id": value} if isinstance(value, str) else value or _NONE
