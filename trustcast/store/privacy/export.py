"""All that the store holds about one learner, as plain values for JSON."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

import msgspec
import sqlalchemy as sa

from trustcast import clock
from trustcast.events import probabilities
from trustcast.events.batch import sole_type
from trustcast.events.values import truths
from trustcast.store.access_log import reading
from trustcast.store.events import blocks
from trustcast.store.privacy import aliases, mentions
from trustcast.store.privacy.traces import BY_LEARNER, Packed, Traces

_UNSHARED = "left out, since it may also be about other people"
_INTERNAL = ("key", "digest", "client")


def export(db: sa.Connection, learner: str) -> dict[str, Any]:
    """Each list is named after its table, but for `events`."""
    ids = sorted(aliases.with_other_ids(db, [learner]))
    traces = Traces(db, ids)
    held = {
        "events": [event for block in traces.events() for event in _events(block)],
        "sheets": [
            sheet.year._asdict()
            | {"week": sheet.row.week, "sheet": sheet.row.name}
            | _superseded(sheet)
            | row
            for sheet in traces.artifacts()
            for row in sheet.table.filter(sheet.theirs).to_pylist()
        ],
        **{table.name: _rows(db, table, traces) for table in BY_LEARNER},
        "quarantine": [
            {"at": row.at, "place": row.place, "reason": row.reason}
            | {"payload": row.payload.decode(errors="replace") if alone else _UNSHARED}
            for row, alone in traces.quarantined()
        ],
        "outbox": [
            {"at": mail.at, "recipients": mail.recipients, "subject": mail.subject}
            for mail in traces.unsent_mail()
        ],
        "acknowledgements": [  # masked, since a comment may also name others
            {name: getattr(row, name) for name in ("program", "course", "year", "at")}
            | {"comment": row.public_comment}
            for row in mentions.comments(db, traces.names())
        ],
        "access_log": [
            _stated(entry._asdict())
            for each in ids
            for entry in reading.every(db, reading.Filter(each))
        ],
    }
    held["drafts"] += [
        {"owner": row.owner, "action": mentions.FORMS, "saved_at": row.saved_at}
        | {"fields": {"comment": [mentions.screen(db, comment, None).public]}}
        for row, comment in mentions.unsent_comments(db, traces.names())
    ]
    return {"learner": learner, "exported_at": clock.now(), "held": held}


def _events(block: Packed) -> Iterator[dict[str, Any]]:
    counts = blocks.active_rows(block.row)[truths(block.theirs)]
    for event, active in zip(block.table.filter(block.theirs).to_pylist(), counts, strict=True):
        if not event.pop("local") and event["time"]:
            event["time"] = event["time"].replace(tzinfo=UTC)
        if detail := event.pop("detail", None):
            event["attributes"] = msgspec.json.decode(detail)
        repeat = {} if active else {"repeat": True}
        stated = probabilities.gathered(_stated(event))
        yield block.year._asdict() | {"type": sole_type(block.table)} | stated | repeat


def _superseded(artifact: Packed) -> dict[str, Any]:
    revision = artifact.row._mapping.get("revision")
    return {} if revision is None else {"replaced_by_revision": revision}


def _rows(db: sa.Connection, table: sa.Table, traces: Traces) -> list[dict[str, Any]]:
    rows = db.execute(sa.select(table).where(traces.in_table(table))).mappings()
    return [_stated(dict(row)) for row in rows]


def _stated(row: dict[str, Any]) -> dict[str, Any]:
    return {
        str(name): value
        for name, value in row.items()
        if value is not None and name not in _INTERNAL
    }
