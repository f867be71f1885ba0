"""Messages decoded as JSON objects, or refused."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from trustcast import limits
from trustcast.events.batch import Refusal

Document = dict[str, Any]
Place = Callable[[int], str]

TOMBSTONE = "the message is a tombstone, with no value"
EMPTY = "the message is empty"
NOT_JSON = "the message is not JSON"
TOO_DEEP = f"the message is nested more than {limits.NESTING} deep"
NOT_OBJECT = "the event is not a JSON object"

_MOST_OBJECTS = 1_000_000
_UNFIT = (TypeError, ValueError, RecursionError)
_object = msgspec.json.Decoder(Document).decode
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class Decoded(NamedTuple):
    documents: list[Any]  # JSON objects, or outlines of them
    origins: Sequence[int]  # the message that each came in
    refused: list[Refusal]


def decode(
    messages: Sequence[Any],
    place: Place,
    most_bytes: int,
    outline: Callable[[bytes], Any] | None = None,
) -> Decoded:
    """Each message holds an object or an array of them. `outline` is tried on each one first."""
    modest = min(most_bytes, _MOST_OBJECTS)
    with suppress(*_UNFIT):  # as a rule, each is one sound object
        if not outline and max(map(len, messages)) <= modest and _shallow(b"".join(messages)):
            return Decoded(list(map(_object, messages)), range(len(messages)), [])
    documents: list[Any] = []
    origins: list[int] = []
    refused: list[Refusal] = []
    for number, message in enumerate(messages):
        try:
            said = outline(message) if outline and len(message) <= modest else None
        except _UNFIT:
            said = None
        if said is None:
            said = _objects_of(message, most_bytes, place(number), refused)
        if type(said) is list:
            documents += said
            origins += [number] * len(said)
        else:
            documents.append(said)
            origins.append(number)
    return Decoded(documents, origins, refused)


def _objects_of(
    message: bytes | None, most_bytes: int, place: str, refused: list[Refusal]
) -> list[Document]:
    said = objects(message, most_bytes)
    if isinstance(said, str):
        refused.append(Refusal(place, said, message or b""))
        return []
    if set(map(type, said)) <= {dict}:
        return said
    others = [each for each in said if not isinstance(each, dict)]
    refused.append(Refusal(place, NOT_OBJECT, msgspec.json.encode(others)))
    return [each for each in said if isinstance(each, dict)]


def objects(message: bytes | None, most_bytes: int) -> list[Any] | str:
    """What a message holds, or why it cannot be read."""
    if message is None:
        return TOMBSTONE
    if len(message) > most_bytes:
        return f"the message is over {most_bytes / 2**20:g} MiB"
    if not message or message.isspace():
        return EMPTY
    if not _shallow(message) and not _shallow(_STRING.sub(b"", message)):
        return TOO_DEEP
    if len(message) > _MOST_OBJECTS and message.count(b"{") + message.count(b"[") > _MOST_OBJECTS:
        return f"the message holds more than {_MOST_OBJECTS:,} objects and arrays"
    try:
        said = msgspec.json.decode(message.removeprefix(b"\xef\xbb\xbf"))
    except RecursionError:
        return TOO_DEEP
    except ValueError:
        return NOT_JSON
    return said if isinstance(said, list) else [said]


def _shallow(text: bytes) -> bool:
    steps = text.translate(_STEPS, _NOT_BRACKETS)
    if len(steps) <= limits.NESTING:
        return True
    return bool(np.frombuffer(steps, np.int8).cumsum(dtype=np.int32).max() <= limits.NESTING)
