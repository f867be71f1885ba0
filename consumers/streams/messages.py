"""Kafka messages, HTTP bodies and the lines of a file, read as a batch of events."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from operator import attrgetter
from types import ModuleType

import msgspec
import pyarrow as pa

from consumers.common.implied import Event
from consumers.common.options import ReadingOptions
from consumers.course_file import discovery
from consumers.course_file.schema import CourseFile
from consumers.streams import caliper, decoding, document, xapi
from consumers.streams.decoding import Items, JsonObject, Place
from consumers.streams.document import ABSENT, Document
from consumers.streams.statement import MALFORMED, IgnoredError, RefusedError, Statement
from consumers.streams.translator import Click, Translator
from trustcast import limits
from trustcast.errors import InputError
from trustcast.events.batch import Batch, Refusal, YearId
from trustcast.events.by_year import EventsByYear
from trustcast.events.check import check, check_each
from trustcast.events.rules import FIELDS
from trustcast.events.values import table_of

FORMATS = (xapi, caliper)
BROKEN_COURSE_FILE = "a course file in the setting reading.course_files cannot be read"
NO_SHAPE = "it does not have the shape that xAPI or Caliper asks for"
# An object's text, its message, and what it is: a statement, one of our own events, or an error.
Parsed = tuple[bytes, int, Statement | Event | Exception]


def read(
    messages: Sequence[bytes | None],
    place: Place,
    options: ReadingOptions,
    max_bytes: int = limits.MESSAGE_BYTES,
) -> Batch:
    """Never raises: what cannot be read is refused. Every event in the batch has an id."""
    return Reader(options).read(messages, place, max_bytes)


def statements(messages: Sequence[bytes], place: Place) -> Iterator[Statement]:
    """The xAPI statements and Caliper events that can be parsed, in no course or year yet."""
    items = decoding.split(messages, place, limits.BODY_BYTES)
    return (each for _, _, each in _parse(items) if isinstance(each, Statement))


def why_not(standard: ModuleType, body: bytes) -> str | None:
    """Why a request's body is not of one of `FORMATS`; None if any of its items is, or it is []."""
    values = decoding.objects(body, limits.BODY_BYTES)
    if isinstance(values, str):
        return values
    for text in values:
        with suppress(ValueError):
            if standard.recognises(document.decode(text)):
                return None
    return standard.REQUIRED if values else None


class Reader:
    def __init__(
        self,
        options: ReadingOptions,
        course_files: Sequence[CourseFile] | None = None,
        *,
        of_files: bool = False,
    ) -> None:
        """Files may lack ids, and what their statements imply is left for `finish`."""
        self._options, self._course_files, self._of_files = options, course_files, of_files

    @cached_property
    def _translator(self) -> Translator | None:
        with suppress(InputError):
            course_files = (
                discovery.named_in(self._options)
                if self._course_files is None
                else self._course_files
            )
            return Translator(self._options, course_files)
        return None

    def read(
        self, messages: Sequence[bytes | None], place: Place, max_bytes: int = limits.BODY_BYTES
    ) -> Batch:
        if batch := self._read_own_events(messages, place, max_bytes):
            return batch
        items = decoding.split(messages, place, max_bytes)
        unreadable = Batch(refused=items.refused)
        if items.refused and (
            batch := self._read_own_events(
                items.texts, lambda n: place(items.origins[n]), max_bytes
            )
        ):
            return _concatenate(unreadable, batch)
        batch = _concatenate(unreadable, self._read_any(items, place))
        return batch if self._of_files else _concatenate(batch, self.finish())

    def finish(self) -> Batch:
        return self._translator.implied.batch() if self._translator else Batch()

    def _read_own_events(
        self, messages: Sequence[bytes | None], place: Place, max_bytes: int
    ) -> Batch | None:
        """The batch, if all the items are Trustcast's own events, with ids where they need them."""
        if not messages or b'"course"' not in (messages[0] or b""):
            return None
        try:
            raw = table_of(decoding.decoded(messages, max_bytes), FIELDS)
        except MALFORMED:
            return None
        if "course" not in raw.column_names or raw["course"].null_count:
            return None
        origins = cache(lambda: decoding.split(messages, place, max_bytes).origins)
        batch = check(raw, lambda row: place(origins()[row]))
        tables = EventsByYear.of(batch.years).tables
        return batch if self._of_files or not any(t["key"].null_count for t in tables) else None

    def _read_any(self, items: Items, place: Place) -> Batch:
        clicks, click_origins, events, origins, rejected = [], [], [], [], Batch()
        translate = self._translator.translate if self._translator else _refuse_all
        twins: Counter[tuple[int, bytes]] = Counter()
        for text, origin, parsed in _parse(items):
            try:
                if isinstance(parsed, Statement):
                    if not parsed.id and not self._of_files:
                        parsed.id = content_id(decoding.decode_object(text), origin, twins)
                    event = translate(parsed)
                elif isinstance(parsed, Exception):
                    raise parsed
                elif not _has_id(event := parsed) and not self._of_files:
                    raise RefusedError("`id` is missing")
            except IgnoredError as reason:
                rejected.ignored[str(reason)] += 1
            except (RefusedError, *MALFORMED) as error:
                why = str(error) if isinstance(error, RefusedError) else NO_SHAPE
                rejected.refused.append(Refusal(place(origin), why, text))
            else:
                if isinstance(event, Click):
                    clicks.append(event)
                    click_origins.append(origin)
                else:
                    events.append(event)
                    origins.append(origin)
        return _concatenate(
            rejected,
            check_each(events, lambda row: place(origins[row])),
            check(_table_of(clicks), lambda row: place(click_origins[row])),
        )


