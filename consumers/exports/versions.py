"""What a file that is read again and again has changed since it was last read.

A gradebook or a course file states how things stand, not what happened. Each thing that it
states becomes an event once, with the time of the file in its id. Stated again, it is that same
event, and so a repeat. Stated otherwise, it is a later version, which wins. A version whose time
was a guess is replaced once a log shows the true one, or the course file gives a better guess.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consumers.common.implied import ALWAYS
from trustcast.arrays import Flags, Ints
from trustcast.events import ids
from trustcast.events.batch import RECORDS, TIME, Batch, Events, YearId
from trustcast.events.check import check
from trustcast.events.values import truths

# Each group's export is a file of its own, made within a day of the others.
SAME_EXPORT = timedelta(days=1)
# Ids are `v/<time of the file>/<reading>/<type>/<learner>/<assessment>`, and so sort by age.
# The type is followed by the basis of the event's time, where that is an estimate.
_STAMP = "v/%Y%m%dT%H%M%S/"
_ALWAYS = datetime.fromisoformat(ALWAYS)
_STAMP_LENGTH = len("v/20261005T090000/")
_OURS = r"^v/\d{8}T\d{6}/\d{4}/"
_VALUES = (
    "score", "out_of", "excused", "name", "email", "group", "title", "due", "weight", "cancelled",
    "detail", "category", "parent", "aggregation", "formula", "hidden", "hidden_until", "minimum",
    "drop_lowest", "keep_highest", "extra_credit", "exclude_empty", "average",
)  # fmt: skip


class Versions:
    """Times are in UTC, with no zone."""

    def __init__(self, year: YearId, stored: pa.Table | None) -> None:
        self.year = year
        self._stored = RECORDS.empty_table() if stored is None else stored.select(RECORDS.names)

    def stored_learners(self) -> pd.DataFrame:
        """The `learner` and `name` of each enrolment from any source, less those retracted."""
        kind = self._stored["type"]
        enrolments = self._stored.filter(pc.equal(kind, "enrolment"))
        targets = self._stored["target"].filter(pc.equal(kind, "retraction")).combine_chunks()
        kept = enrolments.filter(pc.invert(pc.is_in(enrolments["id"], targets)))
        return pd.DataFrame(kept.select(["learner", "name"]).to_pandas())

    def from_any_source(self, kind: str) -> pa.Table:
        return self._stored.filter(pc.equal(self._stored["type"], kind))

    def current(
        self, kind: str, at: datetime | None = None, like: pa.Table | None = None
    ) -> pa.Table:
        """The versions of one type, oldest first, less those taken back by `at`.

        With `like`, only those of its assessments, as all of a year's marks can be millions.
        """
        return _less(self._of(kind, like), self._retractions(at))

    def before(self, kind: str, at: datetime, like: pa.Table | None = None) -> pa.Table:
        stored = self.current(kind, at, like)
        return stored[: _count_until(stored, at)]

    def new_at(self, kind: str, at: datetime) -> pa.Table:
        """The versions that the file of this time was the first to state."""
        stored = self.current(kind, at)
        return stored.filter(pc.starts_with(stored["id"], at.strftime(_STAMP)))

    def enrolled(self, at: datetime | None = None) -> pd.DataFrame:
        """Each learner's latest version of their enrolment."""
        stored = self.before("enrolment", at) if at else self.current("enrolment")
        people = stored.select(["learner", "name", "email", "group", "time"]).to_pandas()
        return pd.DataFrame(people.drop_duplicates("learner", keep="last"))

    def last_read(self, *kinds: str, before: datetime | None = None) -> datetime | None:
        """The time of the latest file that changed anything of these types."""
        last = self._last_id(kinds, "v/", before.strftime(_STAMP) if before else "v/~")
        return datetime.fromisoformat(last.split("/")[1]) if last else None

    def previous_export(self, at: datetime) -> datetime | None:
        """The time of the last gradebook that changed anything, over a day before `at`."""
        return self.last_read("enrolment", "mark", before=at - SAME_EXPORT)

    def exports(self) -> list[datetime]:
        """The times of the gradebooks that changed anything."""
        kinds = pc.is_in(self._stored["type"], pa.array(["enrolment", "mark"]))
        stamps = pc.utf8_slice_codeunits(self._stored["id"].filter(kinds), 0, _STAMP_LENGTH)
        named = (each for each in pc.unique(stamps).to_pylist() if re.match(_OURS, f"{each}0000/"))
        return sorted(datetime.fromisoformat(each.split("/")[1]) for each in named)

    def assign_ids(self, batch: Batch, at: datetime, as_of: datetime | None = None) -> Batch:
        """Give ids to events of one type, one for each subject, from a file of the time `at`.

        `as_of` is the moment that the file describes, where that is earlier. An event that comes
        with an `id` has in it the basis of its estimated time.
        """
        if not batch.size:
            return batch
        stated = batch.years[self.year].records
        kind = stated["type"][0].as_py()
        stored = self.current(kind, at, stated)
        if len(stored):
            records = self._compared(stated, stored, at, as_of or at)
            records = pa.concat_tables([records, self._annulments(kind, stated, at)])
        else:
            records = self._add(stated, _subjects(stated), at)
        return Batch({self.year: Events(records=records)}, batch.refused, batch.ignored)

    def _compared(
        self, stated: pa.Table, stored: pa.Table, at: datetime, as_of: datetime
    ) -> pa.Table:
        subjects = _subjects(stated)
        earlier, later = _neighbours(subjects, stored, at)
        nearest = np.where(earlier >= 0, earlier, later)
        same = _equal(stated, _rows(stored, nearest), _VALUES) & (nearest >= 0)
        new = _timed(
            stated.filter(~same),
            _rows(stored, earlier[~same]),
            _rows(stored, later[~same]),
            at,
            as_of,
        )
        return pa.concat_tables(
            [stored.take(nearest[same]), self._add(new, subjects.filter(~same), at)]
        )

    def retract(self, kind: str, gone: pa.Table, at: datetime, time: datetime) -> Batch:
        """Retract, from `time` on, what is stored about these `learner`s and `assessment`s.

        Earlier retractions of them are repeated, so that they outlast an undo of their own import.
        """
        if not len(gone):
            return Batch()
        stored = self._about(kind, gone, at)
        earlier = _targeting(self._retractions(at), stored)
        batch = self._retracted(_less(stored, earlier), at, time)
        if len(earlier):
            new = batch.years.get(self.year, Events()).records
            batch.years = {self.year: Events(records=pa.concat_tables([earlier, new]))}
        return batch

    def redate(self, kind: str, logged: pd.DataFrame, at: datetime) -> Iterator[Batch]:
        """Move what is stored about these `learner`s and `assessment`s to the `time` of a log.

        Only where that lies between the file that first stated it and the one before: otherwise
        the log tells of another marking, enrolment or suspension.
        """
        known = pa.Table.from_pandas(logged.dropna(), preserve_index=False)
        if not len(known) or not len(stored := self.before(kind, at, known)):
            return
        subjects = _subjects(stored)
        versions = pd.DataFrame(
            {
                "subject": pc.index_in(subjects, subjects).to_numpy(),
                "stamp": _stamps(stored).to_numpy(),
                "time": stored["time"].to_numpy(),
                "logged": known["time"].take(pc.index_in(subjects, _subjects(known))).to_numpy(),
            }
        )
        by_subject = versions.groupby("subject")
        # A correction keeps the time of what it corrects, so both move.
        in_force = versions.time == by_subject.time.transform("last")
        stated = versions.stamp.where(in_force).groupby(versions.subject).transform("min")
        replaced = versions.stamp.mask(in_force).groupby(versions.subject).transform("max")
        moved = in_force & (versions.logged != versions.time) & (versions.logged <= stated)
        moved &= ~(versions.logged <= replaced)
        for stamp in stated[moved].unique():
            if previous := self.previous_export(stamp.to_pydatetime()):
                moved &= (stated != stamp) | (versions.logged > previous)
        if not moved.any():
            return
        yield self._retracted(stored.filter(moved.to_numpy()), at, _ALWAYS)
        last = versions[moved].drop_duplicates("subject", keep="last")
        new = _with(
            stored.take(last.index.to_numpy()),
            id=pa.nulls(len(last), pa.string()),
            time=pa.array(last.logged, TIME),
            received=pa.nulls(len(last), TIME),
        )
        yield Batch({self.year: Events(records=self._add(new, _subjects(new), at))})

    def annul(self, wrong: pa.Table, right: pa.Table) -> Iterator[Batch]:
        """Make `wrong` events never count, and `right` ones count again if they were annulled.

        What was done about them before is repeated, so that it outlasts an undo of its import.
        """
        undated = self._retractions(_ALWAYS)  # of no export, so that none seems to have been read
        of_wrong, of_right = _targeting(undated, wrong), _targeting(undated, right)
        earlier = pa.concat_tables([of_wrong, of_right])
        if len(earlier):
            records = pa.concat_tables([earlier, _targeting(undated, earlier)])
            yield Batch({self.year: Events(records=records)})
        for targets in (_less(wrong, _less(of_wrong, undated)), _less(of_right, undated)):
            if len(targets):
                yield self._retracted(targets, _ALWAYS, _ALWAYS)

    def annul_other_bases(self, kind: str, basis: str) -> Iterator[Batch]:
        """Make the versions that rest on another basis never count."""
        stored = self._of(kind)
        stale = stored.filter(pc.invert(pc.match_substring(stored["id"], f"/{kind}{basis}/")))
        if not len(stale):
            return
        earlier = _targeting(_for_always(self._retractions(None)), stale)
        if len(earlier):  # repeated, so that they outlast an undo of their own import
            yield Batch({self.year: Events(records=earlier)})
        stale = _less(stale, earlier)
        for stamp in np.unique(stamps := _stamps(stale).to_numpy()):
            yield self._retracted(stale.filter(stamps == stamp), stamp.item(), _ALWAYS)

    def stated_elsewhere(self, kind: str, field: str) -> list[str]:
        """The learners for whom another source states this field."""
        stored = _less(self.from_any_source(kind), self.from_any_source("retraction"))
        others = pc.invert(pc.match_substring_regex(stored["id"], _OURS))
        return list(stored["learner"].filter(pc.and_(others, stored[field].is_valid())).to_pylist())

    def history(self, kind: str, subjects: pa.Table) -> pa.Table:
        """Every version about these subjects that ever counts, oldest first."""
        stored = self._of(kind, subjects)
        if not len(stored):
            return stored
        stored = stored.filter(pc.is_in(_subjects(stored), _subjects(subjects)))
        return _less(stored, _for_always(self._retractions(None)))

    def restate(
        self,
        history: pa.Table,
        stale: Flags,
        estimate: Callable[[pa.Table, datetime], tuple[dict[str, pa.Array], datetime]],
    ) -> Iterator[Batch]:
        """Replace the `stale` versions, file by file, as if each file were read for the first time.

        `estimate` gives the new columns of one file's versions, and the moment that it describes.
        """
        if not stale.any():
            return
        kind, stamps = history["type"][0].as_py(), _stamps(history).to_numpy()
        read = pd.DataFrame({"subject": _subjects(history).to_pandas(), "stamp": stamps})
        last = ~read.duplicated(keep="last").to_numpy()  # a file that was mended wins over itself
        taken_back, files = self._retractions(None), np.unique(stamps[stale])
        for stamp in files:
            yield self._retracted(history.filter(stale & (stamps == stamp)), stamp.item(), _ALWAYS)
        for stamp in files:
            at, old = stamp.item(), history.filter(stale & last & (stamps == stamp))
            if not len(old):
                continue
            columns, as_of = estimate(old, at)
            stored, subjects = self.current(kind, at, old), _subjects(old)
            earlier, later = (_rows(stored, each) for each in _neighbours(subjects, stored, at))
            new = self._add(_timed(_with(old, **columns), earlier, later, at, as_of), subjects, at)
            yield Batch({self.year: Events(records=new)})
            yield from self._retracted_alike(old, new, _targeting(taken_back, old))

    def _retracted_alike(
        self, old: pa.Table, new: pa.Table, retractions: pa.Table
    ) -> Iterator[Batch]:
        """Take back each new version when its old one was."""
        rows = pc.index_in(retractions["target"], old["id"].combine_chunks()).to_numpy()
        stamps, times = _stamps(retractions).to_numpy(), retractions["time"].to_numpy()
        for stamp, time in sorted(set(zip(stamps, times, strict=True))):
            own = rows[(stamps == stamp) & (times == time)]
            yield self._retracted(new.take(own), stamp.item(), time.item())

    def _retracted(self, stored: pa.Table, at: datetime, time: datetime) -> Batch:
        constants = {"type": "retraction", "time": pa.scalar(time, pa.timestamp("us", "UTC"))}
        raw = {
            name: pa.repeat(v, len(stored)) for name, v in (constants | self.year._asdict()).items()
        }
        batch = check(pa.table(raw | {"target": stored["id"]}), str)
        for events in batch.years.values():
            targets = events.records["target"].combine_chunks()
            batch.years = {self.year: Events(records=self._add(events.records, targets, at))}
        return batch

    def _about(self, kind: str, subjects: pa.Table, at: datetime) -> pa.Table:
        """Their versions from files up to `at`, taken back or not."""
        stored = self._of(kind, subjects)
        stored = stored.filter(pc.is_in(_subjects(stored), _subjects(subjects)))
        return stored[: _count_until(stored, at)]

    def _annulments(self, kind: str, stated: pa.Table, at: datetime) -> pa.Table:
        """The retractions of guessed times, to be repeated with the versions that replaced them."""
        annulled = _for_always(self._retractions(at))
        return _targeting(annulled, self._about(kind, stated, at)) if len(annulled) else annulled

    def _retractions(self, at: datetime | None) -> pa.Table:
        retractions = self._of("retraction")
        return retractions[: _count_until(retractions, at)] if at else retractions

    def _of(self, kind: str, like: pa.Table | None = None) -> pa.Table:
        wanted = pc.equal(self._stored["type"], kind)
        if like and kind == "mark":
            assessments = pc.unique(like["assessment"]).cast(pa.string())
            wanted = pc.and_(wanted, pc.is_in(self._stored["assessment"], assessments))
        stored = self._stored.filter(wanted)
        return stored.filter(pc.match_substring_regex(stored["id"], _OURS)).sort_by("id")

    def _last_id(self, kinds: Sequence[str], low: str, high: str) -> str | None:
        named = self._stored["id"]
        wanted = pc.and_(pc.greater(named, low), pc.less(named, high))
        wanted = pc.and_(wanted, pc.is_in(self._stored["type"], pa.array(kinds)))
        last: str | None = pc.max(named.filter(wanted)).as_py()
        return last if last and re.match(_OURS, last) else None

    def _add(self, new: pa.Table, subjects: pa.Array, at: datetime) -> pa.Table:
        if not len(new):
            return new
        stamp, kind = at.strftime(_STAMP), new["type"][0].as_py()
        last = self._last_id([kind], stamp, f"{stamp}~")
        reading = int(last.split("/")[2]) + 1 if last else 0
        basis = pc.fill_null(new["id"], "").combine_chunks()
        named = pc.binary_join_element_wise(f"{stamp}{reading:04}/{kind}", basis, "/", subjects, "")
        new = _with(new, id=named, key=ids.keys(named))
        self._stored = pa.concat_tables([self._stored, new])
        return new


