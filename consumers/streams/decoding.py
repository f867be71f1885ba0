"""Messages split into JSON objects, or refused."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from trustcast import limits
from trustcast.events import nesting
from trustcast.events.batch import Refusal

JsonObject = dict[str, Any]
Place = Callable[[int], str]

TOMBSTONE = "the message is a tombstone, with no value"
EMPTY = "the message is empty"
NOT_JSON = "the message is not JSON"
TOO_DEEP = f"the message is nested more than {limits.NESTING} deep"
NOT_OBJECT = "the event is not a JSON object"

_MAX_OBJECTS = 1_000_000
_decode_value = msgspec.json.Decoder(msgspec.Raw).decode
_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_objects = msgspec.json.Decoder(JsonObject | list[JsonObject]).decode
decode_object = msgspec.json.Decoder(JsonObject).decode


class Items(NamedTuple):
    texts: Sequence[bytes]  # JSON objects, not yet decoded and perhaps not valid
    origins: Sequence[int]  # the message that each came in
    refused: list[Refusal]


def decoded(messages: Sequence[Any], max_bytes: int) -> Iterator[JsonObject]:
    """The items that `split` gives, decoded in one go. Raises unless all can be read."""
    if not _are_within_limits(messages, max_bytes):
        raise ValueError("a message is over a limit")
    for value in map(_decode_objects, messages):
        if isinstance(value, list):
            yield from value
        else:
            yield value


def split(messages: Sequence[Any], place: Place, max_bytes: int) -> Items:
    """Each message holds an object or an array of them."""
    if _are_within_limits(messages, max_bytes) and _are_objects(messages):
        return Items(messages, range(len(messages)), [])
    texts: list[bytes] = []
    origins: list[int] = []
    refused: list[Refusal] = []
    for number, message in enumerate(messages):
        values = objects(message, max_bytes)
        if isinstance(values, str):
            refused.append(Refusal(place(number), values, message or b""))
            continue
        if values and not _are_objects(values):
            others = b",".join(each for each in values if not each.startswith(b"{"))
            refused.append(Refusal(place(number), NOT_OBJECT, b"[%s]" % others))
            values = [each for each in values if each.startswith(b"{")]
        texts += values
        origins += [number] * len(values)
    return Items(texts, origins, refused)


def objects(message: bytes | None, max_bytes: int) -> list[bytes] | str:
    """The one value of a message or the items of its array, or why it cannot be read."""
    if message is None:
        return TOMBSTONE
    if fault := _over_limit(message, max_bytes):
        return fault
    if not message or message.isspace():
        return EMPTY
    try:
        text = message.removeprefix(b"\xef\xbb\xbf").lstrip()
        return items_of(text) if text.startswith(b"[") else [bytes(_decode_value(text))]
    except RecursionError:
        return TOO_DEEP
    except ValueError:
        return NOT_JSON


def items_of(array: bytes | msgspec.Raw) -> list[bytes]:
    return list(map(bytes, _decode_array(array)))


def _over_limit(message: bytes, max_bytes: int) -> str | None:
    if len(message) > max_bytes:
        return f"the message is over {max_bytes / 2**20:g} MiB"
    if not nesting.looks_shallow(message) and not nesting.is_shallow(message):
        return TOO_DEEP
    if len(message) > _MAX_OBJECTS and message.count(b"{") + message.count(b"[") > _MAX_OBJECTS:
        return f"the message holds more than {_MAX_OBJECTS:,} objects and arrays"
    return None


def _are_within_limits(messages: Sequence[Any], max_bytes: int) -> bool:
    with suppress(TypeError, ValueError):  # a tombstone, or no message
        small = max(map(len, messages)) <= min(max_bytes, _MAX_OBJECTS)
        if small and nesting.looks_shallow(b"".join(messages)):
            return True
        return not any(_over_limit(message, max_bytes) for message in messages)
    return False


def _are_objects(texts: Sequence[bytes]) -> bool:
    return min(texts)[:1] == b"{" == max(texts)[:1]
