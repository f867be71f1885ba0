"""xAPI statements, as Moodle's Logstore, Open edX, Jisc and Learning Locker write them."""

import re
from functools import lru_cache
from typing import Any, ClassVar

import msgspec

from consumers.common import people
from consumers.streams.decoding import Document
from consumers.streams.fast_path import ABSENT, Outline
from consumers.streams.statement import IgnoredError, Kind, RefusedError, Statement, Work, any_case

_NONE: Document = {}
_COURSES = ("course", "coursearea")
_QUESTIONS = ("cmi.interaction", "question", "slot")
_TRIES = ("attempt", "submission", "lesson-session", "scorm-content-object")
_SURVEYS = ("survey", "feedback")
_OF_A_COURSE: dict[str, Kind] = {
    "enrolled": "enrolment",
    "registered": "enrolment",
    "unenrolled": "withdrawal",
    "unregistered": "withdrawal",
    "leave": "withdrawal",
    "suspended": "suspension",
    "resumed": "return",
}
_MOODLE = "http://lrs.learninglocker.net/define/extensions/info"
_JISC = "http://xapi.jisc.ac.uk/"
# Moodle's events that only a teacher or a manager can cause.
_TEACHING = re.compile(
    r"\\(course_(module_|section_)?(created|updated|deleted)|course_completion_updated"
    r"|submission_(un)?locked|question_created|questions_imported|essay_assessed|chapter_created"
    r"|group_(created|deleted)|badge_updated|all_responses_viewed)$"
)
_PACKAGE = "/mod/imscp/"  # Moodle types this as a course


def recognises(document: Document) -> bool:
    return "verb" in document or "statement" in document or "statements" in document


def unpack(document: Document) -> list[Any]:
    """The statements of a record store's answer, or the one that this is."""
    inside = document.get("statements")
    return inside if isinstance(inside, list) else [document]


def read(record: Document) -> Statement:
    statement = record.get("statement", record)
    identity, time = any_case(statement.get("id")), statement.get("timestamp")
    time = time or statement.get("stored") or record.get("stored")
    if record.get("voided") is True and identity:
        return Statement("voiding", f"voided/{identity}", time, target=identity)
    verb = statement["verb"]
    verb = _word(verb if isinstance(verb, str) else verb["id"])
    thing, context = statement["object"], statement.get("context") or _NONE
    if verb == "voided":
        return Statement("voiding", identity, time, target=any_case(thing["id"]))
    if thing.get("objectType") == "SubStatement":
        raise IgnoredError("a sub-statement is a plan, not something done")

    deed = Statement("activity", identity, time)
    _read_actor(deed, statement["actor"])
    around = context.get("contextActivities") or _NONE
    parents = _listed(around.get("parent"))
    _read_course(deed, [*parents, *_listed(around.get("grouping")), thing], context)
    if (teacher := context.get("instructor")) and (named := _identify(teacher)) != deed.person:
        deed.teacher = named

    moodle = ((context.get("extensions") or _NONE).get(_MOODLE) or _NONE).get("event_name", "")
    kind, result = _type(thing), statement.get("result") or _NONE
    if _is_teaching(moodle):
        deed.kind = "teaching"
    elif kind in _COURSES and verb in _OF_A_COURSE:
        deed.kind = _OF_A_COURSE[verb]
    elif marked := _score(result.get("score") or _NONE):
        if kind in _COURSES:
            raise IgnoredError("a course's total is not a mark")
        deed.kind, deed.work = "mark", _work(thing, parents)
        deed.score, deed.out_of = marked
    elif _hands_in(verb, thing, result) and not moodle.endswith("completion_updated"):
        deed.kind, deed.work = "submission", _work(thing, parents)
    return deed


def _read_actor(deed: Statement, actor: Document) -> None:
    if actor.get("objectType") == "Group":
        raise IgnoredError("a group's statement names no one learner")
    if not (person := _identify(actor)):
        raise RefusedError("the statement's actor has no account, mailbox or OpenID")
    deed.person, deed.name = person, _first(actor.get("name"))
    if person == "0" or people.is_nobody(person) or people.is_nobody(deed.name):
        raise IgnoredError(people.NOBODY)
    if "mbox" in actor:
        deed.email = person


