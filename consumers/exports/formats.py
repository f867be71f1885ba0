"""Telling a table's format from its header."""

from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType

from consumers import tables
from consumers.canvas import gradebook as canvas_gradebook
from consumers.course_file.schema import TableMapping
from consumers.exports import mapped
from consumers.files.source_file import SourceFile, UnknownFormatError
from consumers.moodle import gradebook as moodle_gradebook
from consumers.moodle import log as moodle_log
from consumers.tables import Table, events, predictions

# Each has a `NAME`, `recognises(header)`, and `read(table, hints)` that gives an `Export`.
EXPORTS = (moodle_log, canvas_gradebook, moodle_gradebook)
_WANTED = (
    f"{', '.join(each.NAME for each in EXPORTS)} (in English, French, German, Spanish or "
    "Portuguese), a table of events (type, course, year, time), a table of predictions "
    "(learner, week, p_<class>), or a table that a course file's [[tables]] describe"
)
TableFormat = ModuleType  # one of EXPORTS, `events`, `predictions` or `mapped`


def tables_in(
    file: SourceFile, mappings: Sequence[TableMapping], other_sheets: list[str] | None = None
) -> list[tuple[Table, TableFormat]]:
    """The names of sheets that hold something else are added to `other_sheets`."""

    def format_of(header: list[str]) -> TableFormat | None:
        if events.recognises(header):
            return events
        if any(mapped.fits(each, file, header) for each in mappings):
            return mapped
        return next((each for each in (*EXPORTS, predictions) if each.recognises(header)), None)

    try:
        found = tables.find(file, format_of, _WANTED, other_sheets)
    except UnknownFormatError:
        with suppress(UnknownFormatError):
            logs = tables.find(file, moodle_log.has_layout, _WANTED)
            if all(map(moodle_log.has_descriptions, logs)):
                return [(table, moodle_log) for table in logs]
        raise
    return [(table, kind) for table in found if (kind := format_of(table.header))]