def _parse(items: Items) -> Iterator[Parsed]:
    """Each object in its own format, with envelopes opened."""
    for text, origin in zip(items.texts, items.origins, strict=True):
        try:
            outer = document.decode(text)
            for standard in FORMATS if outer.course is ABSENT else ():
                if standard.recognises(outer):
                    break
            else:
                yield text, origin, decoding.decode_object(text)
                continue
        except MALFORMED:
            yield text, origin, RefusedError(decoding.NOT_JSON)
            continue
        try:
            if (contents := standard.unpack(outer)) is None:
                yield text, origin, standard.parse(outer)
            else:
                yield from ((each, origin, _attempt(standard.parse, each)) for each in contents)
        except (IgnoredError, RefusedError, *MALFORMED) as error:
            yield text, origin, error


def _attempt(parse: Callable[[Document], Statement], text: bytes) -> Statement | Exception:
    try:
        return parse(document.decode(text))
    except (IgnoredError, RefusedError, *MALFORMED) as error:
        return error


def _refuse_all(statement: Statement) -> Click | Event:
    raise RefusedError(BROKEN_COURSE_FILE)


def _table_of(clicks: list[Click]) -> pa.Table:
    def column(name: str) -> pa.Array:
        return pa.array(list(map(attrgetter(name), clicks)), pa.string())

    numbers: dict[YearId, int] = {}
    rows = pa.array([numbers.setdefault(c.year, len(numbers)) for c in clicks], pa.int32())
    years = {
        name: pa.array([year[at] for year in numbers], pa.string()).dictionary_encode().take(rows)
        for at, name in enumerate(YearId._fields)
    }
    kind = pa.repeat("activity", len(clicks)).dictionary_encode()
    return pa.table({"type": kind} | years | {n: column(n) for n in ("id", "time", "learner")})


def _concatenate(*batches: Batch) -> Batch:
    whole = Batch(EventsByYear.joined(batch.years for batch in batches))
    for batch in batches:
        whole.refused += batch.refused
        whole.ignored += batch.ignored
    return whole


def content_id(statement: JsonObject, message: int, twins: Counter[tuple[int, bytes]]) -> str:
    """An id for a statement that has none.

    Identical statements in one message get different ids, and the same ones if it is sent again.
    """
    content = msgspec.json.encode(statement, order="sorted")
    twins[message, content] += 1
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{twins[message, content]} {content.decode()}"))


def _has_id(event: Event) -> bool:
    given = event.get("id")
    return bool(given.strip()) if type(given) is str else given is not None
