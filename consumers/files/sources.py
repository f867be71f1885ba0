"""Files and folders that the user names, read as batches of events."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa

from consumers.common.options import DEFAULT_OPTIONS, ReadingOptions
from consumers.files import source_file
from consumers.oulad import dataset
from trustcast.errors import InputError
from trustcast.events.batch import Batch, YearId


def read(
    paths: Sequence[Path],
    options: ReadingOptions = DEFAULT_OPTIONS,
    *,
    need_ids: bool = True,
    stored: Callable[[YearId], pa.Table] | None = None,
) -> Iterator[Batch]:
    """Every event of the sources. A lone copy of OULAD that is not stored can do without ids.

    `stored` gives a year's stored records, with which gradebooks are compared. Reading may
    begin at once.
    """
    datasets, others = dataset.find(source_file.listed(paths, options.encoding))
    lone = len(datasets) == 1 and not any(file.holds_data for file in others)
    copies = (_oulad(each, numbered=need_ids or not lone) for each in datasets)

    def rest() -> Iterator[Batch]:
        yield from chain.from_iterable(copies)
        if others or not datasets:
            from consumers.files.collection import Collection  # OULAD is read sooner without it

            collection = Collection(others, options, stored)
            if not datasets and not collection:
                raise InputError(f"There is nothing to read in {', '.join(map(str, paths))}")
            yield from collection.events()

    return chain(next(copies, ()), rest())


def _oulad(copy: dataset.Dataset, numbered: bool) -> Iterator[Batch]:
    visits = copy.visits()
    from consumers.oulad import events  # pandas is loaded while the visits are read
    from trustcast.events.ids import Numbering

    batches = events.read(copy, visits)
    return map(Numbering(), batches) if numbered else batches
