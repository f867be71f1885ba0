"""The simulated school as an event file."""

import csv
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from trustcast.errors import InputError
from trustcast.events import export
from trustcast.events.batch import Batch

COLUMNS = (
    "id", "type", "course", "year", "time", "learner", "count", "assessment", "score", "out_of",
    "title", "weight", "due_day", "start", "name", "email", "group", "attributes",
    "weeks", "timezone", "scale", "breaks", "result", "model", "probabilities",
)  # fmt: skip


def write(batches: Iterable[Batch], path: Path) -> int:
    """Write a new .jsonl or .csv file, and return the number of events."""
    if path.suffix not in (".jsonl", ".csv"):
        raise InputError(f"{path}: the name must end in .jsonl or .csv")
    if path.exists():
        raise InputError(f"{path} already exists: remove it, or choose another name")
    events = (event for batch in batches for event in export.events(batch))
    written = 0
    with path.open("x", encoding="utf-8", newline="") as file:
        rows = csv.DictWriter(file, COLUMNS)
        if path.suffix == ".csv":
            rows.writeheader()
        while chunk := list(islice(events, 10_000)):
            if path.suffix == ".csv":
                rows.writerows(map(_flat, chunk))
            else:
                file.write(msgspec.json.Encoder().encode_lines(chunk).decode())
            written += len(chunk)
    return written


def _flat(event: dict[str, Any]) -> dict[str, Any]:
    for name in event.keys() & {"attributes", "breaks", "probabilities"}:
        event[name] = msgspec.json.encode(event[name]).decode()
    return event