def _timed(
    new: pa.Table, earlier: pa.Table, later: pa.Table, at: datetime, as_of: datetime
) -> pa.Table:
    """A correction keeps the time of what it corrects. A changed mark is dated after it."""
    old = truths(earlier["id"].is_valid())
    corrected = old & _equal(new, earlier, ("score", "excused", "average"))
    stamps = _stamps(earlier)
    since = pc.if_else(
        pc.less(stamps, pa.scalar(at, TIME)), pc.add(stamps, timedelta(seconds=1)), None
    )
    since = pc.min_element_wise(since, pa.scalar(as_of, TIME), skip_nulls=False)
    time = pc.max_element_wise(new["time"], earlier["time"], since)
    time = pc.min_element_wise(pc.if_else(corrected, earlier["time"], time), later["time"])
    received = pc.if_else(pc.greater(time, new["time"]), pa.scalar(as_of, TIME), new["received"])
    return _with(new, time=time, received=pc.if_else(corrected, earlier["received"], received))


def _less(stored: pa.Table, retractions: pa.Table) -> pa.Table:
    gone = pc.is_in(stored["id"], retractions["target"].combine_chunks())
    return stored.filter(pc.invert(gone)) if len(retractions) else stored


def _for_always(retractions: pa.Table) -> pa.Table:
    return retractions.filter(pc.equal(retractions["time"], pa.scalar(_ALWAYS, TIME)))


