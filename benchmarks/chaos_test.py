"""The long chaos test: `python -m benchmarks.chaos_test sqlite|postgresql`, as root.

A million events, 50 kills, and a store on a small file system that is really filled.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.support.chaos import NOW, ChaosTest
from tests.support.kafka_server import Kafka
from tests.support.postgres_server import Postgres
from tests.support.smtp_sink import SmtpSink

KILLS = 50


@contextmanager
def small_disk() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=600m", "tmpfs", folder], check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk: Path) -> Iterator[None]:
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(2**20))
    yield
    (disk / "filler").unlink()


def main(kind: str) -> None:
    os.environ["TRUSTCAST_NOW"], started = NOW.isoformat(), time.perf_counter()
    with ExitStack() as stack:
        kafka, smtp = stack.enter_context(Kafka()), stack.enter_context(SmtpSink())
        folder, disk = (
            stack.enter_context(tempfile.TemporaryDirectory()),
            stack.enter_context(small_disk()),
        )
        url, database = f"sqlite:///{disk}/store.db", None
        if kind == "postgresql":
            tempfile.tempdir = str(disk)
            database, tempfile.tempdir = stack.enter_context(Postgres(durable=True)), None
            url = database.database()
        chaos = ChaosTest(url, database, kafka, smtp, seed=2)
        chaos.disk_full = lambda _: filled(disk)
        events = chaos.run(folder, kills=KILLS, learners=1600)
    taken = time.perf_counter() - started
    print(f"{kind}: {events:,} events and {KILLS} kills in {taken:.0f} s, as if left alone")


if __name__ == "__main__":
    main(*sys.argv[1:])
