"""xAPI statements, as Moodle's Logstore, Open edX, Jisc and Learning Locker write them."""

import re
from functools import lru_cache
from typing import Any

from consumers.common import people
from consumers.streams.decoding import JsonObject, items_of
from consumers.streams.document import (
    ABSENT,
    JISC_AREA,
    MOODLE_INFO,
    Document,
    ParseCache,
    decode,
    encode,
)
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

REQUIRED = "a statement has an actor, verb and object"
_NONE: JsonObject = {}
_ANYONE = Person("")  # it does not matter who voids a statement
_COURSES = ("course", "coursearea")
_QUESTIONS = ("cmi.interaction", "question", "slot")
_ATTEMPTS = ("attempt", "submission", "lesson-session", "scorm-content-object")
_SURVEYS = ("survey", "feedback")
_ENROLMENT_VERBS: dict[str, Kind] = {
    "enrolled": "enrolment",
    "registered": "enrolment",
    "unenrolled": "withdrawal",
    "unregistered": "withdrawal",
    "leave": "withdrawal",
    "suspended": "withdrawal",
    "resumed": "enrolment",
}
_JISC_DUE = "http://xapi.jisc.ac.uk/dueDate"
# Moodle's events that only a teacher or a manager can cause.
_TEACHING = re.compile(
    r"\\(course_(module_|section_)?(created|updated|deleted)|course_completion_updated"
    r"|submission_(un)?locked|question_created|questions_imported|essay_assessed|chapter_created"
    r"|group_(created|deleted)|badge_updated|all_responses_viewed)$"
)
_PACKAGE = "/mod/imscp/"  # Moodle types this as a course


def recognises(document: Document) -> bool:
    return not (document.verb is document.statement is document.statements is ABSENT)


def unpack(document: Document) -> list[bytes] | None:
    """The statements of a record store's answer to a query, if this is one."""
    return None if document.statements is ABSENT else items_of(document.statements)


def parse(record: Document) -> Statement:
    """A statement, bare or in a Learning Locker record."""
    source = record if record.statement is ABSENT else decode(record.statement)
    identity, time = normal_id(source.id), source.timestamp or source.stored or record.stored
    if record.voided is True and identity:
        return Statement(f"voided/{identity}", time, _ANYONE, Action("voiding", target=identity))
    action = _actions[encode((source.verb, source.object, source.context, source.result))]
    person = _ANYONE if action.kind == "voiding" else _actors[encode(source.actor)]
    return Statement(identity, time, person, action)


def _parse_action(parts: list[Any]) -> Action:
    verb, target, context, result = parts
    verb = _last_word(verb if isinstance(verb, str) else verb["id"])
    if verb == "voided":
        return Action("voiding", target=normal_id(target["id"]))
    if target.get("objectType") == "SubStatement":
        raise IgnoredError("a sub-statement is a plan, not something done")

    action, context, result = Action(), context or _NONE, result or _NONE
    related = context.get("contextActivities") or _NONE
    parents = _as_list(related.get("parent"))
    _set_course(action, [*parents, *_as_list(related.get("grouping")), target], context)
    action.instructor = _identify(context.get("instructor") or _NONE)

    moodle = (_extension(context, MOODLE_INFO) or _NONE).get("event_name", "")
    is_course = _type(target) in _COURSES
    if _is_teaching(moodle):
        action.kind = "teaching"
    elif is_course and verb in _ENROLMENT_VERBS:
        action.kind = _ENROLMENT_VERBS[verb]
    elif score := _score(result.get("score") or _NONE):
        if is_course:
            raise IgnoredError("a course's total is not a mark")
        action.assessment = _assessment(target, parents)
        action.kind = _kind_of_score(moodle, score[0])
        action.score, action.out_of = score
    elif _is_submission(verb, target, result) and not moodle.endswith("completion_updated"):
        action.kind, action.assessment = "submission", _assessment(target, parents)
    return action


def _parse_actor(actor: JsonObject) -> Person:
    if actor.get("objectType") == "Group":
        raise IgnoredError("a group's statement names no one learner")
    if not (identity := _identify(actor)):
        raise RefusedError("the statement's actor has no account, mailbox or OpenID")
    name = _first(actor.get("name"))
    if identity == "0" or people.is_nobody(identity) or people.is_nobody(name):
        raise IgnoredError(people.NOBODY)
    return Person(identity, name, identity if "mbox" in actor else None)


