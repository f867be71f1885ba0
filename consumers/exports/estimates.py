"""Marks whose dates were estimated, dated again once the course file is corrected.

Such a mark's id holds the basis of its estimate: `~<rule>~<time of the submission, if known>`.
"""

from collections.abc import Callable, Iterator
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consumers.exports.mark_timing import MarkTiming
from consumers.exports.versions import Versions
from trustcast.arrays import Times
from trustcast.events.batch import TIME, Batch
from trustcast.events.values import truths

TimingAt = Callable[[datetime], MarkTiming]  # of the export of that time
_BASIS = r"^v/[^/]+/\d+/mark~(?P<rule>\w+)~(?P<submitted>\d*)/"


def bases(rules: pa.Array, submitted: Times) -> pa.Array:
    """Null where the rule is."""
    digits = pa.array(submitted, TIME).cast(pa.int64()).cast(pa.string())
    return pc.binary_join_element_wise("", rules.cast(pa.string()), pc.fill_null(digits, ""), "~")


def redate(cells: pd.DataFrame, timing_at: TimingAt, versions: Versions) -> Iterator[Batch]:
    """Estimate again, each as of its own export, the stored marks that another `rule` dated."""
    subjects = pa.Table.from_pandas(cells[["learner", "assessment"]], preserve_index=False)
    stored = versions.history("mark", subjects)
    if not len(stored):
        return
    work = cells.drop_duplicates("assessment").set_index("assessment")
    rules = pa.array(work.rule, pa.string()).take(
        pc.index_in(stored["assessment"], pa.array(work.index, pa.string()))
    )
    used = pc.struct_field(pc.extract_regex(stored["id"], _BASIS), "rule")

    def estimate(marks: pa.Table, at: datetime) -> tuple[dict[str, pa.Array], datetime]:
        timing, submitted = timing_at(at), _submitted(marks)
        who = marks.select(["learner", "assessment"]).to_pandas()
        for assessment, own in who.groupby("assessment"):
            logged = timing.last("submitted", own.learner, assessment)
            submitted[own.index] = np.fmax(submitted[own.index], logged)
        about = work.loc[who.assessment]
        time, received = timing.estimated(submitted, about.due.to_numpy("datetime64[us]"))
        columns = {
            "id": bases(pa.array(about.rule.tolist()), submitted),
            "time": pc.fill_null(pa.array(time, TIME), pa.scalar(timing.as_of, TIME)),
            "received": pa.array(received, TIME),
        }
        return columns, timing.as_of

    yield from versions.restate(stored, truths(pc.not_equal(used, rules)), estimate)


def _submitted(marks: pa.Table) -> Times:
    digits = pc.struct_field(pc.extract_regex(marks["id"], _BASIS), "submitted")
    known = pc.if_else(pc.equal(digits, ""), None, digits)
    return np.array(known.cast(pa.int64()).cast(TIME).to_numpy())
