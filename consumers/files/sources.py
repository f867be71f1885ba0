"""Files and folders that the user names, read as batches of events."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from consumers.common.options import DEFAULT_OPTIONS, ReadingOptions
from consumers.files import source_file
from consumers.oulad import dataset
from consumers.oulad import events as oulad_events
from trustcast.errors import InputError
from trustcast.events.batch import Batch, YearId
from trustcast.events.ids import Numbering


def read(
    paths: Sequence[Path],
    options: ReadingOptions = DEFAULT_OPTIONS,
    *,
    need_ids: bool = True,
    stored: Callable[[YearId], pa.Table] | None = None,
) -> Iterator[Batch]:
    """Every event of the sources. A lone copy of OULAD that is not stored can do without ids.

    `stored` gives a year's stored records, with which gradebooks are compared.
    """
    datasets, others = dataset.find(source_file.listed(paths, options.encoding))
    lone = len(datasets) == 1 and not any(file.holds_data for file in others)
    for batches in map(oulad_events.read, datasets):
        yield from batches if lone and not need_ids else map(Numbering(), batches)
    if others or not datasets:
        from consumers.files.collection import Collection  # OULAD is read sooner without it

        collection = Collection(others, options, stored)
        if not datasets and not collection:
            raise InputError(f"There is nothing to read in {', '.join(map(str, paths))}")
        yield from collection.events()
