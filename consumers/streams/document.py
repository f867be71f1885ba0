"""A JSON object with its parts left undecoded, so that a part that repeats is parsed only once."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

ABSENT = Raw(b"null")
MOODLE_INFO = "http://lrs.learninglocker.net/define/extensions/info"
JISC_AREA = "http://xapi.jisc.ac.uk/courseArea"
NotAnObject = list[Raw] | str | float | bool | None
_CACHE_BYTES = 16 * 2**20
_Parsed = TypeVar("_Parsed")


# Parts are cached by their text. These three leave out what differs by session or by person.
class Extensions(msgspec.Struct, gc=False, omit_defaults=True):
    """Learning Locker escapes the dots in keys."""

    moodle: Raw = msgspec.field(default=ABSENT, name=MOODLE_INFO)
    moodle_escaped: Raw = msgspec.field(default=ABSENT, name=MOODLE_INFO.replace(".", "&46;"))
    area: Raw = msgspec.field(default=ABSENT, name=JISC_AREA)
    area_escaped: Raw = msgspec.field(default=ABSENT, name=JISC_AREA.replace(".", "&46;"))


class Context(msgspec.Struct, gc=False, omit_defaults=True, rename="camel"):
    context_activities: Raw = ABSENT
    instructor: Raw = ABSENT
    extensions: Extensions | NotAnObject = None


class Membership(msgspec.Struct, gc=False, omit_defaults=True):
    roles: Raw = ABSENT
    organization: Raw = ABSENT


class Document(
    msgspec.Struct, gc=False, rename={"event_time": "eventTime", "json_ld_context": "@context"}
):
    """The top-level keys that any format reads."""

    id: Any = None
    actor: Raw = ABSENT
    object: Raw = ABSENT
    # xAPI, and what record stores wrap it in
    timestamp: Any = None
    verb: Raw = ABSENT
    context: Context | NotAnObject = None
    result: Raw = ABSENT
    stored: Any = None
    statement: Raw = ABSENT
    statements: Raw = ABSENT
    voided: Any = None
    # Caliper
    json_ld_context: Raw = ABSENT
    type: Raw = ABSENT
    action: Raw = ABSENT
    event_time: Any = None
    group: Raw = ABSENT
    membership: Membership | NotAnObject = None
    generated: Raw = ABSENT
    referrer: Raw = ABSENT
    sensor: Raw = ABSENT
    data: Raw = ABSENT
    # Only Trustcast's own events have this
    course: Raw = ABSENT


decode = msgspec.json.Decoder(Document).decode
encode = msgspec.json.Encoder().encode


class ParseCache(dict[bytes, _Parsed]):
    """`cache[text]` is `parse` of that JSON. It is emptied when it is full."""

    def __init__(self, parse: Callable[[Any], _Parsed]) -> None:
        self._parse, self._bytes = parse, 0

    def __missing__(self, text: bytes) -> _Parsed:
        if self._bytes > _CACHE_BYTES:
            self.clear()
            self._bytes = 0
        parsed = self[text] = self._parse(msgspec.json.decode(text))
        self._bytes += len(text)
        return parsed
