"""Kafka messages, HTTP bodies and the lines of a file, read as a batch of events."""

import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from consumers.common.implied import Event
from consumers.common.options import ReadingOptions
from consumers.course_file import discovery
from consumers.course_file.schema import CourseFile
from consumers.streams import caliper, xapi
from consumers.streams.decoding import Decoded, Document, Place, decode
from consumers.streams.fast_path import Outline, sift
from consumers.streams.statement import MISSHAPEN, IgnoredError, RefusedError, Statement
from consumers.streams.translator import Translator
from consumers.streams.years import Year
from trustcast import limits
from trustcast.errors import InputError
from trustcast.events.batch import Batch, Events, Refusal
from trustcast.events.check import check, check_each

STREAMS = (xapi, caliper)
_WORTH_SIFTING = 64
BROKEN_COURSE_FILE = "a course file in the setting reading.course_files cannot be read"
NO_SHAPE = "it does not have the shape that xAPI or Caliper asks for"


def read(
    messages: Sequence[bytes | None],
    place: Place,
    options: ReadingOptions,
    most_bytes: int = limits.MESSAGE_BYTES,
) -> Batch:
    """Never raises: what cannot be read is refused. Every event in the batch has an id."""
    return Reader(options).read(decoded(messages, place, most_bytes), place)


def decoded(messages: Sequence[bytes | None], place: Place, most_bytes: int) -> Decoded:
    """Messages that come together are mostly alike, so the first picks the short cut to try."""
    first = next(filter(None, messages), b"")
    fitting = (stream.decode_clicks for stream in STREAMS if stream.CLICK_MARK in first)
    return decode(messages, place, most_bytes, next(fitting, None))


class _Halted(Translator):
    def __call__(self, deed: Statement) -> Event:
        raise RefusedError(BROKEN_COURSE_FILE)

    def year_on(self, deed: Statement, day: str) -> Year:
        raise RefusedError(BROKEN_COURSE_FILE)


class Reader:
    def __init__(
        self,
        options: ReadingOptions,
        plans: Sequence[CourseFile] | None = None,
        *,
        of_files: bool = False,
    ) -> None:
        """Files may lack ids, and what their statements imply is left for `finish`."""
        self._options, self._plans, self._of_files = options, plans, of_files

    @cached_property
    def _translate(self) -> Translator:
        try:
            plans = discovery.named_in(self._options) if self._plans is None else self._plans
        except InputError:
            return _Halted(self._options, ())
        return Translator(self._options, plans)

    def read(self, sent: Decoded, place: Place) -> Batch:
        events, origins, refused = sent
        if set(map(type, events)) == {dict} and "course" in events[0]:  # as a rule, all are ours
            batch = check_each(events, lambda row: place(origins[row]))
            if self._needs_no_more(batch, events):
                return _joined(Batch(refused=refused), batch)
        clicks, others = self._sifted(sent, place)
        batch = _joined(Batch(refused=refused), self._translated(others, place), clicks)
        return batch if self._of_files else _joined(batch, self.finish())

    def finish(self) -> Batch:
        return self._translate.implied.batch()

    def _needs_no_more(self, batch: Batch, events: list[Document]) -> bool:
        """Whether these were all our own events, with ids where they need them."""
        if batch.refused and not all("course" in event for event in events):
            return False
        tables = (table for year in batch.years.values() for table in year)
        return self._of_files or not any(table["key"].null_count for table in tables)

    def _sifted(self, sent: Decoded, place: Place) -> tuple[Batch, Decoded]:
        """The plain clicks, and all else."""
        documents, origins, _ = sent
        rows = [row for row, each in enumerate(documents) if type(each) is not dict]
        if len(rows) < _WORTH_SIFTING:
            return Batch(), sent
        raw, plain = sift([documents[row] for row in rows], self._translate)
        sifted = np.array(rows)[plain]
        left = np.delete(np.arange(len(documents)), sifted).tolist()
        others = Decoded([documents[row] for row in left], [origins[row] for row in left], [])
        return check(raw, lambda row: place(origins[sifted[row]])), others

    def _translated(self, sent: Decoded, place: Place) -> Batch:
        events, origins, aside = [], [], Batch()
        unnamed: Counter[tuple[int, bytes]] = Counter()
        translate, of_files = self._translate, self._of_files
        for document, origin in zip(sent.documents, sent.origins, strict=True):
            for item, reader in items(document):
                try:
                    event = translate(reader(item)) if reader else item
                    if not of_files and not _has_id(event):
                        if not reader:
                            raise RefusedError("`id` is missing")
                        event["id"] = name(item, origin, unnamed)
                except IgnoredError as reason:
                    aside.ignored[str(reason)] += 1
                except (RefusedError, *MISSHAPEN) as error:
                    why = str(error) if isinstance(error, RefusedError) else NO_SHAPE
                    aside.refused.append(Refusal(place(origin), why, msgspec.json.encode(item)))
                else:
                    events.append(event)
                    origins.append(origin)
        return _joined(aside, check_each(events, lambda row: place(origins[row])))


def _joined(*batches: Batch) -> Batch:
    whole = Batch()
    for batch in batches:
        whole.refused += batch.refused
        whole.ignored += batch.ignored
        for year, events in batch.years.items():
            before = whole.years.get(year)
            whole.years[year] = (
                Events(*map(pa.concat_tables, zip(before, events, strict=True)))
                if before
                else events
            )
    return whole


def items(document: Document | Outline) -> Sequence[tuple[Any, Callable[[Any], Statement] | None]]:
    """What a document holds, each with its reader. One of our own events needs none."""
    if isinstance(document, Outline):
        return ((document, Outline.read),)
    if "course" not in document:
        for stream in STREAMS:
            if stream.recognises(document):
                return [(item, stream.read) for item in stream.unpack(document)]
    return ((document, None),)


def name(statement: Document, message: int, named: Counter[tuple[int, bytes]]) -> str:
    """An id for a statement that has none. Twins in a message both count, but not its repeat."""
    content = msgspec.json.encode(statement, order="sorted")
    named[message, content] += 1
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{named[message, content]} {content.decode()}"))


def _has_id(event: Event) -> bool:
    given = event.get("id")
    return bool(given.strip()) if type(given) is str else given is not None
