"""Enrolments and withdrawals that a learning platform reports, known by the form of their ids.

The id is `<type>/<learner>#<membership>#<statement>`. A platform may enrol a learner several times
at once, as in two sections, and `membership` tells those apart. It may be empty.
"""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Flags
from trustcast.events import ids
from trustcast.events.values import truths
from trustcast.state.timeline import Timeline


def event_id(kind: str, learner: str, membership: str, statement: str) -> str:
    return f"{kind}/{learner}#{membership}#{statement}"


def link_retractions(line: Timeline) -> None:
    """Take an event back when its statement is voided, or its learner turns out to be staff."""
    if reported := _reported(line):
        statements, implied = [""] * len(line.day), [""] * len(line.day)
        for row, (learner, _, statement) in reported.items():
            statements[row], implied[row] = statement, ids.IMPLIED_ENROLMENT + learner
        line.also_known_as(pa.array(statements))
        line.also_known_as(pa.array(implied))


def transfers(enrolments: Timeline, withdrawals: Timeline) -> Flags:
    """Which withdrawals end one membership while the learner still has another."""
    changes = [
        (line.day[row], line is withdrawals, row, learner, membership)
        for line in (enrolments, withdrawals)
        for row, (learner, membership, _) in _reported(line).items()
        if membership
    ]
    stays = np.zeros(len(withdrawals.day), bool)
    current: defaultdict[str, set[str]] = defaultdict(set)
    for _, ends, row, learner, membership in sorted(changes):
        if ends:
            current[learner].discard(membership)
            stays[row] = bool(current[learner])
        else:
            current[learner].add(membership)
    return stays


def _reported(line: Timeline) -> dict[int, tuple[str, str, str]]:
    """The learner, membership and statement of each row whose id has this form."""
    rows = np.flatnonzero(truths(pc.match_substring(line.events["id"], "#")))
    events = line.events.select(["id", "type", "learner"]).take(rows).to_pylist()
    found = {}
    for row, event in zip(rows.tolist(), events, strict=True):
        if (prefix := f"{event['type']}/{event['learner']}#") == event["id"][: len(prefix)]:
            membership, _, statement = event["id"][len(prefix) :].partition("#")
            found[row] = event["learner"], membership, statement
    return found