def _targeting(retractions: pa.Table, stored: pa.Table) -> pa.Table:
    return retractions.filter(pc.is_in(retractions["target"], stored["id"].combine_chunks()))


def _stamps(stored: pa.Table) -> pa.ChunkedArray:
    """The time of the file that each version came from."""
    return pc.strptime(pc.utf8_slice_codeunits(stored["id"], 0, _STAMP_LENGTH), _STAMP, "us")


def _count_until(stored: pa.Table, at: datetime) -> int:
    named = stored["id"]
    return bisect_left(
        range(len(stored)), at.strftime(_STAMP) + "~", key=lambda n: named[n].as_py()
    )


def _subjects(records: pa.Table) -> pa.Array:
    names = ("learner", "assessment")
    chunks = [records[n].cast(pa.string()) if n in records.column_names else "" for n in names]
    if "category" in records.column_names:  # some events are about a group or a category
        group = pc.binary_join_element_wise("group:", records["group"], "")
        chunks = [pc.coalesce(chunks[0], group), pc.coalesce(chunks[1], records["category"])]
    joined = pc.binary_join_element_wise(*chunks, "/", null_handling="replace")
    return joined.combine_chunks()


def _neighbours(subjects: pa.Array, stored: pa.Table, at: datetime) -> tuple[Ints, Ints]:
    """Each subject's last version from files up to `at`, and its first from later ones."""
    split = _count_until(stored, at)
    earlier = _find(subjects, stored, np.arange(split)[::-1])
    return earlier, _find(subjects, stored, np.arange(split, len(stored)))


def _find(subjects: pa.Array, stored: pa.Table, among: Ints) -> Ints:
    """For each subject, the first of the rows `among` that is about it; -1 if none is."""
    found = pc.fill_null(pc.index_in(subjects, _subjects(stored).take(among)), -1).to_numpy()
    return np.asarray(np.append(among, -1)[found])


def _rows(stored: pa.Table, positions: Ints) -> pa.Table:
    return stored.take(pa.array(positions, mask=positions < 0))


def _equal(one: pa.Table, other: pa.Table, names: tuple[str, ...]) -> Flags:
    same = np.ones(len(one), bool)
    for name in names:
        both_unset = pc.and_(one[name].is_null(), other[name].is_null())
        same &= truths(pc.equal(one[name], other[name])) | truths(both_unset)
    return same


def _with(records: pa.Table, **columns: pa.Array) -> pa.Table:
    return pa.table([columns.get(name, records[name]) for name in RECORDS.names], schema=RECORDS)
