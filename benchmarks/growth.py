"""Import, the weekly run and each page at 100,000 learners a year, beside 10,000."""

import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import visiting
from benchmarks.measuring import TRUSTCAST, Row, run
from jobs.simulator.years import school
from trustcast.events import export
from trustcast.store.auth import users
from trustcast.store.database import Store

NOW = datetime(2026, 11, 18, 12, tzinfo=UTC)
WEEK = 4  # every earlier week must be run first, and costs as much as the one that is timed
COURSE, HEAD = "/courses/physics/2026", "head@school.example"
PAGES = {
    "course": COURSE,
    "class": f"{COURSE}/learners",
    "class as CSV": f"{COURSE}/learners.csv",
    "one learner": f"{COURSE}/learners/{{learner}}",
    "year report": f"{COURSE}/report",
}
Costs = dict[str, tuple[float, float]]  # processor seconds and MiB


def measure(learners: int = 100_000) -> Iterator[Row]:
    small, large = map(_costs, (learners // 10, learners))
    for work in small:
        spelt = [f"{time:.2f} s, {memory:,.0f} MiB" for time, memory in (large[work], small[work])]
        ratio = f"{large[work][0] / small[work][0]:.1f}× the time"
        target = "about 1×" if work == "Page: one learner" else "≤ 12×, 4 GiB"
        beside = f"{learners // 10:,}: {spelt[1]}"
        yield Row(f"{work}, {learners:,} learners", spelt[0], beside, ratio, target)


def _costs(learners: int) -> Costs:
    """One course with a past year. Each step is a process; a page's memory is what it adds."""
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/store.db"
        variables = {"TRUSTCAST_DATABASE_URL": url, "TRUSTCAST_NOW": NOW.isoformat()}
        run(sys.executable, "-m", "benchmarks.growth", learners, folder)
        commands = {"Import": run(TRUSTCAST, "import", f"{folder}/events", **variables)}
        run(TRUSTCAST, "run", "--as-of", (NOW - timedelta(weeks=1)).isoformat(), **variables)
        commands["One weekly run"] = run(TRUSTCAST, "run", **variables)
        costs = {work: (cost.processor, cost.mebibytes) for work, cost in commands.items()}
        with Store(url).write() as db:
            users.add(db, users.User(HEAD, None, "administrator"))
            learner = db.exec_driver_sql("SELECT min(learner) FROM calls").scalar_one()
        for title, path in PAGES.items():
            costs[f"Page: {title}"] = visiting.cost(path.format(learner=learner), HEAD, **variables)
    return costs


def _write(learners: str, folder: str) -> None:
    (events := Path(folder, "events")).mkdir()
    batches = school(
        courses=1, learners=int(learners), past_years=1, fault=None, now=NOW, week=WEEK
    )
    for number, batch in enumerate(batches):
        table = pa.concat_tables(export.tables(batch), promote_options="permissive")
        names = ["attributes" if name == "detail" else name for name in table.column_names]
        if table["type"][0].as_py() == "course":
            lines = map(msgspec.json.encode, export.events(batch))
            (events / f"{number:04}.jsonl").write_bytes(b"\n".join(lines))
        else:
            pq.write_table(table.rename_columns(names), events / f"{number:04}.parquet")


if __name__ == "__main__":
    _write(*sys.argv[1:])