_actions, _actors = ParseCache(_parse_action), ParseCache(_parse_actor)


def _identify(agent: JsonObject) -> str | None:
    if mailbox := agent.get("mbox"):
        return str(_first(mailbox).strip().lower().removeprefix("mailto:"))
    account = _first(agent.get("account")) or _NONE
    identity = account.get("name", _first(agent.get("openid") or agent.get("mbox_sha1sum")))
    return None if identity is None else str(identity).strip()


def _set_course(action: Action, activities: list[JsonObject], context: JsonObject) -> None:
    found = [a for a in activities if _type(a) in _COURSES and _PACKAGE not in a["id"]]
    courses = [course["id"] for course in found]
    if area := _extension(context, JISC_AREA):
        courses += [name for name in _first(area).values() if isinstance(name, str)]
    action.courses = tuple(map(str.strip, courses))
    if found:
        action.course_title = _title(found[0])
    elif not courses:
        action.activities = tuple(str(each["id"]) for each in activities if "id" in each)


def _score(score: JsonObject) -> tuple[float, float] | None:
    """`scaled` comes last: Moodle runs it from -1 to 1, and some platforms leave it at 0."""
    raw, maximum, scaled = score.get("raw"), score.get("max"), score.get("scaled")
    if raw is not None and maximum is not None:
        minimum = float(score.get("min") or 0)
        return (
            (float(raw) - minimum, float(maximum) - minimum) if float(maximum) > minimum else None
        )
    if scaled is not None:
        return max(float(scaled), 0), 1
    return None if raw is None else (float(raw), 0)  # the course file may know the maximum


def _kind_of_score(moodle_event: str, score: float) -> Kind:
    """Moodle's plug-in sends a number even where Moodle has no grade."""
    if moodle_event.endswith("attempt_abandoned"):
        return "submission"
    if moodle_event.endswith("attempt_submitted") and score == 0:  # or an essay awaits marking
        return "submission"
    return "cleared_mark" if moodle_event.endswith("submission_graded") and score < 0 else "mark"


def _is_submission(verb: str, target: JsonObject, result: JsonObject) -> bool:
    if verb in ("submit", "submitted"):
        return _type(target) not in _SURVEYS
    if verb != "completed" or result.get("completion") is False:
        return False
    return (
        _type(target) in ("assessment", "assignment", "attempt") or "/mod/assign/" in target["id"]
    )


def _assessment(target: JsonObject, parents: list[JsonObject]) -> AssessmentRef | None:
    is_part = _is_part(target)
    if _type(target) in _ATTEMPTS and parents and _type(parents[0]) not in (*_COURSES, "section"):
        target = parents[0]
    if "id" not in target:
        return None
    due = _extension(target.get("definition") or _NONE, _JISC_DUE)
    return AssessmentRef(target["id"].strip(), _title(target), due, is_part)


def _is_part(activity: JsonObject) -> bool:
    """A question or an H5P sub-content. H5P also types a whole exercise as an interaction."""
    definition = activity.get("definition") or _NONE
    h5p = {key.rpartition("/")[2] for key in definition.get("extensions") or ()}
    if "subContentId=" in activity.get("id", "") or "h5p-subContentId" in h5p:
        return True
    if definition.get("interactionType") == "compound" or "h5p-local-content-id" in h5p:
        return False
    return "interactionType" in definition or _type(activity) in _QUESTIONS


def _extension(owner: JsonObject, key: str) -> Any:
    """Under its key, or that key as Learning Locker escapes it."""
    extensions = owner.get("extensions") or _NONE
    return extensions.get(key) or extensions.get(key.replace(".", "&46;"))


@lru_cache(2**10)
def _is_teaching(event_name: str) -> bool:
    return bool(_TEACHING.search(event_name))


@lru_cache(2**10)
def _last_word(iri: str) -> str:
    """Vocabularies differ in their hosts, and agree on the last word."""
    return re.split("[/#]", iri.strip().rstrip("/"))[-1].lower()


def _type(activity: JsonObject) -> str:
    return _last_word((activity.get("definition") or _NONE).get("type") or "")


def _title(activity: JsonObject) -> str | None:
    names = (activity.get("definition") or _NONE).get("name") or _NONE
    return names[min(names)].strip()[:TITLE_LENGTH] if names else None


def _as_list(activities: Any) -> list[JsonObject]:
    return activities if isinstance(activities, list) else [activities] if activities else []


def _first(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value
