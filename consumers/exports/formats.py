"""Telling a table's format from its header."""

from collections.abc import Sequence
from types import ModuleType

from consumers import tables
from consumers.canvas import gradebook as canvas_gradebook
from consumers.course_file.schema import TableMapping
from consumers.exports import mapped
from consumers.files.source_file import SourceFile
from consumers.moodle import gradebook as moodle_gradebook
from consumers.moodle import log as moodle_log
from consumers.tables import Table, events

# Each has a `NAME`, `recognises(header)`, and `read(table, hints)` that gives a Gradebook or a Log.
EXPORTS = (moodle_log, canvas_gradebook, moodle_gradebook)
_WANTED = (
    f"{', '.join(each.NAME for each in EXPORTS)}, a table of events (type, course, year, time), "
    "or a table that a course file's [[tables]] describe"
)
TableFormat = ModuleType | TableMapping


def tables_in(
    file: SourceFile, mappings: Sequence[TableMapping]
) -> list[tuple[Table, TableFormat]]:
    def format_of(header: list[str]) -> TableFormat | None:
        fitting = [each for each in mappings if mapped.fits(each, header)]
        if fitting and not events.recognises(header):
            return max(fitting, key=lambda each: len(each.headings))
        return next((each for each in (events, *EXPORTS) if each.recognises(header)), None)

    found = tables.find(file, format_of, _WANTED)
    return [(table, kind) for table in found if (kind := format_of(table.header))]
