"""Comparing offered events with a year's stored ones, to decide what is written."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from trustcast.arrays import Flags, Ints
from trustcast.events import repeats
from trustcast.events.by_year import EventsByYear
from trustcast.events.ids import KeySet
from trustcast.events.repeats import Fingerprints, Verdict
from trustcast.store.events.id_cache import KnownIds
from trustcast.store.events.year_log import Matches, YearLog

_EXACT = ("subject", "content", "timing")


@dataclass
class Decision:
    """For each offered event. One that is kept but not active may count after an undo."""

    verdicts: Ints
    keep: Flags
    active: Flags
    changed: list[pa.Table] = field(default_factory=list)  # stored rows whose status changed
    corrected_by: list[int] = field(default_factory=list)  # imports that supersede offered events

    @classmethod
    def all_new(cls, size: int) -> "Decision":
        return cls(np.full(size, Verdict.NEW, np.int8), np.ones(size, bool), np.ones(size, bool))


def for_stream(db: sa.Connection, known: KnownIds, offered: EventsByYear) -> Decision:
    """A stream corrects nothing, so only its first event with an id can ever count."""
    keys, owners = offered.event_keys(), offered.owners
    salted, decision = known.salted(keys, owners), Decision.all_new(len(keys))
    decision.keep = known.admit("streamed", salted, owners)
    stored = known.contains("imported", salted)
    if not stored.any() and decision.keep.all():
        return decision
    stored |= ~KeySet(salted[decision.keep]).contains(salted)
    rows = np.flatnonzero(stored | repeats.repeated(salted))
    prints = repeats.fingerprints(repeats.take(offered.tables, rows))
    prints["key"] = salted[rows]
    plain = stored[rows] & prints["implied"]
    if (unsure := stored[rows] & ~plain).any():
        plain[unsure] = known.has_same_content(prints[unsure], owners[rows[unsure]])
    decision.verdicts[rows[plain]], decision.active[rows[plain]] = Verdict.REPEATED, False
    stored[rows[plain]] = False
    earlier = [_NO_MATCHES]
    for year in offered.years_with(stored):
        own = offered.rows_of(year)
        found = YearLog(db, offered.names[year]).matching(keys[own[stored[own]]])
        found.fingerprints["key"] = known.salted(found.fingerprints["key"], year)
        earlier.append(found)
    matches = Matches(*map(np.concatenate, zip(*earlier, strict=True)))
    _resolve(decision, rows[~plain], prints[~plain], matches, may_correct=False)
    decision.keep |= decision.active  # even if its salted key happens to be another year's
    return decision


def for_import(log: YearLog, offered: EventsByYear, import_id: int, version: int) -> Decision:
    """The events are of one year."""
    keys = offered.event_keys()
    decision, earlier = Decision.all_new(len(keys)), log.matching(keys)
    stored = KeySet(earlier.fingerprints["key"]).contains(keys)
    rows = np.flatnonzero(stored | repeats.repeated(keys))
    prints = repeats.fingerprints(repeats.take(offered.tables, rows))
    active = _resolve(decision, rows, prints, earlier, may_correct=True)
    changed = log.set_active(earlier.rows, active)
    decision.changed = list(log.tables(changed))
    # Schema 0002 kept corrections as duplicates. One is applied when it is imported again.
    applied = KeySet(
        repeats.combined(earlier.fingerprints[changed[earlier.rows] & active], "content")
    )
    decision.verdicts[rows[applied.contains(repeats.combined(prints, "content"))]] = (
        Verdict.CORRECTED
    )

    if (superseded := decision.verdicts[rows] == Verdict.SUPERSEDED).any():
        holders = log.holders(_later_versions(prints, superseded, earlier))
        decision.corrected_by = sorted(holders - {import_id}, reverse=True)

    identical = _identical_imported_rows(prints, earlier)
    twins = pd.Index(repeats.combined(prints, *_EXACT)).duplicated()
    decision.keep[rows] = (identical < 0) & ~twins & ~_streamed_first(prints, earlier)
    log.note_offer(import_id, version, identical[identical >= 0])
    return decision


_NO_MATCHES = Matches(np.empty(0, np.int64), repeats.fingerprints([]), np.empty(0, bool))


def _resolve(
    decision: Decision, rows: Ints, prints: Fingerprints, earlier: Matches, *, may_correct: bool
) -> Flags:
    """Judge some offered rows after the earlier ones. Returns which of those count now."""
    count = len(earlier.rows)
    verdicts, active = repeats.resolve(
        np.concatenate([earlier.fingerprints, prints]),
        np.concatenate([earlier.imported, np.full(len(rows), may_correct)]),
    )
    decision.verdicts[rows], decision.active[rows] = verdicts[count:], active[count:]
    return active[:count]


def _later_versions(prints: Fingerprints, superseded: Flags, earlier: Matches) -> Ints:
    """The stored rows that correct the superseded events, unless the offer has other versions."""
    stored = earlier.fingerprints
    alone = superseded & ~KeySet(prints["key"][~superseded]).contains(prints["key"])
    versions = repeats.combined(stored, "subject", "content")
    offered = KeySet(repeats.combined(prints[alone], "subject", "content")).contains(versions)
    since = pd.Series(offered).groupby(repeats.combined(stored, "subject")).cummax().to_numpy()
    return np.asarray(earlier.rows[~offered & ~KeySet(versions[~since]).contains(versions)])


def _identical_imported_rows(prints: Fingerprints, earlier: Matches) -> Ints:
    """The stored row that each event repeats exactly, or −1.

    A bitmap has no order, so versions of one id that come together are not matched.
    """
    imported = repeats.combined(earlier.fingerprints[earlier.imported], *_EXACT)
    distinct = ~pd.Index(imported).duplicated()
    exact = repeats.combined(prints, *_EXACT)
    found = pd.Index(imported[distinct]).get_indexer(pd.Index(exact))
    variants = prints["key"][~pd.Index(exact).duplicated()]
    found[KeySet(variants[repeats.repeated(variants)]).contains(prints["key"])] = -1
    return np.append(earlier.rows[earlier.imported][distinct], -1)[found]


def _streamed_first(prints: Fingerprints, earlier: Matches) -> Flags:
    """Which events repeat a first version that a stream brought, and so no undo can take away."""
    if earlier.imported.all():
        return np.zeros(len(prints), bool)
    first = ~pd.Index(earlier.fingerprints["key"]).duplicated() & ~earlier.imported
    lasting = KeySet(repeats.combined(earlier.fingerprints[first], "subject", "content"))
    return lasting.contains(repeats.combined(prints, "subject", "content"))
