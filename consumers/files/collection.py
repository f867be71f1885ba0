"""Files sorted by what they are, and each export put with its course file."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from consumers.course_file import discovery
from consumers.course_file import events as plan_events
from consumers.course_file.plan import Plan, is_course_file, load
from consumers.exports import recognition
from consumers.exports.versions import Versions
from consumers.exports.year import Exports, hints
from consumers.files import json_files, source_file
from consumers.files.source_file import File, UnknownFormatError
from consumers.implied import Implied
from consumers.moodle import log as moodle_log
from consumers.options import ReadingOptions
from consumers.streams.messages import Reader, decoded
from consumers.tables import Table, events
from trustcast import clock, limits
from trustcast.errors import InputError
from trustcast.events.batch import Batch, YearId
from trustcast.events.ids import Numbering


class Collection:
    """Every file is recognised before any is read, so that a stray one is reported at once."""

    def __init__(
        self,
        given: Sequence[File],
        options: ReadingOptions,
        stored: Callable[[YearId], pa.Table] | None,
    ) -> None:
        self._options, self._stored = options, stored
        self._plans: dict[File, Plan] = {}
        self._documents: list[File] = []
        self._tables: list[Table] = []
        self._exports: defaultdict[File, list[tuple[Table, recognition.Format]]] = defaultdict(list)
        self._passed_over: Counter[str] = Counter()
        for file in filter(is_course_file, given):
            self._sort(file, self._add_plan)
        owners: defaultdict[File, list[File]] = defaultdict(list)
        for home, plan in self._plans.items():
            for file in _exports_of(home, plan, options):
                owners[file].append(home)
        for file in dict.fromkeys([*given, *owners]):
            if not is_course_file(file):
                self._sort(file, lambda file: self._add_data(file, owners.get(file, [])))

    def __bool__(self) -> bool:
        return bool(self._plans or self._documents or self._tables)

    def _sort(self, file: File, add: Callable[[File], None]) -> None:
        if file.holds_data:
            return add(file)
        if file.where.suffix.lower() in (".toml", ".txt"):
            with suppress(UnknownFormatError):
                return add(file)
        self._passed_over[f"the file {file} holds no events"] += 1
        return None

    def _add_plan(self, file: File) -> None:
        plan = load(file)
        for other in self._plans:
            if self._plans[other].name == plan.name and other != file:
                raise InputError(f"{other} and {file} are both {plan.course} {plan.year}")
        self._plans[file] = plan

    def _add_data(self, file: File, listed_by: list[File]) -> None:
        if json_files.recognises(file):
            return self._documents.append(file)
        beside = [home for home in self._plans if home.where.parent == file.where.parent]
        homes = listed_by or beside or list(self._plans)
        mappings = [columns for home in homes for columns in self._plans[home].tables]
        for table, kind in recognition.tables_in(file, mappings):
            if kind is events:
                self._tables.append(table)
                continue
            if not homes:
                raise InputError(
                    f"{file} is {getattr(kind, 'NAME', '')}, which does not say what course it is "
                    "of. Write a course file with `trustcast init`, and give that as the source"
                )
            if len(homes) > 1 and not (listed_by and self._is_shared(kind)):
                raise InputError(
                    f"{file} may belong to {' or '.join(map(str, homes[:2]))}: list it in the "
                    "`exports` of one of them"
                )
            for home in homes:
                own = recognition.tables_in(file, self._plans[home].tables) if homes[1:] else []
                self._exports[home] += [p for p in own if p[0].name == table.name] or [
                    (table, kind)
                ]
        return None

    def _is_shared(self, kind: recognition.Format) -> bool:
        """A log or a school's own table can hold several courses or years."""
        return kind is moodle_log or bool(getattr(kind, "only", None))

    def events(self) -> Iterator[Batch]:
        yield Batch(ignored=self._passed_over)
        for table in self._tables:
            yield from map(Numbering(), events.read(table, self._options.date_order))
        now, implied = clock.now().replace(tzinfo=None, microsecond=0), Implied()
        for home, plan in self._plans.items():
            versions = Versions(plan.name, self._stored and self._stored(plan.name))
            yield from plan_events.read(plan, str(home), versions, implied, now)
            exports = Exports(plan, versions, implied, now)
            yield from exports.events(self._exports[home], hints(self._options.date_order, plan))
        yield implied.batch()
        if self._documents:
            yield from self._read_documents()

    def _read_documents(self) -> Iterator[Batch]:
        plans = {
            plan.name: plan for plan in (*discovery.named_in(self._options), *self._plans.values())
        }
        reader = Reader(self._options, list(plans.values()), of_files=True)
        for file in self._documents:
            number = Numbering()
            for messages, place in json_files.messages(file):
                yield number(reader.read(decoded(messages, place, limits.BODY_BYTES), place))
        yield reader.finish()


def _exports_of(home: File, plan: Plan, options: ReadingOptions) -> list[File]:
    """In a zip, a course file's exports are those beside it."""
    paths: list[Path] = []
    for pattern in () if home.member else plan.exports:
        paths += discovery.matching(home.path.parent, pattern)
    for path in paths:
        if not path.exists():
            raise InputError(f"{home} lists the export {path}, which is not there")
    return source_file.listed(paths, options.encoding)
