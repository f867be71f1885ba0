"""Prints the processor seconds of scrapes, in whichever version of Trustcast is on the path."""

import gc
import os
import sqlite3
import sys
import time
from contextlib import closing
from statistics import median

from fastapi.testclient import TestClient

from service.app import create_app
from service.context import Context

# What another process changes before a scrape. A new run differs from the last in its row.
CHANGES = (
    "UPDATE counters SET total = total + 1",
    "UPDATE runs SET seconds = seconds + 1 WHERE course = 'physics'",
    "UPDATE runs SET seconds = seconds + 1 WHERE week = (SELECT max(week) FROM runs)",
)


def scrape(client: TestClient, change: str) -> float:
    file = os.environ["TRUSTCAST_DATABASE_URL"].removeprefix("sqlite:///")
    with closing(sqlite3.connect(file)) as db, db:
        assert db.execute(change).rowcount
    started = time.process_time()
    answer = client.get("/metrics").raise_for_status()
    taken = time.process_time() - started
    assert answer.content.count(b"\ntrustcast_run_duration_seconds{") == int(sys.argv[1])
    return taken


if __name__ == "__main__":
    gc.set_threshold(100_000)  # as both versions' command lines do
    token = {"authorization": f"Bearer {os.environ['TRUSTCAST_TOKEN']}"}
    client = TestClient(create_app(Context.open()), headers=token)
    scrape(client, CHANGES[0])
    print(*(median(scrape(client, change) for _ in range(3)) for change in CHANGES))
