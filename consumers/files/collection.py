"""Files sorted by what they are, and each export put with its course file."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from consumers.common.implied import Implied
from consumers.common.options import ReadingOptions
from consumers.course_file import discovery
from consumers.course_file import events as course_events
from consumers.course_file.schema import CourseFile, is_course_file, load
from consumers.exports import formats, mapped
from consumers.exports.reader import ExportReader
from consumers.exports.versions import Versions
from consumers.files import json_files, source_file
from consumers.files.source_file import SourceFile, UnknownFormatError
from consumers.moodle import log as moodle_log
from consumers.streams.messages import Reader
from consumers.tables import Table, events, predictions
from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import Batch, YearId
from trustcast.events.ids import Numbering


class Collection:
    """Every file is recognised before any is read, so that a stray one is reported at once."""

    def __init__(
        self,
        given: Sequence[SourceFile],
        options: ReadingOptions,
        stored: Callable[[YearId], pa.Table] | None,
    ) -> None:
        self._options, self._stored = options, stored
        self._course_files: dict[SourceFile, CourseFile] = {}
        self._documents: list[SourceFile] = []
        self._tables: list[Table] = []
        self._predictions: list[tuple[Table, YearId | None]] = []
        self._exports: defaultdict[SourceFile, list[tuple[Table, formats.TableFormat]]] = (
            defaultdict(list)
        )
        self._skipped: Counter[str] = Counter()
        for file in filter(is_course_file, given):
            self._classify(file, self._add_course_file)
        owners: defaultdict[SourceFile, list[SourceFile]] = defaultdict(list)
        for owner, course_file in self._course_files.items():
            for file in _exports_of(owner, course_file, options):
                owners[file].append(owner)
        for file in dict.fromkeys([*given, *owners]):
            if not is_course_file(file):
                self._classify(file, lambda file: self._add_data(file, owners.get(file, [])))

    def __bool__(self) -> bool:
        return bool(self._course_files or self._documents or self._tables or self._predictions)

    def _classify(self, file: SourceFile, add: Callable[[SourceFile], None]) -> None:
        if file.holds_data:
            return add(file)
        if file.where.suffix.lower() in (".toml", ".txt"):
            with suppress(UnknownFormatError):
                return add(file)
        self._skipped[f"the file {file} holds no events"] += 1
        return None

    def _add_course_file(self, file: SourceFile) -> None:
        course_file = load(file)
        for other in self._course_files:
            if self._course_files[other].name == course_file.name and other != file:
                raise InputError(f"{other} and {file} are both {course_file.label}")
        self._course_files[file] = course_file

    def _add_data(self, file: SourceFile, listed_by: list[SourceFile]) -> None:
        if json_files.recognises(file):
            return self._documents.append(file)
        beside = [owner for owner in self._course_files if owner.where.parent == file.where.parent]
        candidates = listed_by or beside or list(self._course_files)
        mappings = [columns for owner in candidates for columns in self._course_files[owner].tables]
        other_sheets: list[str] = []
        for table, kind in formats.tables_in(file, mappings, other_sheets):
            if kind is events:
                self._tables.append(table)
                continue
            if kind is predictions:
                year = self._course_files[candidates[0]].name if len(candidates) == 1 else None
                self._predictions.append((table, year))
                continue
            if not candidates:
                raise InputError(
                    f"{file} is {kind.NAME}, which does not say what course it is of. Write a "
                    "course file with `trustcast init`, and give that as the source"
                )
            if candidates[1:] and not (listed_by and self._is_shared(table, kind, candidates)):
                raise InputError(
                    f"{file} may belong to {' or '.join(map(str, candidates[:2]))}: list it in the "
                    "`exports` of one of them"
                )
            for owner in candidates:
                self._exports[owner].append((table, kind))
        self._skipped.update(f"{name} holds no known table" for name in other_sheets)
        return None

    def _is_shared(self, table: Table, kind: formats.TableFormat, owners: list[SourceFile]) -> bool:
        """A log can hold several courses or years, and so can a table that each of them filters."""
        if kind is not mapped:
            return kind is moodle_log
        entries = [mapped.entries_for(table, self._course_files[owner]) for owner in owners]
        return all(entries) and any(each.mapping.only for own in entries for each in own)

    def events(self) -> Iterator[Batch]:
        yield Batch(ignored=self._skipped)
        for table in self._tables:
            yield from map(Numbering(), events.read(table, self._options.date_order))
        for table, year in self._predictions:
            yield from predictions.read(table, self._options.model, year)
        now, implied = clock.now().replace(tzinfo=None, microsecond=0), Implied()
        for owner, course_file in self._course_files.items():
            versions = Versions(course_file.name, self._stored and self._stored(course_file.name))
            yield from course_events.read(course_file, str(owner), versions, implied, now)
            exports = ExportReader(course_file, self._options, versions, implied, now)
            yield from exports.events(self._exports[owner])
        yield implied.batch()
        if self._documents:
            yield from self._read_documents()

    def _read_documents(self) -> Iterator[Batch]:
        course_files = {
            course_file.name: course_file
            for course_file in (*discovery.named_in(self._options), *self._course_files.values())
        }
        reader = Reader(self._options, list(course_files.values()), of_files=True)
        for file in self._documents:
            number = Numbering()
            for messages, place in json_files.messages(file):
                yield number(reader.read(messages, place))
        yield reader.finish()


def _exports_of(
    owner: SourceFile, course_file: CourseFile, options: ReadingOptions
) -> list[SourceFile]:
    """In a zip, a course file's exports are those beside it."""
    paths: list[Path] = []
    for pattern in () if owner.member else course_file.exports:
        paths += discovery.matching(owner.path.parent, pattern)
    for path in paths:
        if not path.exists():
            raise InputError(f"{owner} lists the export {path}, which is not there")
    return source_file.listed(paths, options.encoding)
