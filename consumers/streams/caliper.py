"""Caliper 1.1 and 1.2 events and envelopes."""

import re
from typing import Annotated, Any, ClassVar

import msgspec

from consumers.common import people
from consumers.streams.decoding import Document
from consumers.streams.fast_path import ABSENT, Outline
from consumers.streams.statement import IgnoredError, Kind, RefusedError, Statement, Work, any_case

_NONE: Document = {}
_COURSES = ("CourseOffering", "CourseSection")
_OF_A_COURSE: dict[str, Kind] = {"Activated": "enrolment", "Deactivated": "withdrawal"}
_IN_ADDRESS = re.compile(r"(https?://[^/]+)/courses?/((?:course|ccx)-v1:[^/?#]+)")


def recognises(document: Document) -> bool:
    return "eventTime" in document or "sensor" in document or "@context" in document


def unpack(document: Document) -> list[Any]:
    """The items of an envelope, or the one that this is."""
    inside = document.get("data")
    return inside if isinstance(inside, list) else [document]


def read(event: Document) -> Statement:
    if "action" not in event and "type" in event and not event["type"].endswith("Event"):
        raise IgnoredError("a Caliper entity describes something, and is no event")
    action, actor, thing = event["action"], _entity(event["actor"]), _entity(event["object"])
    deed = Statement("activity", any_case(event.get("id")), event.get("eventTime"))
    deed.courses = _courses(event, thing)
    deed.course_title = _entity(event.get("group")).get("name")
    if action == "Graded":
        _read_grade(deed, event, thing)
        if actor.get("type") == "Person" and actor["id"] != deed.person:
            deed.teacher = actor["id"].strip()
        return deed
    if actor.get("type", "Person") != "Person":
        raise IgnoredError("what software does is no learner's activity")
    _read_person(deed, actor)
    roles = _entity(event.get("membership")).get("roles") or ()
    if roles and not any("Learner" in role for role in [roles, *roles]):
        deed.kind = "teaching"
    elif thing.get("type") in _COURSES and action in _OF_A_COURSE:
        deed.kind = _OF_A_COURSE[action]
    elif action == "Submitted":
        deed.kind, deed.work = "submission", _work(_inner(thing, "assignable") or thing)
    return deed


def _read_grade(deed: Statement, event: Document, attempt: Document) -> None:
    """The actor is whoever marks, and as a rule is software."""
    generated = _entity(event.get("generated"))
    score = _entity(generated.get("score")) or generated
    attempt = attempt if _inner(attempt, "assignee") else _entity(score.get("attempt"))
    if not (learner := _inner(attempt, "assignee")):
        raise RefusedError("the grade event names no assignee")
    _read_person(deed, learner)
    if score.get("scoreGiven") is None or score.get("maxScore") == 0:
        raise IgnoredError("the grade event holds no mark")
    work = _inner(attempt, "assignable")
    deed.kind, deed.work = "mark", _work(work)
    deed.score = float(score["scoreGiven"])
    deed.out_of = float(score.get("maxScore") or work.get("maxScore") or 0)


def _read_person(deed: Statement, person: Document) -> None:
    deed.person, deed.name = person["id"].strip(), person.get("name")
    if people.is_nobody(deed.name) or people.is_nobody(deed.person.rpartition("/")[2]):
        raise IgnoredError(people.NOBODY)


def _courses(event: Document, thing: Document) -> tuple[str, ...]:
    group = _entity(event.get("group") or _entity(event.get("membership")).get("organization"))
    if group:
        found = [group, _entity(group.get("subOrganizationOf"))]
    else:
        found = [e for e in (thing, _inner(thing, "isPartOf")) if e.get("type") in _COURSES]
    if courses := tuple(each["id"].strip() for each in found if each):
        return courses
    pages = (_entity(event.get("referrer")), thing)
    named = (_IN_ADDRESS.match(page.get("id", "")) for page in pages)
    return tuple(f"{match[1]}/course/{match[2]}" for match in named if match)


def _work(thing: Document) -> Work | None:
    if "id" not in thing:
        return None
    identity = thing["id"].strip().partition("?ver=")[0]
    title, is_question = thing.get("name"), thing.get("type") == "AssessmentItem"
    return Work(identity, title and title.strip()[:120], thing.get("dateToSubmit"), is_question)


def _inner(entity: Document, name: str) -> Document:
    """Open edX puts some properties among the extensions."""
    return _entity(entity.get(name) or (entity.get("extensions") or _NONE).get(name))


def _entity(value: Any) -> Document:
    """An entity may be given as its id alone."""
    return {"id": value} if isinstance(value, str) else value or _NONE


class _Membership(msgspec.Struct, gc=False):
    roles: msgspec.Raw = ABSENT
    organization: msgspec.Raw = ABSENT


class Click(Outline, kw_only=True, rename={"time": "eventTime"}):
    read_whole = read
    plainest: ClassVar[Document] = {"actor": "anyone", "action": "Viewed", "object": {}}

    time: str
    action: Annotated[str, msgspec.Meta(pattern="^(?!Graded)")]
    object: msgspec.Raw
    group: msgspec.Raw = ABSENT
    membership: _Membership | None = None
    referrer: msgspec.Raw = ABSENT
    course: None = None


class _Envelope(msgspec.Struct):
    sensor: str
    data: list[Click]


CLICK_MARK = b'"eventTime"'
_bare = msgspec.json.Decoder(Click).decode
_enveloped = msgspec.json.Decoder(_Envelope).decode


def decode_clicks(message: bytes) -> Any:
    return _enveloped(message).data if b'"sensor"' in message else _bare(message)
