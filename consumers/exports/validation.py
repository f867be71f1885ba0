"""Rows of an export as events of its course file's year."""

import numpy as np
import pandas as pd
import pyarrow as pa

from consumers.course_file.schema import CourseFile
from consumers.tables import Chunk
from trustcast.arrays import Times
from trustcast.events import values
from trustcast.events.batch import Batch
from trustcast.events.check import check


def checked(kind: str, course_file: CourseFile, source: str, rows: pd.DataFrame) -> Batch:
    """`rows` has a column for each field, and each one's `row` in the file."""
    cells = pa.Table.from_pandas(rows.drop(columns="row"), preserve_index=False)
    return checked_chunk(kind, course_file, Chunk(source, cells, rows.row.to_numpy()))


def checked_chunk(kind: str, course_file: CourseFile, chunk: Chunk) -> Batch:
    constants = {"type": kind, **course_file.name._asdict()}
    first = np.zeros(len(chunk), np.int32)
    columns = {name: pa.DictionaryArray.from_arrays(first, [v]) for name, v in constants.items()}
    return check(chunk.beside(columns).cells, chunk.place)


def in_utc(column: pa.Array, course_file: CourseFile) -> Times:
    """Times with no zone are on the course's clock."""
    times, local = values.time(column)
    return course_file.calendar.instants(times.to_numpy(zero_copy_only=False), local)