def _identify(agent: Document) -> str | None:
    if mailbox := agent.get("mbox"):
        return str(_first(mailbox).strip().lower().removeprefix("mailto:"))
    account = _first(agent.get("account")) or _NONE
    known = account.get("name", _first(agent.get("openid") or agent.get("mbox_sha1sum")))
    return None if known is None else str(known).strip()


def _read_course(deed: Statement, activities: list[Document], context: Document) -> None:
    found = [a for a in activities if _type(a) in _COURSES and _PACKAGE not in a["id"]]
    courses = [course["id"] for course in found]
    if area := _jisc(context, "courseArea"):
        courses += [name for name in _first(area).values() if isinstance(name, str)]
    deed.courses = tuple(map(str.strip, courses))
    if found:
        deed.course_title = _title(found[0])
    elif not courses:
        deed.surroundings = tuple(str(each["id"]) for each in activities if "id" in each)


def _score(score: Document) -> tuple[float, float] | None:
    """`scaled` comes last: Moodle runs it from -1 to 1, and some platforms leave it at 0."""
    raw, most, scaled = score.get("raw"), score.get("max"), score.get("scaled")
    if raw is not None and most is not None:
        least = float(score.get("min") or 0)
        return (float(raw) - least, float(most) - least) if float(most) > least else None
    if scaled is not None:
        return max(float(scaled), 0), 1
    return None if raw is None else (float(raw), 0)  # the course file may know the maximum


def _hands_in(verb: str, thing: Document, result: Document) -> bool:
    if verb in ("submit", "submitted"):
        return _type(thing) not in _SURVEYS
    if verb != "completed" or result.get("completion") is False:
        return False
    return _type(thing) in ("assessment", "assignment", "attempt") or "/mod/assign/" in thing["id"]


def _work(thing: Document, parents: list[Document]) -> Work | None:
    kind = _type(thing)
    if kind in _TRIES and parents and _type(parents[0]) not in (*_COURSES, "section"):
        thing = parents[0]
    if "id" not in thing:
        return None
    due = _jisc(thing.get("definition") or _NONE, "dueDate")
    return Work(thing["id"].strip(), _title(thing), due, kind in _QUESTIONS)


def _jisc(holder: Document, name: str) -> Any:
    """Learning Locker escapes the dots in keys."""
    extensions = holder.get("extensions") or _NONE
    return extensions.get(_JISC + name) or extensions.get(_escaped(name))


@lru_cache
def _escaped(name: str) -> str:
    return _JISC.replace(".", "&46;") + name


@lru_cache(2**10)
def _is_teaching(event_name: str) -> bool:
    return bool(_TEACHING.search(event_name))


@lru_cache(2**10)
def _word(iri: str) -> str:
    """Vocabularies differ in their hosts, and agree on the last word."""
    return re.split("[/#]", iri.strip().rstrip("/"))[-1].lower()


def _type(activity: Document) -> str:
    return _word((activity.get("definition") or _NONE).get("type") or "")


def _title(activity: Document) -> str | None:
    names = (activity.get("definition") or _NONE).get("name") or _NONE
    return names[min(names)].strip()[:120] if names else None


def _listed(activities: Any) -> list[Document]:
    return activities if isinstance(activities, list) else [activities] if activities else []


def _first(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value


class _Extensions(msgspec.Struct, gc=False, omit_defaults=True):
    moodle: msgspec.Raw = msgspec.field(default=ABSENT, name=_MOODLE)
    area: msgspec.Raw = msgspec.field(default=ABSENT, name=f"{_JISC}courseArea")
    escaped_area: msgspec.Raw = msgspec.field(default=ABSENT, name=_escaped("courseArea"))


class _Context(msgspec.Struct, gc=False, omit_defaults=True):
    activities: msgspec.Raw = msgspec.field(default=ABSENT, name="contextActivities")
    extensions: _Extensions | None = None
    instructor: None = None


class _Result(msgspec.Struct, gc=False):
    completion: bool | None = None
    score: None = None


class Click(Outline, kw_only=True, rename={"time": "timestamp"}):
    read_whole = read
    plainest: ClassVar[Document] = {"actor": {"openid": "anyone"}, "verb": "saw", "object": {}}

    time: str
    verb: msgspec.Raw
    object: msgspec.Raw
    context: _Context | None = None
    result: _Result | None = None
    course: None = None


CLICK_MARK = b'"verb"'
decode_clicks = msgspec.json.Decoder(Click | list[Click]).decode
