"""The long chaos test: `python -m benchmarks.chaos_test --help`. See docs/failures.md."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from tests.support.chaos import contents
from tests.support.chaos.troubles import DisturbedYear
from tests.support.chaos.university import University
from tests.support.chaos.year import UndisturbedYear
from tests.support.kafka_server import Kafka
from tests.support.postgres_server import Postgres
from tests.support.smtp_sink import SmtpSink

RUNS = ("undisturbed", "disturbed")
PATIENCE = 4 * 3600  # for one step, such as the first sync of a large site on a busy machine


@contextmanager
def small_disk(mebibytes: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        size = f"size={mebibytes}m"
        subprocess.run(["mount", "-t", "tmpfs", "-o", size, "tmpfs", folder], check=True)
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


def run(name: str, options: argparse.Namespace) -> list[str]:
    """One year, on servers of its own. Returns what is wrong with it."""
    folder, disturbed = options.folder / name, name == "disturbed"
    folder.mkdir(parents=True)
    with ExitStack() as stack:
        kafka, smtp = stack.enter_context(Kafka()), stack.enter_context(SmtpSink())
        disk = stack.enter_context(small_disk(options.disk)) if disturbed and options.disk else None
        tempfile.tempdir = str(disk) if disk else None
        postgres, tempfile.tempdir = stack.enter_context(Postgres(durable=True)), None
        url = f"sqlite:///{disk or folder}/store.db" if options.sqlite else postgres.database()
        university = University(options.courses, options.learners, options.weeks)
        servers = SimpleNamespace(kafka=kafka, postgres=postgres, smtp=smtp)
        kind = partial(DisturbedYear, kills=options.kills, seed=options.seed)
        year = (kind if disturbed else UndisturbedYear)(
            university, url, servers, folder, patience=PATIENCE, report=partial(print, flush=True)
        )
        if disk:
            year.disk_full = partial(filled, disk)
        year.run()
    print(*year.summary(), sep="\n")
    return list(year.faults())


def main() -> None:
    parser = argparse.ArgumentParser(description="A simulated university's year, broken and not.")
    parser.add_argument("folder", type=Path, help="for the logs and results of each run")
    parser.add_argument("--only", choices=RUNS, help="whichever ends last compares the two")
    for name, default in ("courses", 1000), ("learners", 60), ("weeks", 40), ("kills", 200):
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    parser.add_argument("--seed", type=int, default=1, help="of the kills and the events' order")
    parser.add_argument("--sqlite", action="store_true", help="in place of PostgreSQL")
    parser.add_argument("--disk", type=int, metavar="MIB", help="as root: really fill such a disk")
    options = parser.parse_args()
    options.folder = options.folder.absolute()
    faults = [x for name in RUNS if options.only in (None, name) for x in run(name, options)]
    results = [options.folder / name / "result" for name in RUNS]
    if compared := all(map(contents.is_whole, results)):
        faults += contents.differences(*results)
    if faults:
        sys.exit("\n".join(["Failed:", *faults]))
    print("Both runs ended the same." if compared else "The other run is yet to end.")


if __name__ == "__main__":
    main()
