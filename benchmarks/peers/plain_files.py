"""A row loop for each format, into the plain store: `plain_files FORMAT FILE STORE`.

Each takes only the fields that it needs, and checks nothing.
"""

import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.peers.plain import PlainStore

Events = Iterator[dict[str, Any]]
YEAR = {"course": "physics", "year": "2026"}


def click(identity: object, learner: str, time: str) -> dict[str, Any]:
    return {"id": identity, "type": "activity", "learner": learner, "time": time, "count": 1} | YEAR


def own_csv(path: Path) -> Events:
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            yield row | {"count": int(row["count"])}


def own_lines(path: Path) -> Events:
    with path.open() as file:
        yield from map(json.loads, file)


def xapi(path: Path) -> Events:
    for said in own_lines(path):
        yield click(said["id"], said["actor"]["account"]["name"], said["timestamp"])


def caliper(path: Path) -> Events:
    for said in own_lines(path):
        yield click(said["id"], said["actor"]["id"], said["eventTime"])


def moodle_log(path: Path) -> Events:
    with path.open(newline="") as file:
        for number, row in enumerate(csv.DictReader(file)):
            time, learner = row["Time"], row["Description"].split("'")[1]
            spelt = f"20{time[6:8]}-{time[3:5]}-{time[:2]}T{time[10:]}"
            yield click(f"{time} {learner} {number}", learner, spelt)


def gradebook(path: Path) -> Events:
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            learner = row["ID number"]
            for heading, cell in row.items():
                if learner and heading.startswith("Quiz"):
                    mark = {"learner": learner, "assessment": heading, "score": float(cell)}
                    yield {"id": f"{learner} {heading} {cell}", "type": "mark", **YEAR, **mark}


if __name__ == "__main__":
    PlainStore(Path(sys.argv[3])).store(globals()[sys.argv[1]](Path(sys.argv[2])))
