"""Which of several events with one id counts: the first, until a file corrects it."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trustcast.arrays import Flags, Ints, Keys
from trustcast.events import export, ids
from trustcast.events.batch import FLAGS, Batch, YearId
from trustcast.events.values import truths

SUPERSEDED = "it is an earlier version of an event that was corrected since: the correction stays"
OTHER_SUBJECT = "its id is already that of an event of another type, learner or assessment"
OTHER_CONTENT = (
    "its id is already that of an event with other content: send a retraction and a new id, "
    "or import the correction as a file"
)

# Hashes of an event's id, of what it is about, of what it states, and of its times.
FINGERPRINT = np.dtype(
    [("key", "u8"), ("subject", "u4"), ("content", "u4"), ("timing", "u4"), ("implied", "?")]
)
Fingerprints = NDArray[np.void]
_SUBJECT = ("type", "learner", "assessment", "model")
_TIMING = ("time", "local", "received")
_NOT_CONTENT = ("key", "id", "arrived", *_SUBJECT, *_TIMING)


class Verdict(IntEnum):
    NEW = 0
    REPEATED = 1
    CORRECTED = 2
    SUPERSEDED = 3
    OTHER_SUBJECT = 4
    OTHER_CONTENT = 5


_REFUSALS = {Verdict.OTHER_SUBJECT: OTHER_SUBJECT, Verdict.OTHER_CONTENT: OTHER_CONTENT}


class Resolution(NamedTuple):
    verdicts: Ints
    active: Flags  # for each id, the one event that counts


def resolve(offered: Fingerprints, may_correct: Flags) -> Resolution:
    """Judge events given in the order in which they were offered."""
    codes = pd.factorize(offered["key"])[0]
    first = np.empty(codes.max(initial=-1) + 1, np.int64)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    verdicts = np.full(len(codes), Verdict.REPEATED, np.int8)
    verdicts[first] = Verdict.NEW
    active = verdicts == Verdict.NEW

    compared, original = ~active & ~offered["implied"], first[codes]
    other_subject = compared & (offered["subject"] != offered["subject"][original])
    verdicts[other_subject] = Verdict.OTHER_SUBJECT
    compared &= ~other_subject
    content = offered["content"]
    changed = np.isin(codes, codes[compared & (content != content[original])])

    versions: dict[int, dict[int, int]] = {}  # for each id, the row of each content, oldest first
    for row in np.flatnonzero(compared & changed).tolist():
        known = versions.setdefault(codes[row], {content[original[row]]: original[row]})
        current = next(reversed(known.values()))
        if content[row] in known:
            if may_correct[row] and content[row] != content[current]:
                verdicts[row] = Verdict.SUPERSEDED
        elif may_correct[row]:
            verdicts[row], active[current], active[row] = Verdict.CORRECTED, False, True
            known[content[row]] = row
        else:
            verdicts[row] = Verdict.OTHER_CONTENT
    return Resolution(verdicts, active)


def rejected(
    name: YearId, offered: Sequence[pa.Table], verdicts: Ints, corrected_by: Sequence[int] = ()
) -> Batch:
    """The offered events that are refused or ignored, with the reasons.

    `corrected_by` are the imports that hold later versions of the superseded ones.
    """
    found = Batch()
    for verdict, reason in _REFUSALS.items():
        if len(rows := np.flatnonzero(verdicts == verdict)):
            for table in take(offered, rows):
                found.refused += export.refusals(name, table, reason)
    if superseded := int((verdicts == Verdict.SUPERSEDED).sum()):
        undo = " and ".join(f"`trustcast import --undo {number}`" for number in corrected_by)
        advice = f". If the correction was wrong, bring this version back with {undo}"
        found.ignored[SUPERSEDED + advice * bool(undo)] = superseded
    return found


def take(tables: Sequence[pa.Table], rows: Ints) -> Iterator[pa.Table]:
    """Some rows of each table, numbered through all of them."""
    wanted = np.zeros(sum(map(len, tables)), bool)
    wanted[rows] = True
    return map(where, tables, split(wanted, tables))


def where(table: pa.Table, flags: Flags) -> pa.Table:
    return table if np.count_nonzero(flags) == len(flags) else table.filter(flags)


def split(values: NDArray[Any], tables: Sequence[pa.Table]) -> list[NDArray[Any]]:
    """Values for the rows of several tables, cut into one array for each."""
    return [values[a:b] for a, b in pairwise(accumulate(map(len, tables), initial=0))]


def fingerprints(tables: Iterable[pa.Table]) -> Fingerprints:
    """Of the rows of tables of events, all of which have ids."""
    parts = (part for table in tables for part in table.to_batches(2**19) if part.num_rows)
    return np.concatenate([np.empty(0, FINGERPRINT), *map(_fingerprints, parts)])


def combined(prints: Fingerprints, *fields: str) -> Keys:
    """One hash of the id and some other fields of each fingerprint."""
    hashed = prints["key"]
    for name in fields:
        hashed = pd.util.hash_array(hashed + prints[name])
    return hashed


def repeated(keys: Keys) -> Flags:
    """Which keys occur more than once."""
    ranked = np.sort(keys)
    return ids.KeySet(ranked[1:][ranked[1:] == ranked[:-1]]).contains(keys)


def _fingerprints(part: pa.RecordBatch) -> Fingerprints:
    columns: dict[str, Any] = dict(zip(part.schema.names, part.columns, strict=True))
    for name in columns.keys() & FLAGS:  # false is what an absent flag means
        columns[name] = pc.if_else(columns[name], True, None)
    if "received" in columns:
        columns["received_at"] = columns.pop("received").view(pa.int64())
    timing = ("time", "local", "received_at")
    groups = {
        "subject": [name for name in _SUBJECT if name in columns],
        "content": [name for name in columns if name not in (*_NOT_CONTENT, *timing)],
        "timing": timing,
    }
    prints = np.empty(part.num_rows, FINGERPRINT)
    prints["key"], prints["implied"] = columns["key"].to_numpy(), _implied(columns)
    for field, names in groups.items():
        prints[field] = ids.row_hashes(pa.table({name: columns[name] for name in names}))
    return prints


def _implied(columns: dict[str, Any]) -> Flags | bool:
    """The enrolments and assessments that readers infer, under fixed ids. They correct nothing."""
    if "id" not in columns:
        return False

    def has_fixed_id(prefix: str, field: str) -> Flags:
        return truths(
            pc.equal(columns["id"], pc.binary_join_element_wise(prefix, columns[field], ""))
        )

    stated = [truths(columns[name].is_valid()) for name in ("group", "start", "detail")]
    enrolment = has_fixed_id(ids.IMPLIED_ENROLMENT, "learner") & ~np.logical_or.reduce(stated)
    weightless = truths(pc.equal(columns["weight"], 0))
    return np.asarray(enrolment | (has_fixed_id("assessment/", "assessment") & weightless))
